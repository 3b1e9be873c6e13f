"""The class targets and the Leaky ReLU's slope."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from nonsmooth import ManhattanClassifier, UniformClassifier, UniformRegressor, check_optimality
from nonsmooth.cli import main
from nonsmooth.errors import InputError
from nonsmooth.estimators import CollapseWarning
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.sweeps import spec_at
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.settings import checked_settings
from nonsmooth.models.store import load_model

X = np.random.default_rng(0).normal(size=(30, 3))
SEPARABLE = X[:, 0] + X[:, 1] > 0
OVERLAPPING = np.arange(30) % 2
TARGETS = [(-1, 1), (0, 1e-4), (-5e5, 5e5), (1000, 1001), (-3, -2)]


def is_feasible(targets, level, slope):
    low, high = (np.where(t > 0, t, t / slope) for t in (targets - level, targets + level))
    design = np.c_[X, np.ones(len(X))]
    return linprog(
        np.zeros(4), np.r_[design, -design], np.r_[high, -low], bounds=(None, None)
    ).success


@pytest.mark.parametrize("slope", [0.01, 0.1, 0.5])
def test_the_loss_is_the_least_level_that_linprog_finds_feasible(slope):
    model = UniformClassifier(targets=(-1, 1), slope=slope).fit(X, SEPARABLE)
    targets = np.where(SEPARABLE, 1.0, -1.0)
    assert is_feasible(targets, model.loss_ + 1e-4, slope)
    assert not is_feasible(targets, model.loss_ - 1e-4, slope)
    verdict = check_optimality(model, X, SEPARABLE)
    assert verdict.holds and verdict.loss == pytest.approx(model.loss_)


@pytest.mark.parametrize("estimator", [UniformClassifier, ManhattanClassifier])
@pytest.mark.parametrize("targets", TARGETS)
def test_without_an_activation_the_targets_only_change_the_unit(estimator, targets):
    labels = np.digitize(X[:, 0], [-0.5, 0.5])
    usual = estimator("identity").fit(X, labels)
    model = estimator("identity", targets=targets).fit(X, labels)
    assert model.loss_ / np.ptp(targets) == pytest.approx(usual.loss_, rel=1e-4)
    assert model.predict(X).tolist() == usual.predict(X).tolist()
    assert not model.collapsed_ and check_optimality(model, X, labels).holds


@pytest.mark.parametrize("targets", TARGETS)
def test_a_collapse_is_seen_whatever_the_targets(targets):
    with pytest.warns(CollapseWarning):
        UniformClassifier(targets=targets).fit(X, OVERLAPPING)


@pytest.mark.parametrize("targets", TARGETS)
def test_a_configs_tolerance_follows_the_gap(targets):
    settings = ModelSpec("uniform", {"targets": list(targets)}).settings()
    model = fit_classifier(X, SEPARABLE, settings)
    assert model.status == "converged" and model.collapsed == (False,)
    assert model.loss - model.lower_bound <= 1e-5 * np.ptp(targets)


def test_stating_the_defaults_changes_nothing():
    stated = UniformClassifier(targets=(1, 2), slope=0.01).fit(X, SEPARABLE)
    assert stated.coef_.tobytes() == UniformClassifier().fit(X, SEPARABLE).coef_.tobytes()


@pytest.mark.parametrize("more", [{}, {"hidden_units": 2, "n_starts": 1, "max_iter": 5}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_both_survive_saving_and_pickling(more, tmp_path):
    model = UniformClassifier("leaky_relu", targets=(-1, 3), slope=0.2, **more).fit(X, SEPARABLE)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.settings.class_targets == (-1, 3)
    assert loaded.solutions[0].network.activation.slope == 0.2
    assert loaded.margins(X)[:, 0].tolist() == model.decision_function(X).tolist()


@pytest.mark.slow
def test_pytorch_gets_the_slope():
    torch = pytest.importorskip("torch")
    model = UniformRegressor("leaky_relu", slope=0.3).fit(X, X[:, 0])
    outputs = model.networks_[0].to_torch()(torch.tensor(X)).detach().numpy()
    np.testing.assert_allclose(outputs[:, 0], model.predict(X))


@pytest.mark.parametrize(
    ("given", "classifier", "message"),
    [
        ({"targets": [-1, 1]}, False, "no effect on a regression"),
        ({"kind": "regularized_uniform", "targets": [-1, 1]}, True, "no effect on the regul"),
        ({"kind": "mse", "targets": [1, 2]}, True, "a tanh output cannot reach"),
        ({"targets": [0, float("nan")]}, True, "targets is"),
        ({"targets": [0, 1, 2]}, True, "targets is"),
        ({"slope": 0}, True, "slope is 0"),
    ],
)
def test_refusals(given, classifier, message):
    with pytest.raises(InputError, match=message):
        checked_settings(given, classifier=classifier)


@pytest.mark.parametrize(
    "given",
    [
        {"activation": "relu", "targets": [0, 1]},
        {"activation": "sigmoid", "hidden_units": 2, "targets": [-5, 5]},
        {"kind": "mse", "targets": [0, 1]},
    ],
)
def test_only_the_output_must_reach_the_targets(given):
    assert list(checked_settings(given, classifier=True).class_targets) == given["targets"]


def test_a_sweep_gives_the_slope_only_to_models_with_a_leaky_relu():
    assert spec_at(ModelSpec("uniform"), "m", {"slope": 0.1}).options == {"slope": 0.1}
    assert spec_at(ModelSpec("mse"), "m", {"slope": 0.1}).options == {}


def test_an_option_may_start_with_a_minus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("x,label\n0.5,a\n1.5,a\n4.5,b\n5.5,b\n")
    assert main(["fit", "t.csv", "--targets", "-1,1", "--out", "m.json"]) == 0
    assert load_model("m.json").settings.class_targets == (-1, 1)
