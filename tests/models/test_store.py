"""What a saved model holds."""

import json
from dataclasses import replace

import numpy as np
import pytest

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model, save_model

X = np.random.default_rng(0).normal(size=(90, 4))
THREE = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-0.6, 0.4])]


def deep_model():
    rng = np.random.default_rng(0)
    layers = [
        Layer(ACTIVATIONS[name], rng.normal(size=shape), rng.normal(size=shape[0]))
        for name, shape in (("relu", (5, 4)), ("tanh", (3, 5)), ("identity", (1, 3)))
    ]
    return Model(Settings(), (Solution(Network.of_layers(layers), 1.0),))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    "fit",
    [
        lambda: fit_classifier(X, THREE, Settings(tie_break="basic", max_iter=500)),
        lambda: fit_classifier(X, THREE, Settings(multiclass="one_vs_rest")),
        lambda: fit_classifier(X, np.sign(X[:, 0]), Settings("regularized_uniform", penalty=1)),
        lambda: fit_classifier(X, X[:, 0] > 0, Settings("least_squares")),
        lambda: fit_classifier(X, THREE.astype(object), Settings("mse", hidden_units=2)),
        lambda: fit_regressor(X, X[:, :2] ** 2, Settings("manhattan")),
        deep_model,
    ],
)
def test_a_saved_model_is_exact_to_the_last_bit(fit, path):
    model = replace(fit(), inputs={"names": ("é", "b"), "width": np.int64(2), "gap": np.nan})
    save_model(model, path)
    loaded, first = load_model(path), path.read_bytes()
    np.testing.assert_array_equal(loaded.outputs(X), model.outputs(X))
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())
    for name in ("settings", "collapsed", "loss", "lower_bound", "status"):
        assert getattr(loaded, name) == getattr(model, name)
    save_model(loaded, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("kind", ["uniform", "manhattan", "regularized_uniform"])
def test_a_saved_model_does_not_grow_with_the_rows(kind, path):
    rows = np.random.default_rng(0).normal(size=(5000, 2))
    save_model(fit_classifier(rows, rows[:, 0] > 0, Settings(kind)), path)
    assert path.stat().st_size < 1000


def test_the_file_may_be_laid_out_anew(path):
    model = fit_classifier(X, THREE, Settings())
    save_model(model, path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))
    assert load_model(path).predict(X).tolist() == model.predict(X).tolist()


def test_damaged_and_newer_files_are_refused(path):
    save_model(fit_classifier(X, THREE, Settings()), path)
    text = path.read_bytes()
    for content, message in (
        (text[:200], "not a whole"),
        (b"", "not a whole"),
        (b"[]", "not a whole"),
        (b'{"format": "\xff"}', "not a whole"),
        (b'{"a":' * 100_000, "not a whole"),
        (text.replace(b'"version":3', b'"version":99'), "Upgrade"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"model.json.*{message}"):
            load_model(path)
