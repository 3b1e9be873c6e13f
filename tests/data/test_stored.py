"""Data sets and models' inputs as each format stored them. Never write these samples again."""

from pathlib import Path

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_new_rows
from nonsmooth.models.store import load_model

SAMPLES = Path(__file__).parents[1] / "formats"


def test_format_1_is_of_classes_and_has_no_coding():
    data = Dataset.load(SAMPLES / "1/dataset.npz")
    rows = load_new_rows(SAMPLES / "1/rows.csv", data.inputs, 2, {})
    assert data.task == "classification" and sorted(rows.X.tolist()) == sorted(data.X.tolist())


def test_format_2_keeps_units_categories_and_marked_gaps():
    data = Dataset.load(SAMPLES / "2/coded.npz")
    model = load_model(SAMPLES / "2/coded.json")
    rows = load_new_rows(SAMPLES / "2/coded.csv", model.inputs, model.n_features, {})
    assert model.inputs == data.inputs and rows.X.tolist() == data.X.tolist()
    assert rows.X[1].tolist() == [2.5, 0, 0, 1, 0, 1]
    assert model.predict(rows.X).tolist() == data.y.tolist()


def test_format_2_gives_back_its_columns_as_read(tmp_path):
    with np.load(SAMPLES / "2/coded.npz") as stored:
        arrays = dict(stored)
    arrays["X"][5, 1:4] = 1 / 3  # A category that training lacked.
    np.savez(tmp_path / "coded.npz", **arrays)
    data = Dataset.load(tmp_path / "coded.npz")
    assert data.X.tolist() == arrays["X"].tolist()
    assert np.isnan(data.values[1, 2]) and data.categories[1][int(data.values[1, 1])] == "south"
