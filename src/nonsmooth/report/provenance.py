"""The software that made a page."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distribution, version

from nonsmooth.project import ROOT

PACKAGES = ("nonsmooth", "numpy", "scipy", "scikit-learn", "sktime", "pandas", "snakemake")


def software() -> list[list[str]]:
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return [["Versions", f"Python {platform.python_version()}, {versions}"], ["Commit", _commit()]]


def _commit() -> str:
    if (ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty= with local changes"]
        described = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        return described.stdout.strip() or "not known"
    origin = json.loads(distribution("nonsmooth").read_text("direct_url.json") or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", "not known: installed from a wheel"))
