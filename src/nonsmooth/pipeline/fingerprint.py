"""A hash of the code that a job runs.

Snakemake reruns a job when its rule's text or params change, but does not see the code that the
job imports. So each rule has the hash of that code among its params.
"""

import ast
import hashlib
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from nonsmooth.project import PACKAGE

_NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn")
_READING_LIBRARIES = ("pandas", "python-calamine", "sktime")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
"""Where installed packages lie, whose files are too many to hash."""
_RUNNER = ("arrays.py", "errors.py", "files.py", "pipeline/job.py", "pipeline/job_server.py")
"""The files that every job runs."""

# Whole layers, so that no new or moved file is missed.
READING = ("data", "core/classes.py", "core/definitions.py", *_RUNNER)
"""The parts of the package that read a data set."""
TRAINING = (*READING, "core", "solvers", "optimality", "models", "experiment")
"""The parts that splits and fits run."""
EVERYTHING = (".",)
"""The whole package, for the jobs that write tables and pages, which are quick to make again."""


@cache
def fingerprint(*parts: str) -> str:
    """Hash these folders and files of the package, and the versions of the libraries."""
    return _digest({file for part in parts for file in _sources(part)}, *_versions())


@cache
def fingerprint_of_import(path: str) -> str | None:
    """Hash the code behind an estimator's import path; None if there is no such module.

    The user's own modules count by their source, and are followed into those that they import. An
    installed library counts by the time at which it was installed.
    """
    top = path.partition(".")[0]
    if _find(top) is None:
        return None
    files: set[Path] = set()
    installed: list[str] = []
    waiting, seen = {top}, {"__main__", *sys.stdlib_module_names}
    while waiting:
        seen.add(name := waiting.pop())
        if not (spec := _find(name)):
            continue
        origin = [Path(spec.origin)] if spec.has_location and spec.origin else []
        folders = list(map(Path, spec.submodule_search_locations or ()))
        if name == "nonsmooth":
            files.update(_sources("."))
        elif any(_LIBRARY_FOLDERS.intersection(place.parts) for place in origin + folders):
            # Installing another version writes this file anew; asking for it would import it.
            installed += [f"{name} {place.stat().st_mtime_ns}" for place in origin or folders]
        else:
            own = {*origin, *(file for folder in folders for file in folder.rglob("*.py"))}
            files |= own
            waiting |= {name for file in own for name in _imported_packages(file)} - seen
    return _digest(files, *sorted(installed))


def _find(name: str) -> ModuleSpec | None:
    """Find a module as a job would: on Python's path, and then in the working folder."""
    return find_spec(name) or PathFinder.find_spec(name, [str(Path.cwd())])


def _imported_packages(file: Path) -> set[str]:
    """The top-level names that a file imports, found without running it."""
    names: set[str] = set()
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # A compiled module, or a mistake that its job will report.
        return set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _sources(part: str) -> list[Path]:
    """List the source files of a part. A missing part raises, lest moved code go unwatched."""
    path = (PACKAGE / part).resolve(strict=True)
    found = [path] if path.is_file() else path.rglob("*")
    return [file for file in found if file.suffix in (".py", ".html", ".tex", ".csv")]


@cache
def _versions() -> list[str]:
    return [version(library) for library in (*_NUMERIC_LIBRARIES, *_READING_LIBRARIES)]


def _digest(files: set[Path], *texts: str) -> str:
    parts = [*(path.read_bytes() for path in sorted(files)), *(text.encode() for text in texts)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
