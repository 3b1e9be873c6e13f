"""The software that made a page, and the commits of its code and of the user's project."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from nonsmooth import __version__
from nonsmooth.project import ROOT

LIBRARIES = ("numpy", "scipy", "scikit-learn", "sktime", "pandas", "snakemake")
"""The packages whose versions can change a result."""


def software() -> list[list[str]]:
    """Rows of a name and a text, for the provenance at the foot of a page.

    The project is the folder in which Snakemake runs. It gets a row if git tracks it, unless it
    is the checkout of nonsmooth itself.
    """
    versions = {"Python": platform.python_version(), "nonsmooth": __version__}
    for name in LIBRARIES:
        # A job's conda environment has no Snakemake.
        if installed := next(iter(distributions(name=name)), None):
            versions[name] = installed.version
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    rows = [["Versions", listed], ["Commit", _package_commit()]]
    if Path.cwd() != ROOT and (commit := _commit(Path.cwd())):
        rows.append(["Project's commit", commit])
    return rows


def _package_commit() -> str:
    if (ROOT / ".git").exists():
        return _commit(ROOT) or "not known"
    # pip records the commit of a package that it installs from a git URL (PEP 610).
    installed = next(iter(distributions(name="nonsmooth")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", "not known: installed from a wheel"))


def _commit(folder: Path) -> str | None:
    """The folder's commit, with a remark if it has local changes.

    None if git tracks nothing here, as in a folder that merely lies within a repository.
    """
    if not (shutil.which("git") and _git(folder, "ls-tree", "HEAD")):
        return None
    # Results are untracked and change nothing, but a config that was never added does.
    changed = _git(folder, "status", "--porcelain", "--untracked-files=no", ".")
    unknown = _git(folder, "ls-files", "--others", "--exclude-standard", "config")
    return _git(folder, "rev-parse", "HEAD") + (" with local changes" if changed or unknown else "")


def _git(folder: Path, *arguments: str) -> str:
    """What the command prints, which is nothing if it fails."""
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return done.stdout.decode(errors="replace").strip()
