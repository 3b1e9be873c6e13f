"""The documented commands, where only the wheel and what it requires are installed."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from nonsmooth.project import ROOT
from tests.workflow.projects import Project

pytestmark = pytest.mark.slow


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def link_requirements(installed, packages, extras=(), seen=None):
    """Borrow a distribution's run-time dependencies from this environment, to spare a download."""
    seen = set() if seen is None else seen
    for needed in map(Requirement, installed.requires or []):
        markers = ({"extra": extra} for extra in ("", *extras))
        applies = not needed.marker or any(map(needed.marker.evaluate, markers))
        if applies and (key := (needed.name, *needed.extras)) not in seen:
            seen.add(key)
            found = distribution(needed.name)
            for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(found.locate_file(top))
            link_requirements(found, packages, needed.extras, seen)


def test_the_readmes_recipe_for_own_data_from_the_wheel(own, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    python, (wheel,) = home / "bin/python", tmp_path.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-index", "--no-deps", wheel, cwd=tmp_path)
    (packages,) = home.glob("lib/*/site-packages")
    link_requirements(Distribution.at(next(packages.glob("nonsmooth-*.dist-info"))), packages)
    where = run(python, "-c", "import nonsmooth.project as p; print(p.WORKFLOW)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(home.resolve())

    run(home / "bin/nonsmooth", "init", "project", cwd=tmp_path)
    project = Project(tmp_path / "project")
    for file in own.folder.glob("*.csv"):
        shutil.copy(file, project.folder)

    def add(config):
        config["datasets"]["mine"] = {"train": "a é.csv", "test": "b.csv", "label": "outcome"}
        config["scenarios"]["my_table"] = {"dataset": "mine"}
        config["only"] = ["my_table"]

    project.edit("config.yaml", add)
    run(python, "-m", "snakemake", "--cores", "2", cwd=project.folder)
    table = project.table("tables/my_table.csv").set_index("model")
    assert table["collapsed_fits"][["uniform_basic", "regularized_uniform"]].tolist() == [1, 0]
    balanced = project.table().groupby("model")["balanced_accuracy"].first()
    assert balanced["uniform_basic"] == 0.5 < balanced["regularized_uniform"]

    run(python, "-m", "snakemake", "--report", "report.zip", cwd=project.folder)
    with zipfile.ZipFile(project.folder / "report.zip") as archive:
        assert "One row for each fit" in archive.read("report/report.html").decode()
