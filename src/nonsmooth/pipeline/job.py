"""Runs one step of the pipeline: `python job.py PARENT STEP NAME=PATH... SETTINGS...`.

Files and settings (JSON objects) become the step's keyword arguments, in its declared types.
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


def main(parent: str, step: str, *words: str) -> int:
    from nonsmooth.errors import InputError, SolverError

    Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.captureWarnings(capture=True)
    logger.setLevel(logging.INFO)
    logger.info("%s %.2000s", step, " ".join(words))
    start = time.perf_counter()
    try:
        # Imports make many objects and no garbage, and they are most of a short job.
        gc.disable()
        _defer_numpy_tools()
        function = resolve_name(f"nonsmooth.pipeline.steps.{step}")
        gc.freeze()
        gc.enable()
        function(**_arguments(get_type_hints(function), words))
    except Exception as error:
        logger.info("The step failed.", exc_info=True)
        expected = isinstance(error, InputError | SolverError | OSError)
        logger.error("%s", error if expected else f"{type(error).__name__}: {error}")
        return 1
    logger.info("Done in %.2f s.", time.perf_counter() - start)
    gc.freeze()
    return 0


def _arguments(types: dict[str, Any], words: tuple[str, ...]) -> dict[str, Any]:
    from msgspec import convert

    given: dict[str, Any] = {name: [] for name in types if get_origin(types[name]) is list}
    for word in words:
        name, _, path = word.partition("=")
        if word.startswith("{"):
            given |= json.loads(word)
        else:
            given[name] = [*given[name], path] if name in given else path
    return {name: convert(value, types[name]) for name, value in given.items()}


def _defer_numpy_tools() -> None:
    """SciPy's `from numpy import *` would load these, which takes a fifth of a small fit's job."""
    import numpy as np

    for name in ("f2py", "testing"):
        if (spec := find_spec(f"numpy.{name}")) and spec.loader and spec.name not in sys.modules:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)


def _end_with(parent: int) -> None:
    """A job that outlived a killed Snakemake could overwrite what the next run makes."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    # A job's conda environment holds the libraries; the package is the one that Snakemake runs.
    sys.path.append(str(Path(__file__).parents[2]))
    sys.exit(main(*sys.argv[1:]))
