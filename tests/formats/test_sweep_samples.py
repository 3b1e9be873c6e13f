"""A weighted regression's sweep, as format 2 stored it. Never write these samples again."""

from pathlib import Path

import pandas as pd
import pytest

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits
from nonsmooth.pipeline.steps.tables import load_scores, summary

SAMPLES = Path(__file__).with_name("2") / "swept"


def test_stored_predictions_give_the_stored_scores():
    data, (stored, scenario) = (
        Dataset.load(SAMPLES / "dataset.npz"),
        load_scores(SAMPLES / "scores.json"),
    )
    draws, fits = load_draws(SAMPLES / "split.npz"), {"robust": load_fits(SAMPLES / "fits.npz")}
    scores = evaluate(data, draws, fits, scenario.split, scenario.sweep, score=scenario.score)
    assert set(data.weights) == {1, 2, 3}
    for name in ("point", "n_train", "max_error", "rmse"):
        now, then = ([fit[name] for fit in each.fits["robust"]] for each in (scores, stored))
        assert now == pytest.approx(then)


def test_stored_scores_give_the_stored_summary(tmp_path):
    summary([SAMPLES / "scores.json"], tmp_path / "summary.csv", tmp_path / "overview.md", [], None)
    stored = pd.read_csv(SAMPLES / "summary.csv")
    assert pd.read_csv(tmp_path / "summary.csv")[stored.columns].equals(stored)
