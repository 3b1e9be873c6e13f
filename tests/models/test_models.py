import json

import numpy as np
import pytest

from nonsmooth.errors import InputError
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model, save_model

X = np.random.default_rng(0).normal(size=(90, 4))
THREE = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-0.6, 0.4])]


@pytest.mark.parametrize("hidden_units", [0, 3])
def test_baseline_learns_whatever_the_scale(hidden_units):
    labels = X[:, 0] + X[:, 1] > 0
    scaled = np.column_stack([X * [1e6, 1e-6, 1, 1] + 5, np.ones(len(X))])
    model = fit_classifier(scaled, labels, Settings("mse", hidden_units=hidden_units))
    assert (model.predict(scaled) == labels).mean() > 0.9


def test_the_threshold_itself_is_the_second_class():
    coding = fit_classifier(X, X[:, 0] > 0, Settings()).coding
    outputs = np.array([[np.nextafter(1.5, 0)], [1.5]])
    assert coding.labels(coding.margins(outputs, (False,))).tolist() == [False, True]


def test_a_collapsed_output_takes_only_unclaimed_rows():
    model = fit_classifier(X, THREE, Settings(multiclass="one_vs_rest"))
    assert model.collapsed == (False, False, True)
    assert (model.predict(X) == THREE).all()


@pytest.mark.parametrize(
    "fit",
    [
        lambda: fit_classifier(X, THREE, Settings()),
        lambda: fit_classifier(X, THREE, Settings("regularized_uniform")),
        lambda: fit_classifier(X, X[:, 0] > 0, Settings("mse", hidden_units=2)),
        lambda: fit_regressor(X, X[:, :2] ** 2, Settings("manhattan")),
    ],
)
def test_a_saved_model_is_exact_to_the_last_bit(fit, tmp_path):
    model = fit()
    save_model(model, tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.outputs(X).tobytes() == model.outputs(X).tobytes()
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    save_model(loaded, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


def test_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "model.json"
    save_model(fit_classifier(X, THREE, Settings()), path)
    text = path.read_text()
    newer = json.dumps(json.loads(text) | {"version": 99})
    for content, message in (
        (text[:200], "not a whole"),
        ("[]", "not a whole"),
        (newer, "Upgrade"),
    ):
        path.write_text(content)
        with pytest.raises(InputError, match=f"model.json.*{message}"):
            load_model(path)


@pytest.mark.parametrize("kind", ["uniform", "manhattan"])
def test_a_hidden_layer_returns_multipliers_that_cancel(kind):
    x = np.linspace(-1, 1, 41)
    (solution,) = fit_regressor(x[:, None], np.abs(x), Settings(kind, hidden_units=2)).solutions
    units = np.tanh(solution.network.preactivations(x[:, None]))
    assert solution.status == "converged"
    assert len(solution.support) > 2
    np.testing.assert_allclose(solution.multipliers @ units, 0, atol=1e-4)
