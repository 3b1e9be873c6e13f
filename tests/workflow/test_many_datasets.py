"""A scenario that sweeps `dataset`, through Snakemake."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from nonsmooth.pipeline.config_files import merged
from tests.workflow.projects import Project

pytestmark = pytest.mark.slow

NAMES = [f"Set{number}" for number in range(6)]
CONFIG = f"""
datasets:
  rough: {{file: rough.csv, label: y, task: regression}}
  smooth: {{file: smooth.csv, label: y, task: regression}}
models:
  tuned: {{kind: regularized_uniform, tune: {{tail_share: [0, 1]}}}}
  q90: {{kind: manhattan, quantile: 0.9}}
  near:
    {{kind: estimator, import: sklearn.neighbors.KNeighborsClassifier, params: {{n_neighbors: 25}},
     title: "25-NN & *co*"}}
scenarios:
  archive:
    models: [tuned, least_squares, near]
    columns: [f1_macro, seconds, chosen]
    sweep: {{dataset: {NAMES}}}
  upper:
    {{models: [manhattan, q90], folds: 3, latex_notes: false, sweep: {{dataset: [rough, smooth]}}}}
only: [archive, upper]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The first data set has too few training rows for 25 neighbours."""
    archive, rng = tmp_path_factory.mktemp("archive"), np.random.default_rng(0)
    for number, name in enumerate([*NAMES, "Later"]):
        for part, size in (("TRAIN", 20 + 10 * number), ("TEST", 50)):
            y = np.arange(size) % (2 + number % 2)
            rows = np.c_[y, rng.normal(size=(size, 8)) + y[:, None] * np.linspace(-1, 1, 8)]
            np.savetxt(archive / f"{name}_{part}.tsv", rows, delimiter="\t", fmt="%.6g")
    project = Project.create(tmp_path_factory.mktemp("many"), UCR_DIR=str(archive))
    for name, noise in (("rough", 30), ("smooth", 0.1)):
        x = rng.normal(size=40)
        table = pd.DataFrame({"x": x, "y": x + noise * rng.exponential(size=40)})
        table.to_csv(project.folder / f"{name}.csv", index=False)
    project.edit("config.yaml", lambda c: c.update(merged(c, yaml.safe_load(CONFIG))))
    project.printed = project.run()
    return project


def test_ranks_and_tests_equal_scipys_and_a_failure_ranks_last(project):
    summary = pd.read_csv(project.folder / "results/summary.csv")
    summary = summary[summary["dataset"].isin(NAMES)]
    scores = summary.pivot(index="dataset", columns="model", values="accuracy").fillna(-1)
    assert scores.loc["Set0", "near"] == -1 and "seconds" not in summary
    assert summary["chosen"].notna().tolist() == (summary["model"] == "tuned").tolist()
    text = project.text("tables/archive.md")
    ranks = scores.rank(axis=1, ascending=False).mean()
    lines = [[cell.strip() for cell in line.split("|")[1:3]] for line in text.splitlines()]
    assert ["tuned", f"{ranks['tuned']:.2f}"] in lines
    assert f"{stats.friedmanchisquare(*scores.to_numpy().T).pvalue:.3f}" in text
    assert f"**{100 * scores.loc['Set1'].max():.1f}**" in text
    for shown in (text, project.printed, project.text("report.html")):
        assert "failed on Set0, and ranks last there" in shown


def test_the_csv_has_a_row_for_each_data_set_and_model(project):
    table = pd.read_csv(project.folder / "results/tables/archive.csv")
    assert table["dataset"].tolist() == np.repeat(NAMES, 3).tolist()
    assert table[["f1_macro", "seconds"]].notna().sum().tolist() == [17, 18]


def test_a_quantile_is_ranked_by_its_pinball_loss(project):
    assert "| q90       | 1.00 " in project.text("tables/upper.md")
    assert "Pinball loss" in project.text("tables/upper.md")
    assert "Wilcoxon" in project.text("tables/archive.tex")
    assert "Wilcoxon" not in project.text("tables/upper.tex")


def test_adding_a_data_set_refits_no_other(project):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in project.folder.glob("results/fits/*/*")}

    before = stamps()
    project.edit(
        "config.yaml", lambda c: c["scenarios"]["archive"]["sweep"]["dataset"].append("Later")
    )
    project.run("results/tables/archive.md")
    assert {path.parent.name for path, _ in stamps().items() - before.items()} == {"archive.Later"}
    assert "| Later " in project.text("tables/archive.md")
