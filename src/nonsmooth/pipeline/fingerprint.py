"""A hash of the code that a job runs, since Snakemake's triggers do not see imported code."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from nonsmooth.project import PACKAGE

# A regular expression, because parsing the package would slow every run by a fifth of a second.
_IMPORT = re.compile(r"^( *)(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
# These import a module only when the config asks for it; the plan then names that module.
_CHOOSERS = {"experiment.fits", "experiment.splits", "models.fitting"}
_NUMERIC_LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn"}


@cache
def fingerprint(*modules: str) -> str:
    """Covers these modules of the package, what they import, and numeric libraries' versions."""
    files, libraries = _reached([f"nonsmooth.{module}" for module in modules], PACKAGE.parent)
    if PACKAGE / "report" / "templating.py" in files:
        page = PACKAGE / "report" / "provenance.py" in files
        files.update((PACKAGE / "report" / "templates").glob("*.html" if page else "*.tex"))
    return _digest(files, *map(_version, sorted(libraries)))


@cache
def fingerprint_of_import(path: str) -> str | None:
    """For a classifier named by import path: the source behind it, or when its library came.

    None if there is no such module.
    """
    top = path.partition(".")[0]
    own = [*Path().glob(f"{top}.py"), *Path(top).rglob("*.py")]
    modules = [".".join(file.with_suffix("").parts) for file in own]
    files, _ = _reached(modules, Path())
    imported = {name.partition(".")[0] for file in files for name in imports(file, lazy_too=True)}
    if "nonsmooth" in {top, *imported}:
        files.update(PACKAGE.rglob("*.py"))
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


@cache
def imports(path: Path, *, lazy_too: bool) -> list[str]:
    """The names that a file imports; those of members too, since a member may be a module."""
    names: list[str] = []
    for indent, module, listed in _IMPORT.findall(path.read_text("utf-8", "replace")):
        if lazy_too or not indent:
            members = re.findall(r"[\w.]+", re.sub(r"#.*| as \w+", "", listed))
            names += [module, *(f"{module}.{member}" for member in members)] if module else members
    return names


def _reached(waiting: list[str], root: Path) -> tuple[set[Path], set[str]]:
    """The files under `root` that these modules lead to, and the numeric libraries."""
    files: set[Path] = set()
    libraries: set[str] = set()
    while waiting:
        name = waiting.pop()
        if (top := name.partition(".")[0]) in _NUMERIC_LIBRARIES:
            libraries.add(top)
        elif (path := _source_of(name, root)) and path not in files:
            files.add(path)
            waiting += imports(path, lazy_too=name.removeprefix("nonsmooth.") not in _CHOOSERS)
    return files, libraries


@cache
def _source_of(name: str, root: Path) -> Path | None:
    # An installed package's neighbours are other libraries.
    if root == PACKAGE.parent and not name.startswith("nonsmooth."):
        return None
    base = root.joinpath(*name.split("."))
    return next((p for p in (Path(f"{base}.py"), base / "__init__.py") if p.is_file()), None)


@cache
def _version(library: str) -> str:
    return version(_NUMERIC_LIBRARIES[library])


def _digest(files: set[Path], *texts: str) -> str:
    parts = [*(path.read_bytes() for path in sorted(files)), *(text.encode() for text in texts)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
