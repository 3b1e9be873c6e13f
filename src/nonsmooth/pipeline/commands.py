"""How a Snakemake rule calls its *step*, a function in `pipeline/steps`, and asks for memory.

`job.py` is the other end: it reads the command that is written here.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from nonsmooth.project import PACKAGE

RUN = "exec {params.run:q} <<< {params.settings:q} > {log:q} 2>&1"
"""Every rule's shell command.

With `exec`, the job's parent is Snakemake, whose end it watches for. The settings go to its
standard input, since Linux refuses an argument of over 128 KiB, as a matrix of constraints can be.
"""


def command(python: str, step: str, **untracked: object) -> Callable[..., list[str]]:
    """A rule's param `run`: the words that start `step` on the rule's files.

    A param that takes `input` and `output` is no rerun trigger. So `untracked` is for arguments of
    the step that cannot change its result, such as a time-out.
    """

    def words(wildcards: Any, input: Any, output: Any) -> list[str]:
        files = [
            f"{name}={path}"
            for name, paths in (*input.items(), *output.items())
            for path in ([paths] if isinstance(paths, str) else paths)
        ]
        runner = str(PACKAGE / "pipeline" / "job.py")
        return [python, "-P", runner, str(os.getpid()), step, settings(**untracked), *files]

    return words


def settings(**values: object) -> str:
    """A rule's param `settings`: the step's other arguments, as JSON. A change reruns the job."""
    return json.dumps(msgspec.to_builtins(values, order="deterministic"))


def memory(base_mb: int, per_input_mb: float) -> Callable[..., int]:
    """A rule's resource `mem_mb`, which grows with the size of its inputs.

    It is `base_mb`, and `per_input_mb` more for each megabyte of input.
    """

    def megabytes(wildcards: Any, input: Any) -> int:
        # `input.size_mb` starts an event loop, which fails within that of `snakemake --report`.
        # Snakemake catches the error of an input that is not made yet, and asks again later.
        size = sum(Path(file).stat().st_size for file in input)
        return base_mb + round(per_input_mb * size / 2**20)

    return megabytes
