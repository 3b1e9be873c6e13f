from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nonsmooth import UniformRegressor
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.functions import FUNCTIONS
from nonsmooth.data.loading import load_dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits, save_fits
from nonsmooth.experiment.model_specs import ModelSpec, Rival
from nonsmooth.experiment.scoring import score_regressions
from nonsmooth.experiment.splits import Prune, Split, make_draws
from nonsmooth.experiment.sweeps import Axis, Sweep, spec_at
from nonsmooth.experiment.training import run_task

RNG = np.random.default_rng(0)
X = RNG.normal(size=(70, 3))
Y = X @ [1, -2, 0.5] + RNG.uniform(-1, 1, 70)
ORIGIN = {"source": "", "fingerprint": "", "warnings": []}
MEASURED = Dataset(X, Y, 50, ORIGIN, {"task": "regression"}, RNG.uniform(0.1, 3, 70))
CLASSES = Dataset(X, np.digitize(Y + RNG.normal(size=70), [-2, 0.5]), 50, ORIGIN)
RIDGE = Rival("sklearn.linear_model.Ridge", standardize=True)
ERRORS = {
    "max_error": "neg_max_error",
    "mean_error": "neg_mean_absolute_error",
    "rmse": "neg_root_mean_squared_error",
}


def fits_of(data, draws, spec):
    return [fit for fit, _ in run_task(data, draws, spec, 0)]


@pytest.mark.parametrize(
    ("data", "spec", "estimator", "weights"),
    [
        (MEASURED, ModelSpec("uniform"), UniformRegressor(), None),
        (MEASURED, ModelSpec("uniform", weighted=True), UniformRegressor(), "error_weight"),
        (
            MEASURED,
            ModelSpec("estimator", rival=RIDGE, weighted=True),
            make_pipeline(StandardScaler(), Ridge()),
            "ridge__sample_weight",
        ),
        (
            CLASSES,
            ModelSpec("estimator", rival=Rival("sklearn.linear_model.LogisticRegression")),
            LogisticRegression(),
            None,
        ),
    ],
)
def test_scores_equal_scikit_learns_on_the_same_rows(tmp_path, data, spec, estimator, weights):
    split = Split(folds=4, repeats=2)
    draws = make_draws(data, "s", split)
    save_fits(fits_of(data, draws, spec), tmp_path / "fits.npz")
    scoring = ERRORS if data is MEASURED else {n: n for n in ("accuracy", "balanced_accuracy")}
    stored = {"m": load_fits(tmp_path / "fits.npz")}
    scores = evaluate(data, draws, stored, split, Sweep(), score=next(iter(scoring)))
    rows, params = [(d.train, d.test) for d in draws], {weights: data.weights} if weights else {}
    expected = cross_validate(estimator, data.X, data.y, cv=rows, scoring=scoring, params=params)
    for name in scoring:
        theirs = np.abs(expected[f"test_{name}"])
        assert [fit[name] for fit in scores.fits["m"]] == pytest.approx(theirs)
        assert scores.comparisons[0]["m"].means[name].mean == pytest.approx(theirs.mean())


@settings(max_examples=30, derandomize=True)
@given(st.sampled_from([MEASURED, CLASSES]), st.integers(2, 9), st.booleans(), st.integers(0, 99))
def test_each_round_of_folds_tests_every_row_once(data, folds, pool, seed):
    draws = make_draws(data, "s", Split(folds=folds, repeats=2, pool=pool, seed=seed))
    rows = list(range(70 if pool else 50))
    for round_ in (draws[:folds], draws[folds:]):
        assert sorted(np.concatenate([draw.test for draw in round_])) == rows
        assert all(sorted([*draw.train, *draw.test]) == rows for draw in round_)
        assert np.ptp([len(draw.test) for draw in round_]) <= 1
        if data is CLASSES:
            counts = [np.bincount(data.y[draw.test], minlength=3) for draw in round_]
            assert np.ptp(counts, axis=0).max() <= 1
    assert draws[0].test.tolist() != draws[folds].test.tolist()


@pytest.mark.parametrize("spec", [ModelSpec("manhattan"), ModelSpec("estimator", rival=RIDGE)])
@pytest.mark.parametrize("split", [Split(folds=3, random=20, prune=Prune(count=2)), Split()])
def test_no_test_row_reaches_a_fit(spec, split):
    draw = make_draws(MEASURED, "s", split)[0]
    X, y = MEASURED.X.copy(), MEASURED.y.copy()
    y[draw.test] = 1e6
    X[draw.test[1:]] *= -1e6
    spoiled = replace(MEASURED, values=X, y=y)
    again = make_draws(spoiled, "s", split)[0]
    assert again.train.tolist() == draw.train.tolist()
    before, after = (fits_of(data, [draw], spec)[0] for data in (MEASURED, spoiled))
    assert after.predictions[0] == before.predictions[0]


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_targets_changes_nothing(unit):
    split, spec = Split(prune=Prune(count=4)), ModelSpec("uniform")
    found = []
    for data in (MEASURED, replace(MEASURED, y=Y * unit)):
        [fit] = fits_of(data, make_draws(data, "s", split), spec)
        assert (fit.record["verdict"], fit.record["zero_loss"]) == ("global optimum", False)
        found.append(fit.predictions)
    assert found[1] / unit == pytest.approx(found[0])


@pytest.mark.parametrize(
    ("data", "path", "message"),
    [
        (MEASURED, "sklearn.tree.DecisionTreeClassifier", "not a scikit-learn or sktime regressor"),
        (CLASSES, "sklearn.tree.DecisionTreeRegressor", "not a scikit-learn or sktime classifier"),
    ],
)
def test_a_rival_must_suit_the_task(data, path, message):
    with pytest.raises(InputError, match=message):
        fits_of(data, make_draws(data, "s", Split()), ModelSpec("estimator", rival=Rival(path)))


@pytest.mark.parametrize(
    ("data", "axis"),
    [(MEASURED, Axis("random", [5, 30])), (CLASSES, Axis("random_per_class", [[2] * 3, [6] * 3]))],
)
def test_a_larger_sample_of_a_sweep_holds_the_smaller(data, axis):
    small, large = (make_draws(data, "s", each) for each in Sweep([axis]).splits(Split(repeats=9)))
    assert all(set(a.train) < set(b.train) for a, b in zip(small, large, strict=True))
    assert len({tuple(draw.train) for draw in small}) == 9


def test_more_label_noise_keeps_the_wrong_labels_of_less():
    splits = Sweep([Axis("label_noise", [0, 0.1, 0.3])]).splits(Split(repeats=3))
    [clean], less, more = (make_draws(CLASSES, "s", each) for each in splits)
    for a, b in zip(less, more, strict=True):
        wrong = a.train_classes != clean.train_classes
        assert wrong.sum() == 5
        assert (a.train_classes[wrong] == b.train_classes[wrong]).all()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_tested_between_its_points(name):
    data = load_dataset(name, {"function": name}, {})
    assert (
        len(np.unique(data.X.round(9), axis=0))
        == len(data.X)
        == len(FUNCTIONS[name].fine_grid()[1])
    )
    assert data.y[: data.n_train].tolist() == FUNCTIONS[name].grid()[1].tolist()


def test_errors_inside_and_outside_the_training_range_are_apart():
    data = load_dataset("abs", {"function": "abs", "margin": 0.5}, {})
    draws = make_draws(data, "s", Split())
    [score] = score_regressions(data, draws, fits_of(data, draws, ModelSpec("uniform")))
    # The best line is the constant 1/2.
    assert score["max_error_inside"] == pytest.approx(0.5, abs=1e-3)
    assert score["max_error_outside"] == score["max_error"] == pytest.approx(1.0)


@pytest.mark.parametrize(("size", "tested"), [(49, True), (50, False)])
def test_repeats_of_a_sample_of_every_row_are_no_evidence(size, tested):
    split = Split(random=size, repeats=12)
    draws = make_draws(MEASURED, "s", split)
    fits = {kind: fits_of(MEASURED, draws, ModelSpec(kind)) for kind in ("uniform", "manhattan")}
    found = evaluate(MEASURED, draws, fits, split, Sweep(), score="rmse").comparisons[0]
    assert (found["manhattan"].difference.p_value is not None) == tested
    assert (found["manhattan"].means["rmse"].low is not None) == tested


@pytest.mark.parametrize("point", [{"quantile": 0.9}, {"alpha": 0.1}])
def test_a_swept_setting_of_the_manhattan_loss_leaves_a_uniform_model_alone(point):
    assert spec_at(ModelSpec("manhattan"), "m", point).options == point
    assert spec_at(ModelSpec("uniform"), "m", point).options == {}
