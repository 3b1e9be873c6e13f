"""A process that has imported the numerical libraries, and forks to run each local job.

A small job spends a second or two on imports and a hundredth of that on its work. So a run of many
local jobs starts one server. `job.py` hands it its arguments and its three standard streams over a
Unix socket, and ends with the status of the fork. The job is still a process of its own, which
ends when `job.py` does, so that a kill or a crash affects no other.

The standard library's `forkserver` serves only the process that started it, and Snakemake starts
each job through a shell.
"""

import atexit
import gc
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from importlib import import_module
from threading import Event, Thread

ADDRESS = "NONSMOOTH_JOB_SERVER"
"""The environment variable that holds the path of the socket."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
"""Environment variables that the libraries read on loading. Snakemake sets them to `threads`."""
_PRELOADED = (
    "nonsmooth.pipeline.steps.dataset",
    "nonsmooth.pipeline.steps.training",
    "nonsmooth.pipeline.steps.tables",
    "nonsmooth.optimality.checking",
    "nonsmooth.solvers.exact.fit",
    "nonsmooth.solvers.regularized.fit",
    "scipy.linalg",
    "scipy.special",
)
"""The modules that most jobs need, which the server imports once for all."""


def start(modules: list[str]) -> None:
    """In Snakemake: start the server, with these further `modules`, for the jobs that follow."""
    import subprocess
    import tempfile

    # Only this user may enter the folder, and so reach the socket.
    folder = tempfile.TemporaryDirectory(prefix="nonsmooth-")
    atexit.register(folder.cleanup)
    path = f"{folder.name}/jobs"
    if len(os.fsencode(path)) > 100:  # The limit of a socket's address. Jobs then run unaided.
        return
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(socket.SOMAXCONN)
        # The server ends when its standard input does: that is, with this process.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | dict.fromkeys(_THREAD_LIMITS, "1"),
        )
    atexit.register(server.kill)
    os.environ[ADDRESS] = path


def is_offered() -> bool:
    """In a job: whether a server runs whose libraries use as many threads as this job may."""
    return ADDRESS in os.environ and os.environ.get(_THREAD_LIMITS[0]) == "1"


def submit(arguments: list[str]) -> int | None:
    """In a job: have a fork do the work, and return its exit status.

    None if the server is gone, as after one of its imports failed. The job must then do the work
    itself, which also puts the true cause of any failure in its log.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS])
            if not connection.recv(1):
                return None
        except OSError:
            return None
        socket.send_fds(connection, [b"\0"], [0, 1, 2])
        connection.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        # A fork that was killed, or that crashed in compiled code, sends nothing.
        return (connection.recv(1) or b"\1")[0]


def _serve(listener: socket.socket, run: Callable[..., int]) -> None:
    """Fork for each job that connects.

    It returns in each fork once its job is done, and in the server when Snakemake has ended.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # No fork is waited for.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _work(connection, run)
                return


def _work(connection: socket.socket, run: Callable[..., int]) -> None:
    """In a fork: take over the job's streams, folder and environment, run it, and reply."""
    connection.sendall(b"\0")  # Tells the job that a fork has taken it on.
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    with connection.makefile("rb") as message:
        arguments, folder, environment = json.loads(message.readline())
    os.chdir(folder)
    os.environ.update(environment)
    # Forks would share the state of the unseeded generator, which imported estimators may use.
    import_module("numpy.random").seed()
    finished = Event()

    def end_with_the_job() -> None:
        select.select([connection], [], [])
        if not finished.is_set():
            os._exit(1)

    Thread(target=end_with_the_job, daemon=True).start()
    status = run(*arguments)
    sys.stdout.flush()
    finished.set()
    connection.sendall(bytes([status]))


if __name__ == "__main__":
    # Registered first, so that it runs last. It spares each fork the dismantling of the imported
    # modules, which takes longer than a small job.
    atexit.register(os._exit, 0)
    from nonsmooth.pipeline import job

    gc.disable()
    job.defer_numpy_tools()
    for name in (*_PRELOADED, *sys.argv[2:]):
        import_module(name)
    gc.freeze()
    _serve(socket.socket(fileno=int(sys.argv[1])), job.run)
