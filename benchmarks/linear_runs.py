"""Timing one fitter in a process of its own, under a time and a memory cap."""

import multiprocessing
import os
import resource
import select
import shutil
import signal
import subprocess
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

R_SCRIPT = Path(__file__).with_name("linear_quantreg.R")
R_START_SECONDS = 60
REPEAT_SECONDS = 0.2

# Forked from a server that has done the imports, so that a run starts at once and starts clean.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["benchmarks.linear_fitters", "benchmarks.linear_runs"])


@dataclass(frozen=True)
class Data:
    """X by rows and then y, as doubles in a file."""

    path: Path
    n_rows: int
    n_features: int

    @classmethod
    def write(cls, path, X, y):
        with path.open("wb") as file:
            X.tofile(file)
            y.tofile(file)
        return cls(path, *X.shape)

    def read(self):
        values = np.fromfile(self.path)
        return values[: -self.n_rows].reshape(self.n_rows, -1), values[-self.n_rows :]

    def for_r(self):
        """The last words of a request to `linear_quantreg.R`."""
        return f'{self.n_rows} {self.n_features} 0.5 TRUE "{self.path}"'


@dataclass
class Run:
    outcome: str = "ok"
    seconds: float = np.nan
    parameters: np.ndarray | None = None
    peak_bytes: float = np.nan
    """How far the resident memory rose above that of the idle process; the input counts."""


def use_threads(count):
    """For every process started from here on."""
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(count)))


def measure(fitter, data, seconds, memory_bytes, least_runs=1):
    """The fastest of as many runs as fit into a fraction of a second."""
    start = _r_runs if isinstance(fitter, str) else _python_runs
    runs = start(fitter, data, seconds, memory_bytes)
    best, spent = next(runs), 0.0
    for count in range(1, 30):
        spent += best.seconds
        if best.outcome != "ok" or (count >= least_runs and spent > REPEAT_SECONDS):
            break
        if (run := next(runs)).outcome != "ok":
            break
        best.seconds = min(best.seconds, run.seconds)
    runs.close()
    return best


def _cap_memory(memory_bytes):
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def _resident_peak():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _work(pipe, fitter, data, memory_bytes):
    warnings.simplefilter("ignore")
    _cap_memory(memory_bytes)
    idle = _resident_peak()
    arguments = data.read()
    pipe.send("ready")
    while True:
        start = time.perf_counter()
        try:
            parameters = fitter(*arguments)
        except Exception as error:
            pipe.send(
                Run(
                    "memory cap"
                    if isinstance(error, MemoryError)
                    else f"failed: {type(error).__name__}"
                )
            )
            return
        pipe.send(Run("ok", time.perf_counter() - start, parameters, _resident_peak() - idle))


def _python_runs(fitter, data, seconds, memory_bytes):
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=_work, args=(theirs, fitter, data, memory_bytes))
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


def _r_runs(method, data, seconds, memory_bytes):
    if (server := _r_server(memory_bytes)) is None:
        yield Run("missing")
        return
    server.stdin.write(f"{method} {data.for_r()}\n".encode())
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
