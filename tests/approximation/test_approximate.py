"""`approximate` against known answers, a dense search, and HiGHS."""

import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebvander
from scipy import special
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from benchmarks.approximation_problems import HELD_APART, TUNING, TYPES
from nonsmooth import approximate
from nonsmooth.errors import InputError, SolverError
from nonsmooth.solvers.table import Solver

pytestmark = pytest.mark.filterwarnings("error")

UNIT = (-1, 1)


def both_sides(gap):
    return [(-1, -gap), (gap, 1)]


def exp_of_negatives(x):
    return np.exp((x - 1) / (x + 1))


def dense(domain, count=20_001):
    shares = np.sin(np.linspace(0, np.pi / 2, count)) ** 2
    return np.concatenate([(a + (b - a) * shares).clip(a, b) for a, b in np.atleast_2d(domain)])


def errors_at(r, f, x, weight=None):
    if weight == "relative":
        x = x[f(x) != 0]
        return (r(x) - f(x)) / np.abs(f(x))
    return (r(x) - f(x)) * (weight(x) if weight else 1)


def assert_best(r, f, weight=None):
    """The bounds meet, and a dense search finds no more than the stated error."""
    x = dense(r.domain)
    rounding = 2e-14 * np.abs(errors_at(np.zeros_like, f, x, weight)).max()
    assert r.converged
    assert r.lower_bound <= r.error <= r.lower_bound * (1 + 2e-6) + rounding
    assert np.abs(errors_at(r, f, x, weight)).max() <= r.error * (1 + 1e-6) + rounding


@pytest.mark.parametrize(
    ("f", "domain", "degree", "error", "digits"),
    [
        (lambda x: x**10, UNIT, 9, 2.0**-9, 6),
        (lambda x: 1 / (x - 2), UNIT, 8, (2 - 3**0.5) ** 8 / 3, 6),
        (np.exp, UNIT, 0, np.sinh(1), 6),
        (np.exp, UNIT, 5, 4.52055e-5, 5),
        (np.sign, both_sides(0.01), (11, 10), 4.64862248e-4, 6),
        (exp_of_negatives, UNIT, (2, 2), 7.36e-3, 3),
        (exp_of_negatives, UNIT, (4, 4), 8.65e-5, 3),
        (exp_of_negatives, UNIT, (8, 8), 1.172e-8, 3),
        (np.abs, UNIT, (40, 40), 1.561329e-8, 6),
        (np.sqrt, (0, 1), (20, 20), 1.561329e-8, 6),
    ],
)
def test_known_answers(f, domain, degree, error, digits):
    r = approximate(f, domain, degree)
    assert (r.lower_bound, r.error) == pytest.approx((error, error), rel=10.0**-digits, abs=0)
    with np.errstate(divide="ignore"):
        assert_best(r, f)


@pytest.mark.parametrize("gap", [0.1, 1e-6])
@pytest.mark.parametrize("parity", [None, "odd"])
def test_the_sign_has_zolotarevs_error(gap, parity):
    # The error's modulus has the nome of the gap's, to the power of the degree.
    nome = np.exp(-np.pi * special.ellipkm1(gap**2) / special.ellipk(gap**2) * 11)
    nome = np.exp(np.pi**2 / np.log(nome) * 11**2)
    k = np.arange(1, 40)
    complement = np.prod(((1 - nome ** (2 * k - 1)) / (1 + nome ** (2 * k - 1))) ** 4)
    r = approximate(np.sign, both_sides(gap), (11, 10), parity=parity)
    assert r.error == pytest.approx((1 - complement) / (1 + complement), rel=1e-6)
    assert r.lower_bound <= (1 - complement) / (1 + complement)


@pytest.mark.parametrize("parity", [None, "odd"])
def test_a_pole_may_lie_in_a_gap(parity):
    exact = approximate(lambda x: 1 / x, both_sides(0.1), (1, 1), parity=parity)
    assert exact.converged and exact.lower_bound == 0 and exact.error < 1e-13
    # (a x² + b) / x, whose error is the same at the gap, at its square root and at 1.
    best = ((1 - 0.1**0.5) / (1 + 0.1**0.5)) ** 2
    r = approximate(np.sign, both_sides(0.1), (2, 1), parity=parity)
    assert r.lower_bound <= best and r.error == pytest.approx(best, rel=1e-6)
    assert r.denominator.roots() == pytest.approx([0], abs=1e-5)


def reachable(f, r, level, weight):
    """Whether HiGHS finds a function of `r`'s type within `level` on a grid, with any signs."""
    x = np.unique(np.r_[dense(r.domain, 150), r.points])
    x = x[f(x) != 0] if weight == "relative" else x
    w = 1 / np.abs(f(x)) if weight == "relative" else weight(x) if weight else np.ones(len(x))
    t = (2 * x - x[0] - x[-1]) / (x[-1] - x[0])
    interval = np.searchsorted([low for low, _ in r.domain], x, side="right") - 1
    for signs in itertools.product([1], *[[1, -1]] * (len(r.domain) - 1)):
        P, Q = (chebvander(t, k) * np.array(signs)[interval, None] for k in r.degree)
        error, q = np.c_[P, -f(x)[:, None] * Q] * w[:, None] / level, np.c_[0 * P, Q]
        rows = np.r_[error - q, -error - q]
        # The largest margin by which |error| < q, with bounded coefficients.
        cost = np.r_[np.zeros(rows.shape[1]), -1]
        result = linprog(cost, np.c_[rows, np.ones(len(rows))], 0 * rows[:, 0], bounds=(-1, 1))
        if result.x[-1] > 1e-7:
            return True
    return False


@pytest.mark.parametrize("weight", [None, "relative", lambda x: 2 + x])
@pytest.mark.parametrize(
    ("domain", "degree"),
    [
        (UNIT, 4),
        (UNIT, (2, 2)),
        ([(-1, -0.4), (0.1, 1)], (2, 1)),
        ([(-1, -0.6), (-0.4, 0.2), (0.5, 1)], (1, 2)),
    ],
)
def test_highs_reaches_the_error_but_not_less_than_the_bound(domain, degree, weight):
    def f(x):
        return np.arctan(4 * x - 1.2) * np.exp(x)

    r = approximate(f, domain, degree, weight=weight)
    assert_best(r, f, weight)
    assert reachable(f, r, 1.02 * r.error, weight)
    assert not reachable(f, r, 0.98 * r.lower_bound, weight)


@settings(max_examples=25)
@given(
    st.floats(0.5, 2.5),
    st.floats(0.05, 0.5),
    st.sampled_from(["whole", "gap", "lopsided", "negative"]),
    st.tuples(st.integers(1, 6), st.integers(0, 4)),
    st.sampled_from([None, "relative", np.cosh]),
    st.sampled_from([None, "even", "odd"]),
)
def test_every_mix_of_settings(rate, gap, shape, degree, weight, parity):
    domain = {
        "whole": [UNIT],
        "gap": both_sides(gap),
        "lopsided": [(-0.7, -gap), (gap / 2, 1)],
        "negative": [(-1, -gap)],
    }[shape]

    def f(x):
        assert np.any([(low <= x) & (x <= high) for low, high in domain], axis=0).all()
        return 1 / np.cosh(3 * rate * x) if parity == "even" else np.arctan(3 * rate * x)

    r = approximate(f, domain, degree, weight=weight, parity=parity)
    assert_best(r, f, weight)
    assert r.numerator.degree() <= degree[0] and r.denominator.degree() <= degree[1]
    if parity:
        x = dense(domain, 9)
        assert np.array_equal(r(-x), r(x) if parity == "even" else -r(x))
        free = approximate(f, domain, degree, weight=weight)
        assert free.lower_bound <= r.error + 1e-15
        if shape == "whole":  # The best is unique, so it has the symmetry anyway.
            assert r.error == pytest.approx(free.error, rel=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TUNING, *HELD_APART])
def test_the_benchmarks_functions_close_their_bounds(name):
    problem = (TUNING | HELD_APART)[name]
    for degree in TYPES:
        r = approximate(problem.f, problem.domain, degree, weight=problem.weight)
        assert_best(r, problem.f, problem.weight)


@pytest.mark.parametrize(
    ("f", "domain", "degree", "parity"),
    [
        (np.sin, UNIT, 7, None),
        (np.sin, (-4, 4), 13, "odd"),
        (np.log1p, (0, 0.4), 8, None),
        (np.log1p, (1e-12, 0.4), 8, None),
        (np.log, (0.5, 2), (3, 3), None),
        (np.cos, (0, np.pi / 2), 6, None),
        (np.cos, (-2, 2), 8, "even"),
        (lambda x: np.sin(x) ** 2, (-1, 4), 12, None),
        (np.tan, [(-1.5, 1.5), (1.7, 4)], (6, 6), None),
    ],
)
def test_a_relative_error_holds_through_zeros(f, domain, degree, parity):
    r = approximate(f, domain, degree, weight="relative", parity=parity)
    assert_best(r, f, "relative")
    zeros = np.array([0, 1, np.pi / 2, np.pi, -np.pi])
    x = np.r_[zeros, np.nextafter(zeros[1:], 0), zeros + 1e-13, 2e-12, 1e-100]
    x = x[np.any([(low <= x) & (x <= high) for low, high in r.domain], axis=0)]
    assert np.abs(errors_at(r, f, x, "relative")).max() <= r.error * (1 + 1e-5)
    assert not r(x[f(x) == 0]).any()


@pytest.mark.parametrize("f", [lambda x: np.exp(x) - 1, lambda x: (x - 0.5) ** 2 + 1e-34])
def test_a_zero_that_rounding_swamps_is_named(f):
    with pytest.warns(ConvergenceWarning, match="relative error is not measured there"):
        r = approximate(f, UNIT, 6, weight="relative")
    assert r.error < 6.1e-6
    assert "not measured" in " ".join(r.to_c().replace("*", "").split())


def test_a_rounded_term_that_stands_still_beside_a_zero_is_noise_too():
    with pytest.warns(ConvergenceWarning, match="not measured there"):
        r = approximate(lambda x: np.log(1.001 + x) + x, UNIT, (5, 5), weight="relative")
    assert r.error == pytest.approx(r.lower_bound, rel=1e-4)


def test_degenerate_types():
    zero = approximate(np.sin, UNIT, (0, 3))
    assert zero.converged and zero(0.5) == 0 and zero.error == pytest.approx(np.sin(1))
    lower, higher = (approximate(np.abs, UNIT, (k, k)) for k in (4, 5))
    assert higher.converged and higher.error == pytest.approx(lower.error, rel=1e-6)
    assert_best(approximate(np.cos, (-6, 6), (3, 6)), np.cos)


@pytest.mark.parametrize("f", [np.zeros_like, lambda x: x**3, np.exp])
@pytest.mark.parametrize("degree", [255, (30, 30)])
def test_a_degree_to_spare_ends_at_rounding(f, degree):
    r = approximate(f, UNIT, degree)
    assert_best(r, f)
    assert r.error < 2e-14


def test_a_high_degree_approaches_bernsteins_constant():
    r = approximate(np.abs, UNIT, 255)
    assert_best(r, np.abs)
    assert 254 * r.error == pytest.approx(0.2801694990, rel=2e-5)


@pytest.mark.parametrize(
    ("shift", "width", "size"), [(1e6, 1, 1), (0, 1e-40, 1e200), (0, 1e40, 1e-200)]
)
@pytest.mark.parametrize("degree", [6, (2, 3)])
def test_units_change_nothing(shift, width, size, degree):
    domain = (shift - width, shift + width)
    r = approximate(lambda x: size * np.exp((x - shift) / width), domain, degree)
    assert r.converged
    assert r.error / size == pytest.approx(approximate(np.exp, UNIT, degree).error, rel=2e-6)


def test_other_ways_to_say_the_same_change_nothing():
    def overwrites(x):
        return np.exp(x, out=x)

    plain = approximate(np.exp, UNIT, 5)
    for same in [
        approximate(np.exp, [(0, 1), (-1, 0), (-0.5, 0.5)], (5, 0)),
        approximate(np.exp, np.array(UNIT), np.int64(5), weight=lambda x: 1),
        approximate(math.exp, UNIT, 5),
        approximate(overwrites, UNIT, 5),
    ]:
        assert same.domain == [UNIT] and same.error == pytest.approx(plain.error, rel=1e-9)


@pytest.mark.parametrize(
    ("scalar", "vectorised"), [(math.erf, special.erf), (lambda x: x if x > 0 else -x, np.abs)]
)
def test_functions_of_single_numbers(scalar, vectorised):
    assert_best(approximate(scalar, (-1, 2), (3, 3)), vectorised)


def test_a_weight_may_vanish():
    def weight(x):
        return np.maximum(x, 0)

    assert_best(approximate(np.exp, UNIT, (2, 2), weight=weight), np.exp, weight)


def test_tol_sets_the_gap():
    r = approximate(np.sign, both_sides(0.01), (11, 10), tol=1e-10)
    assert r.converged and r.error == pytest.approx(4.64862248e-4, rel=2e-9)
    assert r.error - r.lower_bound < 1e-13


def test_a_spike_that_the_first_grid_misses_is_met():
    def f(x):
        return np.exp(x) + np.exp(-(((x - 0.3123) / 2e-4) ** 2))

    r = approximate(f, UNIT, 8)
    assert r.converged and r.error == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("f", "degree", "place", "half"),
    [
        (np.sign, 5, "0,", 1),
        (lambda x: np.sign(x - 0.3), (4, 4), "0.3,", 1),
        (lambda x: np.exp(x) + 1e-3 * (x > 0.3), 12, "0.3,", 5e-4),
    ],
)
def test_a_jump_gets_the_best_so_far_and_a_warning(f, degree, place, half):
    with pytest.warns(ConvergenceWarning, match=f"f jumps at x = {place}") as caught:
        r = approximate(f, UNIT, degree)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert r.lower_bound <= r.error == pytest.approx(half, rel=0.01)


@pytest.mark.parametrize("f", [lambda x: np.abs(x) ** 0.1, lambda x: np.tanh(1e7 * x)])
def test_a_steep_function_is_no_jump(f):
    assert approximate(f, UNIT, 3).converged


@pytest.mark.parametrize(
    ("f", "domain", "degree", "weight"),
    [
        (lambda x: 1 / x, (1e-300, 1), 3, None),
        (np.log, (1e-100, 1), (4, 4), None),
        (np.log, (0.5, 1e30), (3, 3), "relative"),
        (lambda x: np.exp(40 * (x - 1.7e9)), (1.7e9, 1.7e9 + 0.2), 9, None),
        (lambda x: np.exp(-((1000 * (x - 1.7e9 - 0.5)) ** 2)), (1.7e9, 1.7e9 + 1), 2, None),
    ],
)
def test_a_vast_or_distant_domain_makes_no_jump_or_pole(f, domain, degree, weight):
    assert_best(approximate(f, domain, degree, weight=weight), f, weight)


def test_a_vast_domain_is_searched_near_zero_too():
    r = approximate(lambda x: x * np.exp(-x), (0, 1e20), 3)
    assert r.converged and r.error == pytest.approx(0.5 / np.e)


@pytest.mark.parametrize(("place", "domain"), [(1, (0, 1e20)), (1e9 + 1, (1e9, 1e9 + 3))])
def test_a_jump_in_a_vast_or_distant_domain_is_placed(place, domain):
    with pytest.warns(ConvergenceWarning, match=f"f jumps at x = {place:.0f},"):
        approximate(lambda x: x > place, domain, 2)


@pytest.mark.parametrize("zeros", [(0.3, 0.30001), (0.3, 0.3000001, 0.30001)])
def test_zeros_closer_than_the_grid_are_all_found(zeros):
    def f(x):
        return np.exp(x) * np.prod([x - zero for zero in zeros], axis=0)

    r = approximate(f, UNIT, 4 + len(zeros), weight="relative")
    assert r.error == pytest.approx(approximate(np.exp, UNIT, 4, weight="relative").error)
    assert r.converged and not r(zeros).any()


def test_a_failing_solver_leaves_the_bounds_apart_and_true(monkeypatch):
    best = approximate(np.cos, (-6, 6), (3, 6))

    def fail(*arguments, **settings):
        raise SolverError("Broken.")

    monkeypatch.setattr(Solver, "__call__", fail)
    with pytest.warns(ConvergenceWarning, match="The bounds did not meet"):
        r = approximate(np.cos, (-6, 6), (3, 6))
    assert not r.converged and "not converged" in repr(r)
    assert r.lower_bound <= best.error < r.error


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"f": lambda x: 1 / x}, r"not finite on the domain: it is inf at x = 0\.0"),
        ({"f": np.sqrt}, r"it is nan at x = -1\.0"),
        ({"f": math.log}, r"f fails at x = -1\.0"),
        ({"f": np.tan, "domain": (0, 2)}, r"pole at x = 1\.570796"),
        ({"f": lambda x: 1 / (x - 0.3)}, "not finite on the domain"),
        ({"f": lambda x: 1j * x}, "one real number"),
        ({"f": lambda x: [x, x]}, "one real number"),
        ({"f": np.ma.sqrt}, r"it is nan at x = -1\.0"),
        ({"f": lambda x: 10**400}, "one real number"),
        ({"f": lambda x: x[:, None]}, r"With an array it gave the shape \(\d+, 1\)"),
        ({"f": lambda x, y: x}, "must take an array or a number"),
        ({"f": lambda x: 1e200 * x, "weight": lambda x: 1e200}, "too large for doubles"),
        ({"f": lambda x: 1e160 * x, "domain": (-1e90, 1e90), "parity": "odd"}, "too large"),
        ({"parity": np.ones(2)}, "Give 'even'"),
        ({"f": "exp(x)"}, "Give a function"),
        ({"domain": (1, -1)}, r"\(1\.0, -1\.0\) is reversed"),
        ({"domain": (1, 1)}, "too narrow"),
        ({"domain": (0, np.inf)}, "finite ends"),
        ({"domain": (0, np.nan)}, "finite ends"),
        ({"domain": (0, 1, 2)}, r"Give \(low, high\)"),
        ({"domain": []}, r"Give \(low, high\)"),
        ({"domain": [(k, k + 0.5) for k in range(101)]}, "at most 100"),
        ({"domain": [(k, k + 0.5) for k in range(7)], "degree": (2, 2)}, "rational is 6"),
        ({"degree": 1001}, "limit is 1000"),
        ({"degree": (3, 101)}, "100 for each part"),
        *[({"degree": bad}, "whole number") for bad in (-1, 2.5, True, "3", None, (1, 2, 3))],
        ({"weight": "absolute"}, "Give 'relative'"),
        ({"weight": np.ones(3)}, "Give 'relative'"),
        ({"weight": lambda x: x}, "nowhere negative"),
        ({"weight": lambda x: 1 / x**2}, "weight is not finite"),
        ({"parity": "both"}, "Give 'even'"),
        ({"parity": "even"}, "f is not even"),
        ({"f": np.cos, "parity": "even", "weight": np.exp}, "weight is not even"),
        ({"f": np.sin, "parity": "odd", "degree": 0}, "degree 1 or more"),
        ({"f": np.sin, "domain": (-4, 4), "weight": "relative", "degree": 2}, "degree 3 or more"),
        ({"f": np.sqrt, "domain": (0, 1), "weight": "relative"}, r"order 0\.5 at x = 0"),
        ({"f": np.abs, "weight": "relative"}, "kink at its zero"),
        ({"f": lambda x: np.maximum(x, 0), "weight": "relative"}, "use an absolute error"),
        ({"tol": 0}, "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_clear_error(changes, message):
    with pytest.raises(InputError, match=message):
        approximate(**{"f": np.exp, "domain": UNIT, "degree": 3} | changes)


def test_calls_keep_the_shape():
    r = approximate(np.exp, UNIT, (3, 3))
    assert isinstance(r(0), float) and r([]).shape == (0,)
    x = np.linspace(-1, 1, 60_000).reshape(3, -1)
    assert np.abs(r(x) - np.exp(x)).max() <= r.error * (1 + 1e-6)


def test_a_result_can_be_pickled_if_its_function_can():
    r = approximate(np.sin, UNIT, (3, 2), weight=np.cosh, parity="odd")
    copy = pickle.loads(pickle.dumps(r))
    assert (copy(0.3), repr(copy), copy.to_c()) == (r(0.3), repr(r), r.to_c())


def test_the_summary_calls_only_the_lower_bound_proven():
    assert repr(approximate(np.sign, both_sides(0.1), (2, 1), parity="odd")) == (
        "Odd rational of type (2, 1) on [-1, -0.1] ∪ [0.1, 1], converged\n"
        "  largest absolute error found: 2.698739e-01\n"
        "  proven lower bound: 2.698739e-01"
    )


def test_the_error_alternates_at_the_points():
    r = approximate(np.exp, UNIT, (3, 2))
    errors = errors_at(r, np.exp, r.points)
    assert errors * np.sign(errors[0]) == pytest.approx(r.error * (-1.0) ** np.arange(7), rel=1e-6)


@pytest.mark.parametrize(
    ("f", "domain", "degree", "options", "kind"),
    [
        (np.exp, (0, 2), 5, {}, Polynomial),
        (np.sin, UNIT, 7, {"parity": "odd", "weight": "relative"}, Polynomial),
        (np.abs, UNIT, (12, 12), {}, Polynomial),
        (np.abs, (-1, 2), 80, {}, Chebyshev),
        (np.sin, (1e6, 1e6 + 1), 4, {}, Polynomial),
        (np.sign, both_sides(0.1), (4, 3), {"parity": "odd"}, Polynomial),
    ],
)
def test_numpy_polynomials_keep_the_error(f, domain, degree, options, kind):
    r = approximate(f, domain, degree, **options)
    p, q = r.numerator, r.denominator
    assert type(p) is type(q) is kind and np.abs(q.coef).max() == 1
    errors = errors_at(lambda x: p(x) / q(x), f, dense(domain), options.get("weight"))
    assert np.abs(errors).max() == pytest.approx(r.error, rel=0.01)


def test_coefficients_that_lose_the_error_say_so():
    r = approximate(lambda x: np.abs(x - 0.3), UNIT, (16, 16))
    with pytest.warns(RuntimeWarning, match="these coefficients have an error of"):
        assert r.numerator.degree() == 16


def test_the_plot_marks_the_alternation_and_skips_the_gap():
    r = approximate(np.sign, [(-1, -0.1), (0.2, 1)], 6)
    display = r.plot(Figure().subplots(), c="red")
    marks = np.asarray(display.support_.get_offsets())
    assert marks[:, 0] == pytest.approx(r.points) and len(marks) >= 8
    assert np.abs(marks[:, 1]) == pytest.approx(r.error, rel=1e-5)
    assert display.band_.get_height() == pytest.approx(2 * r.error)
    assert np.isnan(display.line_.get_ydata()).sum() == 1
    assert (display.line_.get_color(), display.line_.get_linestyle()) == ("red", "-")


@pytest.mark.slow
def test_it_imports_neither_scikit_learn_nor_matplotlib():
    script = (
        "import math, sys, nonsmooth; nonsmooth.approximate(math.exp, (0, 1), 3).to_c();"
        "assert not {'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
