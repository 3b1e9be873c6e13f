"""How a rule calls its step. `job.py` is the other end."""

import json
import os
from collections.abc import Callable
from typing import Any

import msgspec

from nonsmooth.project import PACKAGE

# With `exec`, the job's parent is Snakemake, whose end it watches for.
RUN = "exec {params.run:q} {params.settings:q} > {log:q} 2>&1"


def command(python: str, step: str) -> Callable[..., list[str]]:
    """A rule's param `run`. It takes `input` and `output`, so it is no rerun trigger."""

    def words(wildcards: Any, input: Any, output: Any) -> list[str]:
        files = [
            f"{name}={path}"
            for name, paths in (*input.items(), *output.items())
            for path in ([paths] if isinstance(paths, str) else paths)
        ]
        return [python, "-P", str(PACKAGE / "pipeline" / "job.py"), str(os.getpid()), step, *files]

    return words


def settings(**values: object) -> str:
    """A rule's param `settings`: the step's other arguments. A change reruns the job."""
    return json.dumps(msgspec.to_builtins(values, order="deterministic"))
