import numpy as np
import pytest
from scipy.stats import binomtest

from nonsmooth.paper import consistency
from nonsmooth.paper.consistency import Comparison, accuracies, accuracy_p_value, matrix_p_value
from nonsmooth.report.scenario import PublishedResult


def matrices(first, second, sizes=(362, 638)):
    first, second = np.broadcast_arrays(first, second)
    cells = [first, sizes[0] - first, sizes[1] - second, second]
    return np.stack(cells, axis=-1).reshape(*first.shape, 2, 2).astype(float)


def one_cluster(rng, size):
    return matrices(rng.binomial(362, rng.beta(9, 9, size)), rng.binomial(638, 0.7, size))


def two_clusters(rng, size):
    share = rng.choice([0.1, 0.9], size) + rng.normal(scale=0.02, size=size)
    return matrices(rng.binomial(362, share), rng.binomial(638, 1 - share))


def mean_p_value(runs):
    means = consistency.resampled_means(runs[10:], 10)
    return accuracy_p_value(means, accuracies(runs[:10]).mean(), 2)


P_VALUES = {
    "matrix": (61, lambda runs: matrix_p_value(runs[1:], runs[0])),
    "accuracy": (201, lambda runs: accuracy_p_value(runs[1:], accuracies(runs[0]), 1)),
    "mean": (210, mean_p_value),
}


@pytest.mark.parametrize("cloud", [one_cluster, two_clusters])
@pytest.mark.parametrize("kind", P_VALUES)
def test_one_more_run_has_a_uniform_p_value(kind, cloud):
    rng, (size, p_value) = np.random.default_rng(0), P_VALUES[kind]
    p = np.array([p_value(cloud(rng, size)) for _ in range(400)])
    for level in (0.05, 0.25, 0.5, 0.75):
        three_deviations = 3 * np.sqrt(level * (1 - level) / len(p))
        assert np.mean(p <= level) == pytest.approx(level, abs=three_deviations + 0.01)


def test_a_matrix_between_two_clusters_is_rejected():
    runs = two_clusters(np.random.default_rng(0), 200)
    assert matrix_p_value(runs, runs.mean(axis=0)) == 1 / 201


def test_a_matrix_by_hand():
    # Sums of the five least distances: 15, 11, 9, 9, 11, 13 for the runs, and 20 for the matrix.
    assert matrix_p_value(matrices(np.arange(6), 0), matrices(5, 2)) == 1 / 7
    assert matrix_p_value(matrices(np.zeros(9), 0), matrices(0, 0)) == 1


def test_an_accuracy_ties_at_its_printed_precision():
    runs = matrices(np.arange(87, 96), 237, sizes=(133, 237))  # Up to 332 / 370 = 89.73%.
    assert accuracy_p_value(runs, 89.7, 1) == 2 * 2 / 10
    assert accuracy_p_value(runs, 89.8, 1) == 2 * 1 / 10
    assert accuracy_p_value(runs, 88.6, 1) == 1


@pytest.mark.parametrize(("count", "total"), [(0, 40), (3, 40), (10, 200), (200, 200)])
def test_the_interval_of_a_share_is_scipys(count, total):
    expected = binomtest(count, total).proportion_ci()
    assert consistency.share_interval(count, total) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("below", "consistent", "borderline"),
    [(0, False, False), (2, False, True), (8, True, True), (15, True, False)],
)
def test_an_accuracy_is_borderline_near_the_level_alone(below, consistent, borderline):
    runs = matrices(100 + np.arange(200), 400)  # 50.0% to 69.9%.
    found = Comparison(PublishedResult(round(49.9 + below / 10, 1)), runs)
    assert (found.consistent, found.borderline) == (consistent, borderline)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["accuracy", "mean", "matrix"])
def test_the_interval_of_a_p_value_covers_that_of_many_more_runs(kind):
    rng, mean_of = np.random.default_rng(0), 10 if kind == "mean" else 1
    many = one_cluster(rng, 1000 if kind == "matrix" else 20_000)
    if kind == "matrix":
        # The mean over fresh populations, since isolation depends on the number of runs.
        published = PublishedResult(0, matrices(260, 455).tolist())
        exact = np.mean([Comparison(published, runs).p for runs in np.split(many, 5)])
    else:
        cloud = accuracies(consistency.resampled_means(many, mean_of))
        published = PublishedResult(round(float(np.percentile(cloud, 3)), 2))
        exact = Comparison(published, many, mean_of).p
    ends = [Comparison(published, one_cluster(rng, 200), mean_of).p_interval for _ in range(20)]
    assert sum(low <= exact <= high for low, high in ends) >= (12 if kind == "matrix" else 17)
    assert np.median([high - low for low, high in ends]) < 0.15
