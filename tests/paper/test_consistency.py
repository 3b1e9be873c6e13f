import numpy as np
import pytest

from nonsmooth.paper import consistency
from nonsmooth.paper.consistency import accuracies, accuracy_p_value, matrix_p_value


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
