"""The software that made a page."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distributions

from nonsmooth import __version__
from nonsmooth.project import ROOT

LIBRARIES = ("numpy", "scipy", "scikit-learn", "sktime", "pandas", "snakemake")


def software() -> list[list[str]]:
    versions = {"Python": platform.python_version(), "nonsmooth": __version__}
    for name in LIBRARIES:
        # A job's conda environment has no Snakemake.
        if installed := next(iter(distributions(name=name)), None):
            versions[name] = installed.version
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    return [["Versions", listed], ["Commit", _commit()]]


def _commit() -> str:
    if (ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty= with local changes"]
        described = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        return described.stdout.strip() or "not known"
    installed = next(iter(distributions(name="nonsmooth")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", "not known: installed from a wheel"))
