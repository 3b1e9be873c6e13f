"""`nonsmooth-job --parent PID --log FILE --NAME PATH... < SLICE` runs one step of the pipeline.

The slice comes from `plan.job`. Each `--NAME` becomes an argument of the step: a list of paths if
the name ends in "s", else one value.
"""

import json
import logging
import os
import sys
import time
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from nonsmooth.errors import InputError, SolverError

logger = logging.getLogger("nonsmooth")


def main() -> int:
    options = _options(sys.argv[1:])
    Thread(target=_end_with, args=[int(options.pop("parent"))], daemon=True).start()
    job = json.load(sys.stdin)
    _start_logging(options.pop("log"))
    arguments = job["arguments"]
    subject = arguments.pop("subject", None)
    logger.info("%s, code %s: %.2000s", job["step"], job["code"], json.dumps(arguments))
    start = time.perf_counter()
    try:
        resolve_name(f"nonsmooth.pipeline.steps.{job['step']}")(**options, **arguments)
    except Exception as error:
        logger.info("The step failed.", exc_info=True)
        expected = isinstance(error, InputError | SolverError | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        logger.error("%s", f"{subject}: {message}" if subject else message)
        return 1
    logger.info("Done in %.2f s.", time.perf_counter() - start)
    return 0


def logged_errors(folder: str, since: float) -> list[str]:
    """The messages of the jobs that failed, to repeat below Snakemake's own long account."""
    logs = [log for log in sorted(Path(folder).rglob("*.log")) if log.stat().st_mtime >= since]
    tails = ((log, log.read_text("utf-8", "replace").partition("\nERROR: ")[2]) for log in logs)
    return [f"Error: {tail.rstrip()}\n  (log: {log})" for log, tail in tails if tail]


def _end_with(parent: int) -> None:
    """A job that outlived a killed Snakemake could overwrite what the next run makes."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _options(words: list[str]) -> dict[str, Any]:
    groups: dict[str, list[str]] = {}
    for word in words:
        if word.startswith("--"):
            values = groups[word[2:]] = []
        else:
            values.append(word)
    return {name: found if name.endswith("s") else found[0] for name, found in groups.items()}


def _start_logging(path: str) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.ERROR)
    handlers = (logging.FileHandler(path, "w", "utf-8"), terminal)
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=handlers)
    logging.captureWarnings(capture=True)
    logger.setLevel(logging.INFO)
