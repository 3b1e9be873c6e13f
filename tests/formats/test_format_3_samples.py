"""What the pipeline stored in format 3 for the config beside it. Never write these again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_dataset, load_new_rows
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import score_model, values_of
from nonsmooth.models.store import load_model
from nonsmooth.pipeline.config_files import read_yaml
from nonsmooth.pipeline.plan import Plan
from nonsmooth.pipeline.steps.tables import load_table, summary


@pytest.fixture(autouse=True)
def among_the_samples(monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("3"))


def test_a_data_set_keeps_its_columns_as_read_and_its_subjects():
    stored = Dataset.load("wells.npz")
    read = load_dataset("wells", Plan(read_yaml("config.yaml")).dataset("wells"), {})
    for part in ("values", "X", "y", "weights", "groups"):
        np.testing.assert_array_equal(getattr(stored, part), getattr(read, part))
    assert stored.groups.tolist() == np.arange(5).repeat(2).tolist()
    assert stored.categories == {1: ["east", "north", "south"]}


@pytest.mark.parametrize(
    ("name", "split", "draw"), [("limited", "split", 3), ("signed", "kinds_split", 0)]
)
def test_a_model_predicts_from_the_file_what_it_did(name, split, draw):
    model, fit = load_model(f"{name}.json"), load_fits(f"{name}.npz")[draw]
    rows = load_new_rows("rows.csv", model.inputs, model.n_features, {})
    predicted = model.predict(rows.X[load_draws(f"{split}.npz")[draw].test]).ravel()
    assert predicted.tolist() == pytest.approx(fit.predictions.tolist())


def test_stored_decision_values_give_the_stored_scores():
    parts = Dataset.load("kinds.npz"), load_draws("kinds_split.npz"), load_fits("tuned.npz")
    now = score_model(*parts, ["top_k_accuracy"])
    then = load_table("many.json").methods["tuned"][0].fits
    for name in ("top_k_accuracy", "accuracy", "chosen"):
        assert values_of(name, now) == values_of(name, then) != []


def test_stored_scores_give_the_stored_summary(tmp_path):
    summary(["upper.json", "many.json"], tmp_path / "s.csv", tmp_path / "o.md", [], None)
    stored = pd.read_csv("summary.csv")
    assert pd.read_csv(tmp_path / "s.csv")[stored.columns].equals(stored)
