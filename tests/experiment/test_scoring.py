"""Scores that suit the model: rare classes, quantiles, weights and seeds."""

import numpy as np
import pytest
from sklearn import metrics

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.comparisons import mcnemar, over_seeds
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits, save_fits
from nonsmooth.experiment.model_specs import ModelSpec, Rival
from nonsmooth.experiment.scores import errors
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Sweep
from nonsmooth.experiment.training import run_task

RNG = np.random.default_rng(0)
ORIGIN = {"source": "", "fingerprint": "", "warnings": []}
X = RNG.uniform(size=(100, 2))
COSTS = X[:, 0] + RNG.exponential(size=100)


def scores_of(data, split, specs, score):
    draws = make_draws(data, "s", split)
    fits = {
        name: [fit for fit, _ in run_task(data, draws, spec, 0)] for name, spec in specs.items()
    }
    return evaluate(data, draws, fits, split, Sweep(), score=score)


def costs(y=COSTS, weights=None, n_train=100):
    return Dataset(X, y, n_train, ORIGIN, {"task": "regression"}, weights)


def test_a_constant_has_half_the_balanced_accuracy_however_rare_a_class_is():
    data = Dataset(X, np.where(np.arange(100) < 3, "yes", "no"), 100, ORIGIN)
    constant = {"m": ModelSpec("estimator", rival=Rival("sklearn.dummy.DummyClassifier"))}
    scores = scores_of(data, Split(folds=10), constant, "balanced_accuracy")
    found = scores.comparisons[0]["m"].means["balanced_accuracy"]
    assert (found.mean, found.low) == (0.5, None)


def test_errors_equal_scikit_learns():
    predicted, w = RNG.normal(size=100), RNG.uniform(0.1, 3, 100)
    found, pair = errors(COSTS, predicted, w, 0.9), (COSTS, predicted)
    assert found == pytest.approx(
        {
            "max_error": metrics.max_error(*pair),
            "mean_error": metrics.mean_absolute_error(*pair),
            "rmse": metrics.root_mean_squared_error(*pair),
            "weighted_max_error": metrics.max_error(w * COSTS, w * predicted),
            "weighted_mean_error": metrics.mean_absolute_error(*pair, sample_weight=w),
            "weighted_rmse": metrics.root_mean_squared_error(*pair, sample_weight=w),
            "pinball": metrics.mean_pinball_loss(*pair, sample_weight=w, alpha=0.9),
        }
    )


@pytest.mark.parametrize(
    "upper",
    [
        ModelSpec("manhattan", {"quantile": 0.9}),
        ModelSpec(
            "estimator",
            rival=Rival("sklearn.linear_model.QuantileRegressor", "{quantile: 0.9, alpha: 0}"),
        ),
    ],
)
def test_a_quantile_beats_the_median_by_its_own_pinball_loss(upper):
    specs = {"median": ModelSpec("manhattan"), "upper": upper}
    scores = scores_of(costs(), Split(folds=5), specs, "pinball")
    assert {fit["pinball_quantile"] for fits in scores.fits.values() for fit in fits} == {0.9}
    assert scores.comparisons[0]["upper"].difference.mean < -0.05


def test_fits_of_different_quantiles_are_not_compared():
    specs = {str(q): ModelSpec("manhattan", {"quantile": q}) for q in (0.1, 0.5, 0.9)}
    scores = scores_of(costs(), Split(folds=3), specs, "pinball")
    assert [fits[0]["pinball_quantile"] for fits in scores.fits.values()] == [0.1, 0.5, 0.9]
    assert not any(each.difference for each in scores.comparisons[0].values())


@pytest.mark.parametrize("folds", [4, 100])
def test_a_row_of_weight_zero_is_not_scored(folds):
    data = costs(np.append(999.0, COSTS[1:]), np.append(0.0, np.ones(99)))
    specs = {kind: ModelSpec(kind, weighted=True) for kind in ("uniform", "manhattan")}
    for fit in scores_of(data, Split(folds=folds), specs, "max_error").fits["uniform"]:
        assert all(fit[name] < 10 for name in fit if "error" in name)


def test_test_rows_without_weights_get_no_weighted_score():
    data = costs(weights=np.repeat([2.0, np.nan], 50), n_train=50)
    specs = {"m": ModelSpec("uniform", weighted=True)}
    assert "weighted_rmse" not in scores_of(data, Split(), specs, "rmse").fits["m"][0]
    with pytest.raises(InputError, match="needs test rows with a positive `weight`"):
        scores_of(data, Split(), specs, "weighted_rmse")


def test_a_model_is_not_called_better_than_one_that_many_seeds_make_better_still():
    def runs(*accuracies):
        return RNG.random((len(accuracies), 1000)) < np.array(accuracies)[:, None]

    ours, erratic, steady = runs(0.66), runs(*np.linspace(0.3, 0.75, 21)), runs(*[0.55] * 21)
    assert mcnemar(ours[0], erratic[10]).p_value < 0.001 and over_seeds(ours, erratic).p_value > 0.2
    assert over_seeds(ours, erratic).mean == pytest.approx(ours.mean() - erratic.mean())
    assert over_seeds(ours, steady).p_value < 0.001
    assert over_seeds(ours, steady[[0, 0]]) == mcnemar(ours[0], steady[0])


def test_a_table_compares_over_all_seeds():
    data = Dataset(X, (X[:, 0] + RNG.normal(0, 0.3, 100) > 0.5) * 1, 20, ORIGIN)
    specs = {"mse": ModelSpec("mse", seeds=5), "ours": ModelSpec("least_squares")}
    scores = scores_of(data, Split(), specs, "accuracy")
    theirs, [ours] = ([fit["accuracy"] for fit in fits] for fits in scores.fits.values())
    assert np.mean(theirs) != np.median(theirs)
    assert scores.comparisons[0]["ours"].difference.mean == pytest.approx(ours - np.mean(theirs))


def test_two_seeds_share_no_run():
    spec = ModelSpec("mse", seeds=200)
    assert list(spec.seeds_for(0, 0, 1)) == list(range(200))
    runs = [run for seed in (0, 1, 2, 2_000_000_000) for run in spec.seeds_for(seed, 0, 1)]
    assert len(set(runs)) == 800 and max(runs) < 2**32
    assert spec.seeds_for(1, 0, 9) != spec.seeds_for(0, 1, 9)


@pytest.mark.parametrize("labels", [[1, 2], ["ill", "well"]])
def test_stored_predictions_are_labels(tmp_path, labels):
    data = Dataset(X, np.array(labels)[(X[:, 0] > 0.5) * 1], 80, ORIGIN)
    [(fit, model)] = run_task(data, make_draws(data, "s", {}), ModelSpec("least_squares"), 0)
    save_fits([fit], tmp_path / "fits.npz")
    assert (
        load_fits(tmp_path / "fits.npz")[0].predictions.tolist() == model.predict(X[80:]).tolist()
    )
