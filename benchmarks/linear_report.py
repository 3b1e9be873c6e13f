"""The tables and the plot of the linear benchmark."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import markdown_table

FITS = {
    "identity": "Uniform, identity",
    "sigmoid": "Uniform, sigmoid",
    "leaky_relu": "Uniform, Leaky ReLU",
    "manhattan": "Manhattan",
}
TARGETS = [
    ("Uniform, identity", ["identity"], "HiGHS", 10),
    ("Uniform, identity", ["identity"], "PIQP", 2),
    ("Uniform, sigmoid and Leaky ReLU", ["sigmoid", "leaky_relu"], "linprog bisection", 100),
    ("Uniform, sigmoid and Leaky ReLU", ["sigmoid", "leaky_relu"], "CVXPY", 100),
    ("Manhattan", ["manhattan"], "QuantileRegressor", 10),
    ("Manhattan", ["manhattan"], "quantreg", 2),
]
MEGABYTE = 1e6


def best_forms(records):
    """For each problem, fit and peer, the fastest form of equal loss, or else the first form."""
    peers = records[records.peer != "nonsmooth"].copy()
    peers["ratio"] = (peers.seconds / peers.our_seconds).where(peers.outcome == "ok")
    ranked = peers.sort_values("ratio", kind="stable")
    return ranked.drop_duplicates(["problem", "fit", "peer"]).sort_index()


def verdict(met):
    return "met" if met else "**missed**"


def milliseconds(seconds):
    return f"{1e3 * seconds:,.{2 if seconds < 0.01 else 0}f}"


def speed_targets(best):
    rows = []
    for title, fits, peer, target in TARGETS:
        ratios = best[best.fit.isin(fits) & (best.peer == peer)].ratio
        if ratios.count():
            mean = np.exp(np.log(ratios).mean())
            result = [f"{mean:.1f}×", f"{ratios.min():.2f}×", f"{target}×", verdict(mean >= target)]
        else:
            result = ["", "", f"{target}×", "no fit to compare"]
        if len(ratios):
            rows.append([title, peer, f"{ratios.count()} of {len(ratios)}", *result])
    header = ["Fit", "Peer", "Fits compared", "Geometric mean", "Least", "Target", ""]
    return markdown_table(header, rows)


def other_targets(records, best, scaling):
    ours = records[records.peer == "nonsmooth"]
    memory = (ours.peak_bytes / (5 * ours.input_bytes + 200 * MEGABYTE)).max()
    lead = 1 / best[best.peer != "quantreg"].ratio.min()
    beaten = int(records.beats_our_loss.eq(True).sum())
    rows = [
        ["Fits in which a peer reached a lower loss", beaten, 0, verdict(not beaten)],
        ["Our time over a Python peer's, at most", f"{lead:.2f}", 1.5, verdict(lead <= 1.5)],
        ["Peak memory over (5 × input + 200 MB), at most", f"{memory:.2f}", 1, verdict(memory < 1)],
    ]
    if scaling:
        growth = max(large / small for *_, small, large in scaling)
        rows.append(
            ["Time for ten times the rows, at most", f"{growth:.1f}×", "12×", verdict(growth <= 12)]
        )
    return markdown_table(["Check", "Measured", "Target", ""], rows)


def fit_table(records, best, fit):
    best = best[best.fit == fit]
    rows = []
    for ours in records[(records.fit == fit) & (records.peer == "nonsmooth")].itertuples():
        cells = [
            f"{milliseconds(peer.seconds)} ({peer.ratio:.1f}×)"
            if peer.outcome == "ok"
            else peer.outcome
            for peer in best[best.problem == ours.problem].itertuples()
        ]
        shape, memory = f"{ours.rows} × {ours.columns}", f"{ours.peak_bytes / MEGABYTE:.0f}"
        rows.append([ours.problem, shape, memory, milliseconds(ours.seconds), *cells])
    header = [
        "Problem",
        "Shape",
        "Our MB",
        "Our ms",
        *(f"{peer} ms" for peer in best.peer.unique()),
    ]
    return f"### {FITS[fit]}\n\n{markdown_table(header, rows)}"


def scaling_table(scaling):
    rows = [
        [
            FITS[fit],
            f"{n_rows} × {columns}",
            *map(milliseconds, times),
            f"{times[1] / times[0]:.1f}×",
        ]
        for fit, n_rows, columns, *times in scaling
    ]
    header = ["Fit", "Shape", "ms", "ms for ten times the rows", "Ratio"]
    return f"### Ten times the rows\n\n{markdown_table(header, rows)}"


def sections(records, scaling, unavailable, options):
    best = best_forms(records)
    yield "## Linear fits"
    yield (
        f"Each time is the best of repeated fits in a fresh process, with {options.threads} BLAS "
        "thread(s). A peer counts with its fastest form whose loss, recomputed from its weights, "
        "is within 1e-6 of the targets' spread of ours (Manhattan: of the spread plus the loss). "
        f"A peer that passes {options.cap:g} s or {options.memory / 2**30:g} GiB, fails or ends "
        "higher is left out of the means. After a cap, or a failure of CVXPY, a form is not run "
        "on problems with at least as many rows and columns. "
        "Memory is the rise above the idle process, the input included."
    )
    if unavailable:
        yield f"Not run, for want of data: {', '.join(unavailable)}."
    yield speed_targets(best)
    yield other_targets(records, best, scaling)
    yield from (fit_table(records, best, fit) for fit in options.fits)
    if scaling:
        yield scaling_table(scaling)


def plot(records, path):
    best = best_forms(records).dropna(subset="ratio")
    problems = list(records.problem.unique())
    figure = Figure(figsize=(9, 2 + 0.3 * len(problems)), layout="constrained")
    axes = figure.subplots()
    groups = best.groupby(["fit", "peer"], sort=False)
    for ((fit, peer), group), marker in zip(groups, "osD^vP*X", strict=False):
        places = [problems.index(problem) for problem in group.problem]
        axes.plot(group.ratio, places, marker, label=f"{FITS[fit]}: {peer}")
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_yticks(range(len(problems)), problems)
    axes.set_ylim(len(problems) - 0.5, -0.5)
    axes.set_xlabel("The peer's time over ours (no mark: the peer was capped or failed)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)
