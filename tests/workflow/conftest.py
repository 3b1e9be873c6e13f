import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from nonsmooth.pipeline.config_files import merged
from tests.workflow.projects import RELEASED, SMALL, Project

AWKWARD = "50% & <b>_x $(touch hacked) `touch hacked` {wildcards} \\ ' \" $x$"
RUNS = ("small", "own", "paper", "reconstructed", "extended", "follow_up", "project")
"""The fixtures that run the pipeline once for several tests."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the tests of each run to one worker of pytest-xdist, so that it is made only once."""
    for item in items:
        if Path(__file__).parent in item.path.parents:
            # A parameter may name the fixture.
            parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
            used = [each for each in (*parameters, *item.fixturenames) if isinstance(each, str)]
            if run := next((name for name in used if name in RUNS), None):
                item.add_marker(pytest.mark.xdist_group(run))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A finished run of the small config and its study. Tests only read it."""
    project = Project.create(tmp_path_factory.mktemp("small") / "dossier de thèse")
    project.printed = project.run("all", "study", *SMALL)
    return project


@pytest.fixture
def small_copy(small, tmp_path):
    return Project(shutil.copytree(small.folder, tmp_path / "copy", symlinks=True))


@pytest.fixture(scope="session")
def own(tmp_path_factory):
    """A finished run in an old folder, with a user's text that means something in every format."""
    project = Project(shutil.copytree(RELEASED, tmp_path_factory.mktemp("own") / "mes données"))
    rng = np.random.default_rng(0)
    for name, size in (("a é.csv", 60), ("b.csv", 40)):
        table = pd.DataFrame(rng.normal(size=(size, 3)), columns=["p", "q", "r"])
        noisy = table["p"] + rng.normal(size=size)
        table["outcome"] = np.where(noisy > 0.5, "=1+1", "50% & <b>_x")
        table.to_csv(project.folder / name, index=False)

    def change(config):
        config["datasets"]["mine"] = {"train": "a é.csv", "test": "b.csv", "label": "outcome"}
        config["models"]["mse"]["title"] = "=1+1"
        config["models"]["uniform_basic"]["title"] = "[a] | *b* α ≥ é"
        config["scenarios"]["mine"] = {"dataset": "mine", "title": AWKWARD}
        config["only"] = ["mine"]

    project.edit("config.yaml", change)
    project.printed = project.run()
    return project


@pytest.fixture
def own_copy(own, tmp_path):
    return Project(shutil.copytree(own.folder, tmp_path / "copy", symlinks=True))


@pytest.fixture(scope="session")
def paper(tmp_path_factory, ucr_dir):
    project = Project.create(tmp_path_factory.mktemp("paper"), UCR_DIR=str(ucr_dir))
    project.printed = project.run()
    return project


@pytest.fixture(scope="session")
def reconstructed(tmp_path_factory):
    """A small reconstruction in an old folder, whose scenarios and models know nothing of it."""
    project = Project(shutil.copytree(RELEASED, tmp_path_factory.mktemp("reconstructed") / "old"))

    def change(config):
        config["datasets"]["GunPoint"] = {"sktime": "GunPoint"}
        config["reconstruction"] = {"dataset": "GunPoint", "runs": 40, "tables": [6, 11]}

    project.edit("config.yaml", change)
    project.run("reconstruction")
    return project


@pytest.fixture(scope="session")
def extended(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("extended"))
    project.edit("small.yaml", lambda config: config.update(only=["small_unbalanced"]))
    project.run("literal", "extensions", *SMALL)
    return project


FOLLOW_UP = """
datasets:
  GunPoint: {sktime: GunPoint}
  gauge: {file: gauge.csv, label: reading, task: regression}
models:
  rival: {kind: estimator, import: sklearn.linear_model.Ridge, title: _50% $x$}
scenarios:
  growing:
    {dataset: GunPoint, repeats: 3, sweep: {random: [10, 20, 40]}, models: [mse, uniform_basic]}
  tails:
    {dataset: GunPoint, random: 20, repeats: 3, sweep: {tail_share: [0, 1]},
     models: [least_squares, regularized_uniform]}
  crossed:
    {dataset: gauge, folds: 5, models: [uniform_min_norm, rival], reference: rival,
     title: "Table 3: Gauges"}
  tuned:
    {dataset: gauge, folds: 3, models: [rival, manhattan], score: rmse, columns: [rmse, p_holm],
     sweep: {rival.alpha: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 100], random: [10, 20]}}
only: [growing, tails, crossed, tuned]
"""


@pytest.fixture(scope="session")
def follow_up(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("follow_up"))
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["p", "q"])
    table["reading"] = table["p"] + rng.uniform(size=60)
    table.to_csv(project.folder / "gauge.csv", index=False)
    project.edit("config.yaml", lambda c: c.update(merged(c, yaml.safe_load(FOLLOW_UP))))
    project.printed = project.run()
    return project
