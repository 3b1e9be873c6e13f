"""The tables and the plot of the linear benchmark."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import markdown_table
from benchmarks.linear_fitters import PATIENCE

FITS = {
    "identity": "Uniform, identity",
    "sigmoid": "Uniform, sigmoid",
    "leaky_relu": "Uniform, Leaky ReLU",
    "manhattan": "Manhattan",
}
MEGABYTE = 1e6


def best_forms(records):
    """For each problem, fit and peer, the fastest form of equal loss, or else the first form."""
    peers = records[records.peer != "nonsmooth"].copy()
    peers["ratio"] = (peers.seconds / peers.our_seconds).where(peers.outcome == "ok")
    ranked = peers.sort_values("ratio", kind="stable")
    return ranked.drop_duplicates(["problem", "fit", "peer"]).sort_index()


def milliseconds(seconds):
    return f"{1e3 * seconds:,.{2 if seconds < 0.01 else 0}f}"


def ratio_cells(ratios):
    """How many fits were compared, and their ratios' geometric mean and least."""
    compared = f"{ratios.count()} of {len(ratios)}"
    if not ratios.count():
        return [compared, "", ""]
    return [compared, f"{np.exp(np.log(ratios).mean()):.2f}×", f"{ratios.min():.2f}×"]


def summary(best):
    rows = [
        [FITS.get(fit, fit), peer, *ratio_cells(group.ratio)]
        for (fit, peer), group in best.groupby(["fit", "peer"], sort=False)
    ]
    return markdown_table(["Fit", "Peer", "Fits compared", "Geometric mean", "Least"], rows)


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
    return f"### {FITS.get(fit, fit)}\n\n{markdown_table(header, rows)}"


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
    longer = ", ".join(f"{peer} {factor * options.cap:g} s" for peer, factor in PATIENCE.items())
    yield "## Linear fits"
    yield (
        f"Each time is the best of repeated fits in a fresh process, with {options.threads} BLAS "
        "thread(s), and each ratio is the peer's time over ours. A peer counts with its fastest "
        "form whose loss, recomputed from its weights, "
        "is within 1e-6 of the targets' range of ours (Manhattan: of the range plus the loss). "
        f"A peer that passes {options.cap:g} s ({longer}) or {options.memory / 2**30:g} GiB, fails "
        "or ends higher is left out of the means. After a cap, or a failure of CVXPY, a form is "
        "not run on problems with at least as many rows and columns. "
        "Memory is the rise above the idle process, the input included. "
        f"Fits in which a peer reached a lower loss: {records.beats_our_loss.eq(True).sum()}."
    )
    if unavailable:
        yield f"Not run, for want of data: {', '.join(unavailable)}."
    yield summary(best)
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
