import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog, lsq_linear

from nonsmooth import Activation, Network, UniformClassifier, check_optimality
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.optimality.multipliers import nearest_mixture

IDENTITY = ACTIVATIONS["identity"]
LOSSES = ["uniform", "manhattan"]
seeds = st.integers(0, 2**32 - 1)
losses = st.sampled_from(LOSSES)
smooth = st.sampled_from(["identity", "sigmoid", "tanh", "softplus"])


def random_network(rng, activation, units, features):
    inner = rng.normal(size=(max(units, 1), features)), rng.normal(size=max(units, 1))
    outer = (rng.normal(size=units), rng.normal()) if units else ()
    return Network(ACTIVATIONS[activation], *inner, *outer)


def linear(parameters, activation=IDENTITY):
    return Network(activation, parameters[None, :-1], parameters[-1:])


def loss_of(network, X, y, loss):
    errors = np.abs(network.predict(X) - y)
    return errors.max() if loss == "uniform" else errors.sum()


def optimum(X, y, loss):
    """From HiGHS, which shares no code with the check or the solvers."""
    A = np.column_stack([X, np.ones(len(X))])
    bounding = np.ones((len(X), 1)) if loss == "uniform" else np.eye(len(X))
    cost = np.append(np.zeros(A.shape[1]), np.ones(bounding.shape[1]))
    rows = np.block([[A, -bounding], [-A, -bounding]])
    return linprog(cost, rows, np.append(y, -y), bounds=(None, None)).x[: A.shape[1]]


def noisy_plane(seed, rows=40, features=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, X.sum(axis=1) + rng.normal(size=rows)


@given(seeds, smooth, st.integers(0, 4), st.integers(1, 3))
def test_gradients_match_finite_differences(seed, activation, units, features):
    rng = np.random.default_rng(seed)
    network, X = random_network(rng, activation, units, features), rng.normal(size=(6, features))
    differences = [
        network.with_parameters(network.parameters + step).predict(X)
        - network.with_parameters(network.parameters - step).predict(X)
        for step in 1e-6 * np.eye(len(network.parameters))
    ]
    assert_allclose(network.jacobian(X), np.transpose(differences) / 2e-6, atol=1e-7)


@settings(max_examples=60)
@given(seeds, losses, st.integers(1, 4), st.floats(1e-3, 1))
def test_optima_hold_with_valid_multipliers_and_fail_when_perturbed(seed, loss, features, size):
    X, y = noisy_plane(seed, features=features)
    best = optimum(X, y, loss)
    verdict = check_optimality(linear(best), X, y, loss=loss)
    assert verdict.proves == "global optimum"
    u = verdict.multipliers
    assert_allclose(u @ linear(best).jacobian(X), 0, atol=1e-8)
    assert (np.abs(u).sum() if loss == "uniform" else np.abs(u).max()) == pytest.approx(1)
    assert -u @ y == pytest.approx(verdict.loss)

    moved = linear(best + size * np.random.default_rng(seed + 1).normal(size=len(best)))
    assume(loss_of(moved, X, y, loss) > verdict.loss * (1 + 1e-5))
    perturbed = check_optimality(moved, X, y, loss=loss)
    assert perturbed.proves == "not optimal"
    assert verdict.loss - 1e-9 <= perturbed.improved_loss < perturbed.loss


@given(seeds, losses, smooth, st.integers(0, 3))
def test_short_and_full_steps_along_the_direction_descend(seed, loss, activation, units):
    rng = np.random.default_rng(seed)
    network = random_network(rng, activation, units, 2)
    X, y = rng.normal(size=(30, 2)), rng.uniform(0.1, 0.9, size=30)
    verdict = check_optimality(network, X, y, loss=loss)
    assert verdict.proves == "not optimal"
    for length in 1, 1e-4:
        stepped = network.with_parameters(network.parameters + length * verdict.direction)
        assert loss_of(stepped, X, y, loss) < verdict.loss


@settings(max_examples=40)
@given(seeds, losses, st.integers(-12, 12), st.integers(-12, 12), st.sampled_from([0, 1e3, 1e7]))
def test_units_and_origin_change_no_verdict(seed, loss, x_power, y_power, shift):
    X, y = noisy_plane(seed)
    best = optimum(X, y, loss)
    scales, y_scale = 10.0 ** np.array([x_power, 0, -x_power]), 10.0**y_power
    for parameters, expected in (best, "global optimum"), (best + 0.05, "not optimal"):
        weights = parameters[:-1]
        moved = y_scale * np.append(weights / scales, parameters[-1] - shift * weights.sum())
        verdict = check_optimality(linear(moved), (X + shift) * scales, y * y_scale, loss=loss)
        assert verdict.proves == expected


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lower_degree_optimum_fails_among_ill_conditioned_monomials(loss):
    x = np.linspace(0, 1, 201)
    y = np.abs(x - 0.3)

    def best_of_degree(degree):
        chebyshev = np.polynomial.chebyshev.chebvander(2 * x - 1, degree)[:, 1:]
        series = np.polynomial.Chebyshev(np.roll(optimum(chebyshev, y, loss), 1), domain=[0, 1])
        monomial = series.convert(kind=np.polynomial.Polynomial).coef
        return linear(np.roll(np.pad(monomial, (0, 12 - degree)), -1))

    X = x[:, None] ** np.arange(1, 13)
    assert check_optimality(best_of_degree(12), X, y, loss=loss).proves == "global optimum"
    assert check_optimality(best_of_degree(11), X, y, loss=loss).proves == "not optimal"


@pytest.mark.parametrize("loss", LOSSES)
def test_rcond_leaves_out_a_direction_of_rounding_noise(loss):
    X, y = noisy_plane(0)
    network = linear(np.insert(optimum(X, y, loss), 3, 0.0))
    X = np.column_stack([X, X.sum(axis=1).round(8)])
    assert check_optimality(network, X, y, loss=loss).proves == "not optimal"
    restricted = check_optimality(network, X, y, loss=loss, rcond=1e-7)
    assert restricted.proves == "restricted optimum"
    assert restricted.restricted_rank == 3
    assert "Restricted" in str(restricted)


@settings(max_examples=40)
@given(seeds, losses, st.floats(1e-7, 1e-3))
def test_tol_is_the_excess_of_loss_that_is_forgiven(seed, loss, size):
    X, y = noisy_plane(seed)
    best = optimum(X, y, loss)
    moved = linear(best + size * np.random.default_rng(seed + 1).normal(size=4))
    excess = loss_of(moved, X, y, loss) - loss_of(linear(best), X, y, loss)
    excess /= 1 if loss == "uniform" else len(y)
    assert check_optimality(moved, X, y, loss=loss, tol=1.5 * excess).holds
    assume(excess > 1e-5)
    assert not check_optimality(moved, X, y, loss=loss, tol=excess / 3).holds


def test_a_loss_within_tol_of_zero_is_optimal():
    X = np.arange(4.0)[:, None]
    network = linear(np.array([1.0, 7.6e-6]))
    assert (
        check_optimality(network, X, X[:, 0], loss="uniform", tol=1e-5).proves == "global optimum"
    )
    assert check_optimality(network, X, X[:, 0], loss="uniform").proves == "not optimal"


def test_a_huge_outlier_does_not_loosen_the_manhattan_check():
    X, y = noisy_plane(1)
    y[0] = 100
    best = optimum(X, y, "manhattan")
    y[0] = 1e12
    assert check_optimality(linear(best), X, y, loss="manhattan").holds
    assert not check_optimality(linear(best + 0.05), X, y, loss="manhattan").holds


def test_huge_cancelling_weights_earn_no_pass():
    x = np.linspace(0, 1, 11)
    network = linear(np.array([1e17, -1e17, 0.0]))
    assert not check_optimality(network, np.column_stack([x, x]), x, loss="uniform").holds


@pytest.mark.parametrize(("cut", "proves"), [(None, "global optimum"), (0.5, "not optimal")])
def test_many_tied_targets(cut, proves):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y = 1.0 * (rng.random(len(X)) < 0.3 if cut is None else X[:, 0] > cut)
    assert check_optimality(linear(np.zeros(5)), X, y, loss="manhattan").proves == proves


@given(seeds, st.integers(1, 12), st.integers(1, 6), st.floats(0.1, 5))
def test_the_nearest_point_of_a_zonotope_agrees_with_scipy(seed, count, width, distance):
    rng = np.random.default_rng(seed)
    centre, generators = distance * rng.normal(size=width), rng.normal(size=(count, width))
    ends = np.repeat(generators, 2, axis=0) * np.tile([1, -1], count)[:, None]
    weights = nearest_mixture(centre, ends, np.repeat(np.arange(count), 2))
    ours = weights[::2] - weights[1::2]
    theirs = lsq_linear(generators.T, -centre, (-1, 1), method="bvls").x
    assert np.abs(ours).max() <= 1
    assert np.linalg.norm(centre + ours @ generators) == pytest.approx(
        np.linalg.norm(centre + theirs @ generators), rel=1e-5, abs=1e-8
    )


def test_a_kink_matters_only_where_the_slope_is_used():
    X, network = np.zeros((3, 1)), linear(np.zeros(2), ACTIVATIONS["leaky_relu"])
    y = np.array([-1.0, -1.0, 1.0])
    assert check_optimality(network, X, y, loss="uniform").proves == "global optimum"
    assert check_optimality(network, X, y, loss="manhattan").proves == "not optimal"
    on_kink = check_optimality(network, X, np.array([-1.0, 0.0, 2.0]), loss="manhattan")
    assert (on_kink.proves, on_kink.holds) == ("Clarke stationary point", True)


def test_targets_out_of_range_force_a_loss():
    X, y = np.array([[0.0], [1.0]]), np.array([2.0, 0.5])
    saturated = linear(np.array([-50.0, 50.0]), ACTIVATIONS["sigmoid"])
    assert check_optimality(saturated, X, y, loss="uniform").proves == "global optimum"
    assert not check_optimality(
        Network(saturated.activation, saturated.weights, np.ones(1)), X, y, loss="uniform"
    ).holds


def test_a_falling_activation():
    x = np.linspace(0, 1, 101)
    falling = Activation("negative", np.negative)
    best = check_optimality(
        linear(np.array([-1, 1 / 8]), falling), x[:, None], x**2, loss="uniform"
    )
    assert_allclose(best.multipliers[[0, 50, 100]], [-1 / 4, 1 / 2, -1 / 4])
    shifted = check_optimality(
        linear(np.array([-1, 0.1]), falling), x[:, None], x**2, loss="uniform"
    )
    assert shifted.proves == "not optimal"


@pytest.mark.parametrize("loss", LOSSES)
def test_a_saturated_unit_does_not_block_the_descent(loss):
    x = np.linspace(-1, 1, 21)
    network = Network(ACTIVATIONS["tanh"], np.ones((2, 1)), np.array([0, 200.0]), np.ones(2), -1)
    verdict = check_optimality(network, x[:, None], np.tanh(2 * x) + 0.01 * x**2, loss=loss)
    assert verdict.saturated_units == (1,)
    assert verdict.improved_loss < 0.9 * verdict.loss


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ["identity", "relu", "softplus"])
def test_a_steep_trend_does_not_hide_a_worse_fit(loss, activation):
    x = np.arange(1000.0)
    y = 1e7 * x + np.tile([0.1, -0.1, -0.1, 0.1], 250)
    worse = check_optimality(([1e7], 4), x, y, loss=loss, activation=activation)
    assert worse.proves == "not optimal"
    assert check_optimality(([1e7], 0), x, y, loss=loss).proves == "global optimum"


@pytest.mark.parametrize("outliers", [1, 30])
def test_outliers_among_tied_targets_do_not_hide_a_worse_fit(outliers):
    x, y = np.linspace(-1, 1, 200), np.zeros(200)
    y[50 : 50 + outliers] = 1e12
    assert check_optimality(([50], 100), x, y, loss="manhattan").proves == "not optimal"
    assert check_optimality(([0], 0), x, y, loss="manhattan").proves == "global optimum"


def test_one_far_row_does_not_loosen_the_manhattan_check_for_the_others():
    x = np.append(np.arange(200.0), 1e9)
    y = 1e7 * x + 0.1 * (-1.0) ** x
    assert check_optimality(([1e7], 4), x, y, loss="manhattan").proves == "not optimal"


@pytest.mark.filterwarnings("ignore:.*constant")
def test_many_tied_extremes_never_reach_one_solve(monkeypatch):
    import scipy.optimize

    sizes, nnls = [], scipy.optimize.nnls
    monkeypatch.setattr(
        scipy.optimize, "nnls", lambda A, b, **more: sizes.append(A.shape[1]) or nnls(A, b, **more)
    )
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, (20_000, 1))
    labels = x[:, 0] + rng.normal(size=len(x)) > 1.5
    assert check_optimality(UniformClassifier().fit(x, labels), x, labels).holds
    assert 0 < sum(sizes) < 1000  # Its time is quadratic in the points that it is given.
