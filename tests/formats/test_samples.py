"""Files as each version of the formats stored them. Never write these samples again."""

from pathlib import Path

import numpy as np
import pytest

from nonsmooth.cli import main
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import Scores, score_fits
from nonsmooth.files import read_json
from nonsmooth.models.store import load_model
from nonsmooth.pipeline.config_files import read_yaml
from nonsmooth.pipeline.plan import Plan
from nonsmooth.report.summary import summary_csv
from nonsmooth.report.table import build_table

both_models = pytest.mark.parametrize("name", ["linear", "hidden"])


@pytest.fixture(autouse=True, params=["1"])
def version(request, monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name(request.param))


@both_models
def test_a_model_predicts_what_it_did(name, capsys):
    data, draw = Dataset.load("dataset.npz"), load_draws("split.npz")[0]
    model, fit = load_model(f"{name}.json"), load_fits(f"{name}.npz")[0]
    assert model.predict(data.X[draw.test]).tolist() == np.unique(data.y)[fit.predictions].tolist()
    errors = np.abs(
        [p.residuals(n) for n, p in model.problems(data.X[draw.train], data.y[draw.train])]
    )
    loss = errors.max() if name == "linear" else errors.sum()
    assert loss == pytest.approx(fit.record["train_loss"], abs=1e-8)
    assert main(["predict", f"{name}.json", "rows.csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(data.y)


@both_models
def test_stored_predictions_give_the_stored_scores(name):
    scores = score_fits(
        Dataset.load("dataset.npz").y, load_draws("split.npz"), load_fits(f"{name}.npz")
    )
    assert scores == Scores.of(read_json("scores.json")).fits[name]


def test_the_config_and_the_scores_give_the_stored_summary():
    scenario = Plan(read_yaml("config.yaml")).scenario("", "sample")
    summary = summary_csv([build_table(Scores.of(read_json("scores.json")), scenario)])
    # Later versions may add columns, after those that were stored.
    stored = Path("summary.csv").read_text().splitlines()
    for now, then in zip(summary.splitlines(), stored, strict=True):
        assert f"{now},".startswith(f"{then},")
