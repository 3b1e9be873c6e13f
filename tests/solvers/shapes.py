"""Seeded problems of the shapes that people bring. Random dense matrices hide what these show."""

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebvander
from scipy.interpolate import BSpline

from benchmarks.grid_problems import FUNCTIONS, GRIDS, SURFACES, LowPass, polynomial, surface


def grid(rng):
    function, spacing = rng.choice(list(FUNCTIONS)), rng.choice(list(GRIDS))
    return polynomial(function, rng.integers(2, 30), spacing, rng.integers(300, 2000))


def grid_2d(rng):
    return surface(rng.choice(list(SURFACES)), rng.integers(1, 7), rng.integers(12, 40))


def low_pass(rng):
    return LowPass(2 * rng.integers(10, 35) + 1, rng.integers(8, 48))()


def splines(rng):
    x, degree = np.linspace(-1, 1, rng.integers(300, 1500)), rng.integers(1, 4)
    knots = np.pad(np.linspace(-1, 1, rng.integers(3, 30)), degree, mode="edge")
    X = BSpline.design_matrix(x, knots, degree).toarray()
    return X, FUNCTIONS[rng.choice(list(FUNCTIONS))](x)


def one_hot(rng):
    n_rows = rng.integers(100, 700)
    sizes = rng.integers(2, 40, rng.integers(1, 4))
    factors = [rng.integers(size, size=n_rows) for size in sizes]
    X = np.hstack([np.eye(size)[factor] for size, factor in zip(sizes, factors, strict=True)])
    return X, 1.0 * sum(factors) + rng.integers(5, size=n_rows)


def tied_columns(rng):
    X = rng.integers(3, size=(rng.integers(20, 400), rng.integers(1, 12))).astype(float)
    y = np.round(X @ rng.normal(size=X.shape[1])) + rng.integers(3, size=len(X))
    return np.column_stack([X, X[:, 0], X[:, 0] - X[:, -1]]), y


def timestamps(rng):
    """Seconds or milliseconds since 1970, of which only the difference matters."""
    n_rows, unit = rng.integers(50, 500), rng.choice([1, 1000])
    start = unit * 1.7e9 + np.sort(rng.integers(unit * 3 * 10**7, size=n_rows))
    duration = rng.integers(1, 600 * unit, n_rows)
    y = 0.1 * duration / unit + rng.uniform(-0.5, 0.5, n_rows)
    return np.column_stack([start, start + duration]), y


def mixed_precision(rng):
    X, y = timestamps(rng)
    single = chebvander(rng.uniform(-1, 1, len(y)), 2)[:, 1:].astype(np.float32)
    columns = {"start": X[:, 0], "end": X[:, 1].astype(np.int64), "u": single[:, 0]}
    return pd.DataFrame(columns | {"v": single[:, 1]}), y + single[:, 0]


SHAPES = [grid, grid_2d, low_pass, splines, one_hot, tied_columns, timestamps, mixed_precision]
