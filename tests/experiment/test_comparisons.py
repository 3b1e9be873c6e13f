"""The tests hold their level on models that are equally good, and agree with SciPy's."""

import numpy as np
import pytest
from scipy import stats

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.comparisons import ALPHA, estimate, mcnemar, paired
from nonsmooth.experiment.scoring import overlap
from nonsmooth.experiment.splits import Split, make_draws

TRIALS = 600
# The stated rate, and three standard errors of the simulation.
MOST = ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / TRIALS)


def test_independent_draws_take_the_paired_t_test():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 9))
    found, expected = paired(ours, theirs), stats.ttest_rel(ours, theirs)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_the_correction_widens_the_variance_by_the_share_of_test_rows():
    values = [0.1, 0.3, -0.1, 0.2, 0.25]
    t = np.mean(values) / np.sqrt((1 / 5 + 1 / 4) * np.var(values, ddof=1))
    assert estimate(values, overlap=1 / 4).p_value == pytest.approx(2 * stats.t.sf(t, 4))


@pytest.mark.parametrize(("gained", "lost"), [(1, 0), (3, 3), (2, 11), (40, 25), (50_400, 49_600)])
def test_mcnemar_is_the_binomial_test_of_the_disagreements(gained, lost):
    right = np.repeat([True, False, True, False], [gained, lost, 7, 5])
    other = np.repeat([False, True, True, False], [gained, lost, 7, 5])
    found = mcnemar(right, other)
    assert found.p_value == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert found.mean == pytest.approx(right.mean() - other.mean())


def test_rounding_and_a_few_equal_differences_are_no_evidence():
    scores = np.linspace(1, 2, 30)
    assert paired(scores * (1 + 1e-13), scores).p_value == 1
    assert paired([0.8, 0.9], [0.7, 0.8]).p_value == 0.5
    assert mcnemar(*np.ones((2, 9), dtype=bool)).p_value == 1


def p_values(split, task, rows=60):
    """Of two rules that each use one of two equally telling inputs, on fresh data each time."""
    rng, found = np.random.default_rng(0), []
    y = np.arange(rows) % 2
    draws = make_draws(Dataset(np.eye(rows), y, rows, {}, {"task": task}), "s", split)
    train, test = (np.array([getattr(draw, part) for draw in draws]) for part in ("train", "test"))
    for _ in range(TRIALS):
        scores = []
        for x in y + rng.normal(size=(2, rows)):
            mean_x, mean_y = (each[train].mean(axis=1, keepdims=True) for each in (x, y))
            if task == "classification":
                scores.append(((x[test] > mean_x) == y[test]).mean(axis=1))
            else:
                centred = x[train] - mean_x
                slope = (centred * y[train]).sum(axis=1) / (centred**2).sum(axis=1)
                errors = mean_y + slope[:, None] * (x[test] - mean_x) - y[test]
                scores.append(np.sqrt(np.mean(errors**2, axis=1)))
        found.append([paired(*scores, each).p_value for each in (overlap(split, draws), 0.0)])
    return np.array(found).T


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "split",
    [Split(folds=5), Split(folds=5, repeats=10), Split(pool=True, random=45, repeats=20)],
    ids=["folds", "repeated", "pool"],
)
def test_equal_models_are_seldom_told_apart_on_resampled_rows(split, task):
    corrected, uncorrected = p_values(split, task)
    assert np.mean(corrected < ALPHA) <= MOST
    if split.repeats > 1:
        assert np.mean(uncorrected < ALPHA) > 4 * ALPHA


def test_equal_models_are_seldom_told_apart_on_fixed_test_rows():
    rng = np.random.default_rng(0)
    ease = rng.uniform(0.4, 1, size=200)
    right = rng.uniform(size=(TRIALS, 2, 10, 200)) < ease
    by_rows = [mcnemar(*trial[:, 0]).p_value for trial in right]
    by_draws = [paired(*trial.mean(axis=2)).p_value for trial in right]
    for found in (by_rows, by_draws):
        assert 0.01 < np.mean(np.array(found) < ALPHA) <= MOST
