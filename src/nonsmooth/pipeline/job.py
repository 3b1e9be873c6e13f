"""Runs one step of the pipeline: `python job.py PARENT STEP UNTRACKED NAME=PATH... < SETTINGS`.

PARENT is the id of Snakemake's process, and STEP a function of `nonsmooth.pipeline.steps`. SETTINGS
and UNTRACKED are JSON objects: a change of the first reruns the job, and one of the second does
not. They and the files become the step's keyword arguments, in the types that it declares.
`commands.py` writes this command.

Snakemake's `script:` would do the same, but it imports Snakemake's logger and unpickles the whole
config in each job, and its jobs outlive a killed Snakemake.
"""

import gc
import json
import logging
import os
import sys
import time
from importlib.util import LazyLoader, find_spec, module_from_spec
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any, get_origin, get_type_hints

FAILURE = "ERROR: "
"""What stands in a job's log before the cause of its failure."""

logger = logging.getLogger("nonsmooth")


def main(parent: str, step: str, untracked: str, *files: str) -> int:
    """Run the step, here or in a fork of the job server, until Snakemake ends."""
    from nonsmooth.pipeline import job_server

    Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    status = job_server.submit([step, untracked, *files]) if job_server.is_offered() else None
    return run(step, untracked, *files) if status is None else status


def run(step: str, untracked: str, *files: str) -> int:
    """Run the step, log the cause of any failure, and return the exit status."""
    from nonsmooth.errors import InputError, SolverError

    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.captureWarnings(capture=True)
    logger.setLevel(logging.INFO)
    settings = sys.stdin.read().strip()
    logger.info("%s %.1000s %.1000s", step, " ".join(files), settings)
    start = time.perf_counter()
    try:
        # Imports make many objects and no garbage, and they are most of a short job.
        gc.disable()
        defer_numpy_tools()
        function = resolve_name(f"nonsmooth.pipeline.steps.{step}")
        gc.freeze()
        gc.enable()
        values = json.loads(untracked) | json.loads(settings)
        function(**_arguments(get_type_hints(function), files, values))
    except Exception as error:
        logger.info("The step failed.", exc_info=True)
        expected = isinstance(error, InputError | SolverError | OSError)
        logger.error("%s", error if expected else f"{type(error).__name__}: {error}")
        return 1
    logger.info("Done in %.2f s.", time.perf_counter() - start)
    gc.freeze()  # Spares the collection at exit.
    return 0


def _arguments(
    types: dict[str, Any], files: tuple[str, ...], values: dict[str, Any]
) -> dict[str, Any]:
    """Convert the files and values to the step's keyword arguments, in their declared `types`.

    An argument that is declared as a list gathers all the files of its name, or none.
    """
    from msgspec import convert

    given: dict[str, Any] = {name: [] for name in types if get_origin(types[name]) is list}
    for file in files:
        name, _, path = file.partition("=")
        given[name] = [*given[name], path] if name in given else path
    return {name: convert(value, types[name]) for name, value in (given | values).items()}


def defer_numpy_tools() -> None:
    """Make `numpy.f2py` and `numpy.testing` load only when they are used.

    SciPy's `from numpy import *` would load them, which takes a fifth of a small fit's job.
    """
    import numpy as np

    for name in ("f2py", "testing"):
        if (spec := find_spec(f"numpy.{name}")) and spec.loader and spec.name not in sys.modules:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)


def _end_with(parent: int) -> None:
    """Exit once Snakemake is gone, or this job could overwrite what the next run makes."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    # A job's conda environment holds the libraries; the package is the one that Snakemake runs.
    sys.path.append(str(Path(__file__).parents[2]))
    sys.exit(main(*sys.argv[1:]))
