"""Time max-norm fits on sorted grids beside PIQP, and the filters beside SciPy's `remez` too."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import remez

from benchmarks.common import OUTPUT, markdown_table, publish
from benchmarks.grid_problems import PROBLEMS, LowPass
from benchmarks.linear import add_run_options, compare
from benchmarks.linear_fitters import PEERS
from benchmarks.linear_report import best_forms, milliseconds, ratio_cells
from benchmarks.linear_runs import Data, use_threads


def parks_mcclellan(design, X, y):
    """`remez` makes its own grid, of the same density, and needs no matrix."""
    taps = remez(design.taps, design.edges, [1, 0], grid_density=design.density)
    centre = design.taps // 2
    return np.append(2 * taps[centre + 1 :], taps[centre])


def run_problems(options, path):
    for family in options.families:
        for name, make in PROBLEMS[family].items():
            print(name, file=sys.stderr, flush=True)
            X, y = make()
            peers = {"PIQP": PEERS["identity"]["PIQP"]}
            if isinstance(make, LowPass):
                peers["remez"] = {"remez": partial(parks_mcclellan, make)}
            about = {"family": family, "problem": name, "shape": f"{len(X)} × {X.shape[1]}"}
            for record in compare("identity", peers, X, y, Data.write(path, X, y), options, {}):
                yield about | record


def summary(best):
    groups = [(*key, group) for key, group in best.groupby(["family", "peer"], sort=False)]
    groups.append(("All", "PIQP", best[best.peer == "PIQP"]))
    rows = [[family, peer, *ratio_cells(group.ratio)] for family, peer, group in groups]
    return markdown_table(["Problems", "Peer", "Fits compared", "Geometric mean", "Least"], rows)


def peer_cell(peer, our_loss):
    if peer.outcome not in ("ok", "higher loss"):
        return peer.outcome
    excess = "" if peer.outcome == "ok" else f", loss {peer.loss / our_loss - 1:+.1%}"
    return f"{milliseconds(peer.seconds)} ({peer.seconds / peer.our_seconds:.2f}×{excess})"


def family_table(records, best, family):
    best = best[best.family == family]
    rows = [
        [
            ours.problem,
            ours.shape,
            f"{ours.loss:.4g}",
            milliseconds(ours.seconds),
            *(
                peer_cell(peer, ours.loss)
                for peer in best[best.problem == ours.problem].itertuples()
            ),
        ]
        for ours in records[(records.family == family) & (records.peer == "nonsmooth")].itertuples()
    ]
    header = ["Problem", "Shape", "Loss", "Our ms", *(f"{peer} ms" for peer in best.peer.unique())]
    return f"### {family}\n\n{markdown_table(header, rows)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_run_options(parser)
    parser.add_argument("--families", nargs="+", default=list(PROBLEMS), choices=list(PROBLEMS))
    options = parser.parse_args()
    use_threads(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        records = pd.DataFrame(run_problems(options, Path(folder, "data")))
    best = best_forms(records)
    publish(
        "grids",
        "## Approximation on grids",
        "`UniformRegressor` beside PIQP's dense solver, timed and compared as the linear fits are. "
        "Each ratio is the peer's time over ours. Polynomials are in the Chebyshev basis. "
        "`scipy.signal.remez` designs only such filters, from the band edges and with no matrix; "
        "its loss is measured on our grid. Fits in which a peer reached a lower loss: "
        f"{records.beats_our_loss.eq(True).sum()}.",
        summary(best),
        *(family_table(records, best, family) for family in options.families),
    )
    records.to_csv(OUTPUT / "grids.csv", index=False)


if __name__ == "__main__":
    main()
