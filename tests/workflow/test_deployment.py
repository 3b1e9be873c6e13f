"""The workflow away from its own folder: as a module, deployed, elsewhere, and in conda."""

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


@pytest.mark.slow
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
    Project(tmp_path).run("inner/results/summary.csv")
    assert "uniform_basic" in (tmp_path / "inner/results/summary.csv").read_text()
    assert not (tmp_path / "results").exists()


@pytest.fixture
def deployed(tmp_path):
    """The folder that snakedeploy makes: a copy of the config, and the workflow as a module."""
    for folder in ("config", "profiles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "workflow").mkdir()
    (tmp_path / "workflow/Snakefile").write_text(
        "configfile: 'config/config.yaml'\n"
        "module nonsmooth:\n"
        f"    snakefile: {str(WORKFLOW / 'Snakefile')!r}\n"
        "    config: config\n"
        "use rule * from nonsmooth\n"
    )
    return Project(tmp_path)


@pytest.mark.slow
def test_a_deployed_workflow_reads_its_own_study(deployed):
    deployed.edit("study.yaml", lambda config: config["study"].update(datasets=["OnlyHere"]))
    assert "dataset/OnlyHere" in deployed.pending("study")


@pytest.mark.slow
def test_a_failed_run_of_a_module_without_handlers_leaves_no_old_table(deployed):
    deployed.edit("config.yaml", lambda config: config.update(TINY))
    deployed.run("results/tables/s.md")
    deployed.edit("config.yaml", lambda config: config["scenarios"]["s"].update(random=5000))
    assert "Error in rule split" in deployed.run(succeeds=False)
    assert not (deployed.folder / "results/tables/s.md").exists()


@pytest.mark.slow
def test_snakemakes_own_report_gives_no_warning(own_copy):
    assert "Warning" not in own_copy.run("--report", "report.zip")


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_conda_in_a_folder_made_by_init(tmp_path):
    project = Project.create(tmp_path)
    project.edit("config.yaml", lambda config: config.update(TINY))
    project.run("--sdm", "conda")
    assert "uniform_basic" in project.text("report.html")
