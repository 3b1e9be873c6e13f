"""The workflow away from its own folder: as a module, with `--directory`, and in conda."""

import shutil
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from nonsmooth.project import ROOT, WORKFLOW
from tests.workflow.projects import Project

TINY = {
    "datasets": {"d": {"sktime": "GunPoint"}},
    "scenarios": {"s": {"dataset": "d", "models": ["uniform_basic"]}},
}


def test_as_a_module_with_a_prefix(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"module fitting:\n"
        f"    snakefile: {str(WORKFLOW / 'Snakefile')!r}\n"
        f"    config: {TINY}\n"
        f"    prefix: 'inner'\n"
        f"use rule * from fitting as fitting_*\n"
        f"onstart:\n"
        f"    fitting.onstart()\n"
    )
    Project(tmp_path).run("fitting_all")
    assert "uniform_basic" in (tmp_path / "inner/results/summary.csv").read_text()
    assert not (tmp_path / "results").exists()


def test_another_directory_uses_the_config_beside_the_snakefile(tmp_path):
    project = Project.create(tmp_path / "project")
    assert "fit/table_01/mse" in project.pending("--directory", tmp_path / "elsewhere")


def test_the_conda_environment_has_every_library_and_needs_no_checkout():
    environment = yaml.safe_load((WORKFLOW / "envs/nonsmooth.yaml").read_text())
    listed = {each.name: each for each in map(Requirement, environment["dependencies"][-1]["pip"])}
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(listed) == {Requirement(each).name for each in needed} - {"snakemake", "pip"}
    pins = (ROOT / "constraints.txt").read_text().lower()
    for name in ("numpy", "scipy", "scikit-learn"):
        assert f"\n{listed[name]};" in pins


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_conda_in_a_folder_made_by_init(tmp_path):
    project = Project.create(tmp_path)
    project.edit("config.yaml", lambda config: config.update(TINY))
    project.run("--sdm", "conda")
    assert "uniform_basic" in project.text("report.html")
