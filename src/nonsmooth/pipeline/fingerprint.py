"""A hash of the code that a job runs, since Snakemake's triggers do not see imported code."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from nonsmooth.project import PACKAGE

_IMPORT = re.compile(r"^( *)from ([\w.]+) import (\w+)|^( *)import ([\w.]+)", re.MULTILINE)
# These import a module only when the config asks for it; the plan then names that module.
_CHOOSERS = {"experiment.fits", "experiment.splits", "models.fitting"}
_NUMERIC_LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn"}


@cache
def fingerprint(*modules: str) -> str:
    """Covers these modules of the package, what they import, and numeric libraries' versions."""
    files: set[Path] = set()
    libraries: set[str] = set()
    waiting = [f"nonsmooth.{module}" for module in modules]
    while waiting:
        name = waiting.pop()
        if (top := name.partition(".")[0]) in _NUMERIC_LIBRARIES:
            libraries.add(top)
        elif (path := _source_of(name)) and path not in files:
            files.add(path)
            waiting += _imports(path, lazy_too=name.removeprefix("nonsmooth.") not in _CHOOSERS)
    if PACKAGE / "report" / "templating.py" in files:
        page = PACKAGE / "report" / "provenance.py" in files
        files.update((PACKAGE / "report" / "templates").glob("*.html" if page else "*.tex"))
    return _digest(sorted(files), *(_version(library) for library in sorted(libraries)))


@cache
def fingerprint_of_import(path: str) -> str | None:
    """For a classifier named by import path: the user's source, or the library's top file."""
    top = path.partition(".")[0]
    own = [*Path().glob(f"{top}.py"), *sorted(Path(top).rglob("*.py"))]
    spec = None if own else find_spec(top)
    files = [Path(spec.origin)] if spec and spec.has_location and spec.origin else own
    return _digest(files) if files or spec else None


def _source_of(name: str) -> Path | None:
    if not name.startswith("nonsmooth."):
        return None
    base = PACKAGE.joinpath(*name.split(".")[1:])
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _imports(path: Path, *, lazy_too: bool) -> list[str]:
    return [
        name
        for indent, module, member, plain_indent, plain in _IMPORT.findall(path.read_text("utf-8"))
        if lazy_too or not (indent or plain_indent)
        for name in ((plain,) if plain else (module, f"{module}.{member}"))
    ]


@cache
def _version(library: str) -> str:
    return version(_NUMERIC_LIBRARIES[library])


def _digest(files: list[Path], *texts: str) -> str:
    parts = [*(path.read_bytes() for path in files), *(text.encode() for text in texts)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
