"""Tuning inside a draw, and scikit-learn's scorers, against scikit-learn on the same rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from nonsmooth import ManhattanRegressor, RegularizedUniformClassifier
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits, save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scorers import needs
from nonsmooth.experiment.scoring import score_model, values_of
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Sweep
from nonsmooth.experiment.training import run_task
from nonsmooth.experiment.tuning import inner_draws

RNG = np.random.default_rng(0)
ORIGIN = {"source": "", "fingerprint": "", "warnings": []}
X = RNG.normal(size=(72, 6))
SIGNAL = X[:, 0] - X[:, 1] + RNG.normal(size=72)
MEASURED = Dataset(X, SIGNAL, 72, ORIGIN, {"task": "regression"})
TWO = Dataset(X, 1 + (SIGNAL > 0), 72, ORIGIN)
THREE = Dataset(X, np.array(list("uvw"))[np.digitize(SIGNAL, [-0.8, 0.8])], 72, ORIGIN)


def imported(estimator, **keys):
    path = f"{estimator.__module__}.{estimator.__name__}"
    return ModelSpec.from_config({"kind": "estimator", "import": path, **keys})


def own(kind, **keys):
    return ModelSpec.from_config({"kind": kind, **keys})


def fits_of(data, draws, spec, *scores):
    classifier = data.task == "classification"
    responses = {each for name in scores for each in needs(name, classifier=classifier) or ()}
    fits = run_task(data, draws, spec, 0, score=next(iter(scores), None), responses=responses)
    return [fit for fit, _ in fits]


NEIGHBOURS = {"n_neighbors": [1, 5, 15], "p": [1, 2]}
TAILS, ALPHAS = {"tail_share": [0, 0.5, 1]}, {"alpha": [0.001, 0.1, 30]}


@pytest.mark.parametrize(
    ("data", "spec", "estimator", "ours", "theirs"),
    [
        (
            THREE,
            imported(KNeighborsClassifier, tune=NEIGHBOURS),
            KNeighborsClassifier(),
            "accuracy",
            "accuracy",
        ),
        (
            TWO,
            own("regularized_uniform", tune=TAILS),
            RegularizedUniformClassifier(),
            "roc_auc",
            "roc_auc",
        ),
        (
            THREE,
            own("regularized_uniform", tune=TAILS),
            RegularizedUniformClassifier(),
            "f1_macro",
            "f1_macro",
        ),
        (MEASURED, imported(Ridge, tune=ALPHAS), Ridge(), "r2", "r2"),
        (
            MEASURED,
            own("manhattan", tune=ALPHAS),
            ManhattanRegressor(),
            "mean_error",
            "neg_mean_absolute_error",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Under the uniform loss")
def test_choices_and_scores_equal_nested_cross_validation(data, spec, estimator, ours, theirs):
    draws = make_draws(data, "s", Split(folds=2))
    scores = score_model(data, draws, fits_of(data, draws, spec, ours), [ours])
    for draw, score in zip(draws, scores, strict=True):
        inner = inner_draws(data, draw, score["seed"])
        assert len(inner) == 5
        folds = [tuple(map(draw.train.searchsorted, (each.train, each.test))) for each in inner]
        search = GridSearchCV(estimator, spec.grid, scoring=theirs, cv=folds)
        search.fit(X[draw.train], data.y[draw.train])
        assert score["chosen"] == search.best_params_
        expected = search.score(X[draw.test], data.y[draw.test])
        assert values_of(ours, [score]) == pytest.approx(
            [-expected if "neg_" in theirs else expected]
        )


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (TWO, ["f1", "roc_auc", "average_precision", "neg_log_loss", "matthews_corrcoef"]),
        (THREE, ["f1_macro", "roc_auc_ovr", "top_k_accuracy", "recall_weighted"]),
    ],
)
def test_scorers_on_stored_fits_equal_scikit_learns(tmp_path, data, names):
    split = Split(folds=3)
    draws = make_draws(data, "s", split)
    save_fits(fits_of(data, draws, imported(LogisticRegression), *names), tmp_path / "fits.npz")
    stored = {"m": load_fits(tmp_path / "fits.npz")}
    scores = evaluate(data, draws, stored, split, Sweep(), score=names[0], scorers=names)
    rows = [(draw.train, draw.test) for draw in draws]
    for name in names:
        expected = cross_val_score(LogisticRegression(), X, data.y, cv=rows, scoring=name)
        assert values_of(name, scores.fits["m"]) == pytest.approx(expected)


def test_a_scorer_knows_its_task_and_what_it_needs():
    names = "f1_macro", "roc_auc", "neg_log_loss", "roc_auc_ovr", "rand_score", "r2"
    of_classes = [(), ("decision_function",), ("predict_proba",), ("predict_proba",), (), None]
    assert [needs(name, classifier=True) for name in names] == of_classes
    assert [needs(name, classifier=False) for name in names] == [None] * 5 + [()]


def test_a_score_that_cannot_be_had_is_refused():
    draws = make_draws(THREE, "s", Split(folds=2))
    ridge = ModelSpec.from_config(
        {"kind": "estimator", "import": "sklearn.linear_model.RidgeClassifier"}
    )
    with pytest.raises(InputError, match="gives no probabilities"):
        fits_of(THREE, draws, ridge, "neg_log_loss")
    with pytest.raises(InputError, match=r"cannot take the score f1: .*multiclass"):
        score_model(THREE, draws, fits_of(THREE, draws, ridge), ["f1"])


@pytest.mark.slow
def test_a_tuned_model_scores_chance_on_noise_with_subjects():
    spec, right = imported(KNeighborsClassifier, tune={"n_neighbors": [1, 3, 9]}), []
    for seed in range(20):
        rng, subjects = np.random.default_rng(seed), np.arange(60) // 2
        rows = rng.normal(size=(30, 4))[subjects] + rng.normal(0, 0.01, (60, 4))
        data = Dataset(rows, rng.permutation(30)[subjects] % 2, 60, ORIGIN, subjects=subjects)
        draws = make_draws(data, "s", Split(folds=2, seed=seed))
        right += values_of("accuracy", score_model(data, draws, fits_of(data, draws, spec)))
    assert np.mean(right) == pytest.approx(0.5, abs=0.06)


def test_test_rows_and_true_labels_reach_no_choice():
    spec = own("regularized_uniform", tune={"penalty": [1e-4, 1e-2, 1, 100]})
    data = replace(TWO, n_train=40)
    draws = make_draws(data, "s", Split(label_noise=0.2, repeats=3))
    spoiled = replace(data, values=np.vstack([X[:40], -X[40:]]), y=RNG.permutation(data.y))
    before, after = (
        [fit.record["chosen"] for fit in fits_of(each, draws, spec)] for each in (data, spoiled)
    )
    assert before == after


def test_inner_folds_heed_groups_and_order():
    grouped = replace(TWO, subjects=np.arange(72) // 4, n_train=60)
    for inner in inner_draws(grouped, make_draws(grouped, "s", Split())[0], 0):
        assert not set(inner.train // 4) & set(inner.test // 4) and inner.test.max() < 60
    ordered = replace(MEASURED, ordered=True, n_train=60)
    inner = inner_draws(ordered, make_draws(ordered, "s", Split())[0], 0)
    assert [(each.train.max() + 1, each.test.min()) for each in inner] == [
        (n, n) for n in range(10, 60, 10)
    ]


@pytest.mark.parametrize(("rare", "folds"), [(9, 5), (3, 3), (1, 0)])
def test_the_rarest_class_limits_the_folds(rare, folds):
    data = replace(TWO, n_train=60)
    draws = make_draws(data, "s", Split(first_per_class=[rare, 12]))
    [fit] = fits_of(data, draws, own("regularized_uniform", tune={"penalty": [1e3, 0.1]}))
    assert fit.record["tuning_folds"] == folds
    assert folds or fit.record["chosen"] == {"penalty": 1e3}


def test_one_value_to_tune_changes_nothing_and_one_that_fails_is_passed_over():
    draws = make_draws(THREE, "s", Split(folds=2))
    fixed, tuned = (
        [
            fit.predictions.tolist()
            for fit in fits_of(THREE, draws, imported(KNeighborsClassifier, **keys))
        ]
        for keys in ({"params": {"n_neighbors": 3}}, {"tune": {"n_neighbors": [500, 3]}})
    )
    assert fixed == tuned


def test_a_scorer_does_not_reward_ignoring_a_class_that_some_folds_lack():
    data, split = Dataset(X, (X[:, 0] > np.sort(X[:, 0])[-4]) * 1, 72, ORIGIN), Split(folds=10)
    draws = make_draws(data, "s", split)
    fits = {
        "constant": fits_of(data, draws, imported(KNeighborsClassifier, params={"n_neighbors": 30}))
    }
    fits["perfect"] = [
        replace(fit, encoded=data.y[draw.test])
        for fit, draw in zip(fits["constant"], draws, strict=True)
    ]
    [found] = evaluate(
        data, draws, fits, split, Sweep(), score="recall_macro", scorers=["f1"]
    ).comparisons
    assert [found[model].means["recall_macro"].mean for model in fits] == [0.5, 1]
    assert found["perfect"].means["f1"].mean == 1 and found["perfect"].difference.p_value is None


@pytest.mark.parametrize("score", ["max_error", "r2"])
def test_a_weighted_model_is_tuned_by_its_weighted_errors(score):
    """Half of the rows have the opposite slope, and hardly any weight."""
    sign = np.resize([1, -1], 72)
    data = replace(MEASURED, y=sign * X[:, 0], weights=np.where(sign > 0, 1, 1e-4))
    spec = imported(Ridge, weighted=True, tune={"alpha": [1e6, 0.01]})
    for fit in fits_of(data, make_draws(data, "s", Split(folds=2)), spec, score):
        assert fit.record["chosen"] == {"alpha": 0.01}
