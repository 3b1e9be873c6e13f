"""Regression, folds and sweeps, as docs/experiments.md has a reader run them."""

import re
import shutil

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from nonsmooth import RegularizedUniformClassifier
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.models.store import load_model
from tests.workflow.projects import Project


def stored(project, dataset, scenario):
    data = Dataset.load(project.folder / f"data/datasets/{dataset}.npz")
    return data, load_draws(project.folder / f"results/splits/{scenario}.npz")


def test_each_gets_one_table_one_figure_and_a_job_for_each_model(follow_up):
    for name in ("growing", "tails", "crossed", "tuned"):
        assert (follow_up.folder / f"results/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        svg = follow_up.text(f"figures/{name}.svg")
        assert "<svg" in svg and "mathdefault" not in svg
        assert f"\\label{{tab:{name}}}" in follow_up.text(f"tables/{name}.tex")
    assert len(list(follow_up.folder.glob("results/logs/fit/tails/*"))) == 2
    assert follow_up.text("report.html").count('alt="The test scores of') == 4
    assert (follow_up.folder / "results/figures/report/data_gauge.pdf").exists()
    assert not follow_up.pending()


def test_a_learning_curve_has_its_sizes_in_the_summary(follow_up):
    rows = follow_up.table().query("scenario.str.startswith('growing')")
    assert (rows["n_train"] == rows["random"]).all()
    assert rows.groupby(["scenario", "model"])["draw"].agg(list).tolist() == [[0, 1, 2]] * 6
    assert "conditional on these test rows" in follow_up.text("tables/growing.md")


def test_a_swept_setting_reaches_its_model_on_the_same_rows(follow_up):
    data, draws = stored(follow_up, "GunPoint", "tails")
    rows = follow_up.table().query("scenario.str.startswith('tails')")
    ours = rows.query("model == 'regularized_uniform'")
    assert (len(draws), len(ours), ours["train_loss"].nunique()) == (3, 6, 6)
    for row in ours.itertuples():
        train, test = draws[row.draw].train, draws[row.draw].test
        model = RegularizedUniformClassifier(tail_share=row.tail_share)
        model.fit(data.X[train], data.y[train])
        assert row.accuracy == pytest.approx(model.score(data.X[test], data.y[test]))
    folder = follow_up.folder / "results/models/tails"
    assert len(list(folder.glob("least_squares/*.json"))) == 3
    assert (
        load_model(folder / "regularized_uniform/point1_draw2_seed0.json").settings.tail_share == 1
    )


def test_two_swept_keys_reach_a_rival_and_the_split(follow_up):
    data, draws = stored(follow_up, "gauge", "tuned")
    rows = follow_up.table().query("scenario.str.startswith('tuned') and model == 'rival'")
    assert len(rows) == 22 * 3
    for row in rows.to_dict("records"):
        draw = draws[row["draw"] + 3 * (row["random"] == 20)]
        model = Ridge(row["rival.alpha"]).fit(data.X[draw.train], data.y[draw.train])
        errors = model.predict(data.X[draw.test]) - data.y[draw.test]
        assert row["max_error"] == pytest.approx(np.abs(errors).max())
    header = re.search(r"^\| Method.*", follow_up.text("tables/tuned.md"), re.MULTILINE)[0]
    cells = [cell.strip() for cell in header.split("|")[1:-1]]
    assert cells == ["Method", "rival.alpha", "random", "RMS error", "p (Holm)"]


def test_folds_compare_with_the_chosen_reference(follow_up):
    table = follow_up.table("tables/crossed.csv").set_index("model")
    assert table["p"].isna().to_dict() == {"uniform_min_norm": False, "rival": True}
    errors = table["max_error"]
    assert table["paired"].iloc[0] == pytest.approx(errors.iloc[0] - errors.iloc[1])
    assert "Nadeau and Bengio" in follow_up.text("tables/crossed.md")
    assert "Test errors" in follow_up.printed
    assert "\\caption{Gauges. gauge:" in follow_up.text("tables/crossed.tex")


def test_a_scenario_that_loses_its_sweep_loses_its_curve(follow_up, tmp_path):
    project = Project(shutil.copytree(follow_up.folder, tmp_path / "copy", symlinks=True))
    project.edit("config.yaml", lambda config: config["scenarios"]["tails"].pop("sweep"))
    project.run()
    assert not list(project.folder.glob("results/figures/tails.*"))
    assert (project.folder / "results/figures/growing.pdf").exists()
    assert not project.pending()
