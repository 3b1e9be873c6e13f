import numpy as np
import pytest

from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.settings import Settings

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


@pytest.mark.parametrize("kind", ["uniform", "manhattan"])
def test_a_hidden_layer_returns_multipliers_that_cancel(kind):
    x = np.linspace(-1, 1, 41)
    (solution,) = fit_regressor(
        x[:, None], np.abs(x), Settings(kind, hidden_units=2, weight_decay=0)
    ).solutions
    units = np.tanh(solution.network.preactivations(x[:, None]))
    assert solution.status == "converged"
    assert len(solution.support) > 2
    np.testing.assert_allclose(solution.multipliers @ units, 0, atol=1e-4)
