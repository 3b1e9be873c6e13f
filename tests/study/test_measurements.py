import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.study.design import Measurements
from nonsmooth.study.measurements import judge, ratio
from nonsmooth.study.sources import NOISE, SIMULATORS, quadratic_terms, real_inputs
from nonsmooth.study.trials import measurement_trials, run_trials

QUESTION = Measurements([], [], "", [], 40, [], [], inputs=3, noise=["normal"], sizes=[30])
TREE = "sklearn.tree.ExtraTreeRegressor"
SQUARES = {"squares": ModelSpec("least_squares")}


def trials(kind, name, data, question, specs, seed):
    return run_trials(measurement_trials(data, kind, name, question, seed), specs)


@pytest.mark.parametrize(
    ("noise", "variance", "bound"),
    [
        ("uniform", 1, 3**0.5),
        ("rounded", 1, 3**0.5),
        ("triangular", 1, 6**0.5),
        ("normal", 1, np.inf),
        ("outlying", 0.95 + 0.05 * 100, 10 * 3**0.5),
    ],
)
def test_noise_is_as_described(noise, variance, bound):
    rng = np.random.default_rng(0)
    truth = rng.normal(scale=20, size=200_000)
    errors = NOISE[noise](rng, truth) - truth
    assert errors.mean() == pytest.approx(0, abs=0.02)
    assert errors.var() == pytest.approx(variance, rel=0.03)
    assert np.abs(errors).max() <= bound


def test_least_squares_has_the_error_that_theory_gives():
    """On p normal inputs and n rows, the slopes' mean squared error is p / (n − p − 2)."""
    question = replace(QUESTION, resamples=300)
    scores = pd.DataFrame(trials("synthetic", "normal", None, question, SQUARES, seed=0))
    assert (scores["weight_error"] ** 2).mean() == pytest.approx(3 / 25, rel=0.15)
    # Against the readings, the error would exceed the noise's variance of 1.
    assert (scores["rmse"] ** 2).mean() == pytest.approx(3 / 25 * 31 / 30 + 1 / 30, rel=0.15)


def test_a_noise_does_not_depend_on_the_others():
    def errors(noises):
        question = replace(QUESTION, noise=noises, resamples=2)
        rows = trials("synthetic", "uniform", None, question, SQUARES, seed=0)
        return [row["rmse"] for row in rows if row["noise"] == "normal"]

    assert errors(["normal"]) == errors(["uniform", "normal"])


def test_two_seeds_share_no_seed_of_a_model():
    specs = {"tree": ModelSpec.from_config({"kind": "estimator", "import": TREE})}
    question = replace(QUESTION, resamples=4)
    first, second = (
        {row["seed"] for row in trials("synthetic", "uniform", None, question, specs, seed)}
        for seed in (0, 1)
    )
    assert len(first) == len(second) == len(first | second) / 2 == 4


def test_real_inputs_of_centred_series_are_independent():
    series = stats.zscore(np.random.default_rng(0).normal(size=(50, 24)), axis=1)
    series = Dataset(series, np.zeros(50), 50, {})
    assert np.linalg.cond(real_inputs(series, "made", 3)) < 5
    with pytest.raises(InputError, match="needs series of 26 values"):
        real_inputs(series, "made", 13)
    with pytest.raises(InputError, match=r"study\.measurements\.sizes: on made"):
        next(trials("real", "made", series, replace(QUESTION, sizes=[60]), SQUARES, seed=0))


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_quadratic_surface_is_near_each_simulator_but_not_on_it(name):
    X, y = SIMULATORS[name](np.random.default_rng(0), 500)
    terms = np.column_stack([np.ones(len(X)), quadratic_terms(X)])
    assert np.linalg.matrix_rank(terms) == (X.shape[1] + 1) * (X.shape[1] + 2) // 2
    assert 1e-4 < (y - terms @ np.linalg.lstsq(terms, y)[0]).std() / y.std() < 0.6


def made_scores(rng, factor, sizes=(20,)):
    levels = [["synthetic"], ["a", "b"], ["uniform"], sizes, range(30), ["ours", "theirs"]]
    names = ["kind", "source", "noise", "n_train", "draw", "model"]
    scores = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    factors = np.where(scores["model"] == "ours", factor, 1)
    return scores.assign(rmse=rng.lognormal(sigma=0.4, size=len(scores)) * factors)


def test_the_ratio_is_scipys_paired_test_of_logarithms():
    scores = made_scores(np.random.default_rng(0), 0.5)
    ours, theirs = np.log(scores["rmse"].to_numpy()).reshape(2, 30, 2).mean(axis=0).T
    expected = stats.ttest_rel(ours, theirs)
    found = ratio(scores, "rmse", "ours", "theirs")
    assert found.p_value == pytest.approx(expected.pvalue)
    assert np.log([found.low, found.high]) == pytest.approx(expected.confidence_interval())
    assert (found.verdict, ratio(scores, "rmse", "theirs", "ours").verdict) == ("better", "worse")


def test_equal_models_seldom_get_any_verdict():
    rng = np.random.default_rng(0)
    studies = [judge(made_scores(rng, 1, range(8)), "ours", "theirs") for _ in range(40)]
    # Without the correction, a third of them would.
    assert sum(any(r.verdict != "not shown" for r in each.values()) for each in studies) <= 5
