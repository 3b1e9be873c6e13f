"""A hash of the code that a job runs, since Snakemake's triggers do not see imported code."""

import ast
import hashlib
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from nonsmooth.project import PACKAGE

_NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn")


@cache
def fingerprint(*parts: str) -> str:
    """Covers these folders and files of the package, and the numeric libraries' versions."""
    return _digest({file for part in parts for file in _sources(part)}, *_versions())


@cache
def fingerprint_of_import(path: str) -> str | None:
    """For a classifier named by import path: the source behind it, or when its library came.

    None if there is no such module.
    """
    top = path.partition(".")[0]
    files: set[Path] = set()
    waiting = [top]
    while waiting:
        name = waiting.pop()
        if name == "nonsmooth":
            files.update(_sources("."))
        for file in {*Path().glob(f"{name}.py"), *Path(name).rglob("*.py")} - files:
            files.add(file)
            waiting += _imported_packages(file)
    if files:
        return _digest(files)
    if (library := find_spec(top)) is None:
        return None
    # Installing another version writes this file anew; asking for the version would import it.
    return (
        str(Path(library.origin).stat().st_mtime_ns)
        if library.has_location and library.origin
        else top
    )


def _imported_packages(file: Path) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


@cache
def _sources(part: str) -> list[Path]:
    """A part that is not there raises, so that moving code cannot stop its reruns."""
    path = (PACKAGE / part).resolve(strict=True)
    found = [path] if path.is_file() else path.rglob("*")
    return [file for file in found if file.suffix in (".py", ".html", ".tex", ".csv")]


@cache
def _versions() -> list[str]:
    return [version(library) for library in _NUMERIC_LIBRARIES]


def _digest(files: set[Path], *texts: str) -> str:
    parts = [*(path.read_bytes() for path in sorted(files)), *(text.encode() for text in texts)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
