"""The runner of the timing benchmarks: every fitter on every problem, side by side.

A benchmark is a list of `Group`s, handed to `run`. A *problem* is any object that can be pickled
and has a `shape`, a `loss(result)`, and a `slack(loss)` within which losses count as equal. A
*fitter* takes a problem and returns a result. Each is timed in a process of its own, under a time
and a memory cap. A peer counts with its fastest form that reaches our loss.
"""

import argparse
import multiprocessing
import os
import pickle
import resource
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import OUTPUT, markdown_table, publish
from nonsmooth.errors import InputError

OURS = "nonsmooth"
OUR_SECONDS = 600
PATIENCE = {"PIQP": 4, "quantreg": 4, "linprog bisection": 2}
"""Multiples of the time cap: for the nearest rivals, and for one that would finish few fits."""
R_SCRIPT = Path(__file__).with_name("quantreg.R")
R_START_SECONDS = 60
REPEAT_SECONDS = 0.2
PROCESSES = multiprocessing.get_context("forkserver")
"""Forked from a server that has done the imports, so that a run starts at once and starts clean."""


@dataclass(frozen=True)
class Group:
    """Problems that share their peers, and a row of the summary for each peer."""

    title: str
    problems: dict[str, Callable]
    """Each makes its problem. An `InputError` means that its data are not at hand."""
    ours: Callable
    peers: dict[str, dict] = field(default_factory=dict)
    """Each peer's forms by name, the likely fastest first. A string is a method of R's quantreg,
    for which the problem needs `for_r(path, method)`."""
    for_us: Callable = lambda problem: problem
    """The problem as we get it, if that differs from the peers'. This is not timed."""
    rising: bool = False
    """Whether a form that has passed a cap is spared the problems that are larger both ways."""


@dataclass
class Run:
    outcome: str = "ok"
    seconds: float = np.nan
    result: object = None
    peak_bytes: float = np.nan
    """How far the resident memory rose above that of the idle process; the input counts."""


def run(name, title, groups, note=""):
    """Parse the command line, time the groups, and publish the summary and the rows."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("--groups", nargs="+", default=[""], help="starts of their titles")
    parser.add_argument("--problems", nargs="+", default=[""], help="starts of their names")
    parser.add_argument("--no-peers", action="store_true", help="time only our fits")
    parser.add_argument("--cap", type=float, default=1.0, help="seconds for one fit by a slow peer")
    parser.add_argument("--memory", type=float, default=6.0, help="GiB for one process")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(options.threads))
    PROCESSES.set_forkserver_preload(["benchmarks.runner", "benchmarks.fitters"])
    chosen = [group for group in groups if group.title.startswith(tuple(options.groups))]
    with tempfile.TemporaryDirectory() as folder:
        found = [_time_group(group, Path(folder, "problem"), options) for group in chosen]
        records = pd.DataFrame(record for each in found for record in each)
    if records.empty:
        sys.exit("No problem was run. Check the names, and point UCR_DIR at the data.")
    # For each problem and peer, the fastest form of equal loss, or else the first form.
    peers = records[records.peer != OURS].sort_values("ratio", kind="stable")
    best = peers.drop_duplicates(["group", "problem", "peer"]).sort_index()
    publish(
        name,
        f"## {title}",
        f"Each ratio is the peer's time over ours, with {options.threads} BLAS thread(s) and a cap "
        f"of {options.cap:g} s. Fits in which a peer reached a lower loss: "
        f"{records.beats_our_loss.sum()}. {note}".strip(),
        _summary(best),
        *(
            _rows(ours, best)
            for _, ours in records[records.peer == OURS].groupby("group", sort=False)
        ),
    )
    records.to_csv(OUTPUT / f"{name}.csv", index=False)


def _time_group(group, path, options):
    """A record for each of our fits, and one for each form of each peer."""
    capped, memory = {}, int(options.memory * 2**30)
    for name, make in group.problems.items():
        if not name.startswith(tuple(options.problems)):
            continue
        print(f"{group.title}: {name}", file=sys.stderr, flush=True)
        try:
            problem = make()
        except InputError as error:
            print(f"Left out: {error}", file=sys.stderr)
            continue
        path.write_bytes(pickle.dumps(group.for_us(problem), protocol=5))
        ours = measure(group.ours, path, OUR_SECONDS, memory)
        if ours.outcome != "ok":
            sys.exit(f"Our fit of {name} ended in: {ours.outcome}")
        loss = problem.loss(ours.result)
        slack, shape = problem.slack(loss), " × ".join(map(str, problem.shape))
        about = {"group": group.title, "problem": name, "shape": shape}

        def record(peer, form, found, its_loss, about=about, ours=ours, least=loss - slack):
            return about | {
                "peer": peer,
                "form": form,
                "outcome": found.outcome,
                "seconds": found.seconds,
                "ratio": found.seconds / ours.seconds if found.outcome == "ok" else np.nan,
                "loss": its_loss,
                "beats_our_loss": its_loss < least,
                "peak_bytes": found.peak_bytes,
            }

        yield record(OURS, "", ours, loss)
        path.write_bytes(pickle.dumps(problem, protocol=5))
        for peer, forms in {} if options.no_peers else group.peers.items():
            cap = full_cap = options.cap * PATIENCE.get(peer, 1)
            for form, fitter in forms.items():
                shapes = capped.setdefault((peer, form), []) if group.rising else []
                spared = any(np.all(np.less_equal(each, problem.shape)) for each in shapes)
                found = Run("not run") if spared else measure(fitter, path, cap, memory)
                its_loss = problem.loss(found.result) if found.outcome == "ok" else np.nan
                if its_loss <= loss + slack:
                    # A form that is slower than the peer's best cannot change the result.
                    cap = min(cap, 1.1 * found.seconds + 0.05)
                elif found.outcome == "ok":
                    found.outcome = "higher loss"
                elif found.outcome == "time cap" and cap < full_cap:
                    found.outcome = "slower form"
                else:
                    shapes.append(problem.shape)
                yield record(peer, form, found, its_loss)


def _summary(best):
    rows = []
    for names, each in best.groupby(["group", "peer"], sort=False):
        ratios = each.ratio.dropna()
        means = [f"{x:.2f}×" for x in (np.exp(np.log(ratios).mean()), ratios.min())]
        rows.append(
            [*names, f"{len(ratios)} of {len(each)}", *(means if len(ratios) else ["", ""])]
        )
    return markdown_table(["Fit", "Peer", "Compared", "Geometric mean", "Least"], rows)


def _rows(ours, best):
    def milliseconds(seconds):
        return f"{1e3 * seconds:,.{2 if seconds < 0.01 else 0}f}"

    def cell(peer):
        return (
            f"{milliseconds(peer.seconds)} ({peer.ratio:.2f}×)" if peer.ratio > 0 else peer.outcome
        )

    title = ours.group.iloc[0]
    best, rows = best[best.group == title], []
    for each in ours.itertuples():
        cells = map(cell, best[best.problem == each.problem].itertuples())
        memory = f"{each.peak_bytes / 1e6:.0f}"
        rows.append([each.problem, each.shape, memory, milliseconds(each.seconds), *cells])
    header = ["Problem", "Shape", "Our MB", "Our ms", *(f"{x} ms" for x in best.peer.unique())]
    return f"### {title}\n\n{markdown_table(header, rows)}"


def measure(fitter, path, seconds, memory_bytes):
    """The fastest of as many runs on the problem at `path` as fit into a fraction of a second.

    The first run also pays for imports, so one of under a second is always repeated.
    """
    start = _r_runs if isinstance(fitter, str) else _python_runs
    runs = start(fitter, path, seconds, memory_bytes)
    best, spent = next(runs), 0.0
    for _ in range(200):
        if best.outcome != "ok" or best.seconds > 1 or spent > REPEAT_SECONDS:
            break
        if (again := next(runs)).outcome != "ok":
            break
        best.seconds, spent = min(best.seconds, again.seconds), spent + again.seconds
    runs.close()
    return best


def _cap_memory(memory_bytes):
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def _resident_peak():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _work(pipe, fitter, path, memory_bytes):
    warnings.simplefilter("ignore")
    _cap_memory(memory_bytes)
    idle = _resident_peak()
    with path.open("rb") as file:
        problem = pickle.load(file)
    pipe.send("ready")
    while True:
        start = time.perf_counter()
        try:
            result = fitter(problem)
        except Exception as error:
            pipe.send(
                Run(
                    "memory cap"
                    if isinstance(error, MemoryError)
                    else f"failed: {type(error).__name__}"
                )
            )
            return
        pipe.send(Run("ok", time.perf_counter() - start, result, _resident_peak() - idle))


def _python_runs(fitter, path, seconds, memory_bytes):
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=_work, args=(theirs, fitter, path, memory_bytes))
    process.start()
    theirs.close()
    try:
        ours.recv()
        while ours.poll(seconds):
            yield ours.recv()
        yield Run("time cap")
    except EOFError:
        yield Run("failed: crashed")
    finally:
        process.kill()
        process.join()


@cache
def _r_server(memory_bytes):
    """None without R or quantreg. It ends when this process closes its input."""
    check = ["Rscript", "-e", "find.package('quantreg')"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        return None
    return subprocess.Popen(
        ["Rscript", R_SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        preexec_fn=partial(_cap_memory, memory_bytes),
    )


def _r_runs(method, path, seconds, memory_bytes):
    if (server := _r_server(memory_bytes)) is None:
        yield Run("missing")
        return
    request = pickle.loads(path.read_bytes()).for_r(path.with_suffix(".r"), method)
    server.stdin.write(f"{method} {request}\n".encode())
    line = b""
    while not line.startswith(b"ready"):  # Skips what the last fork printed before it was killed.
        if not select.select([server.stdout], [], [], R_START_SECONDS)[0] or not (
            line := server.stdout.readline()
        ):
            yield Run("failed: R did not start")
            return
    fork = int(line.split()[1])
    try:
        while select.select([server.stdout], [], [], seconds)[0]:
            if (line := server.stdout.readline()).startswith(b"error"):
                yield Run("memory cap" if b"cannot allocate" in line else "failed: error in R")
                return
            numbers = np.array(line.replace(b"NA", b"nan").split(), dtype=float)
            yield Run("ok", numbers[0], numbers[1:])
        yield Run("time cap")
    finally:
        with suppress(ProcessLookupError):
            os.kill(fork, signal.SIGKILL)
