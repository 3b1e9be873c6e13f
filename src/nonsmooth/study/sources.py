"""Where the study's rows come from: averaged series, and regressions whose truth is known.

A regression has either a linear truth that is measured with noise, or a simulator's exact outputs,
to which a quadratic surface is fitted. Friedman's three test functions are scikit-learn's.
"""

import zlib
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from numpy.random import Generator

from nonsmooth.arrays import Floats
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError

HALF_WIDTH = np.sqrt(3)
"""Half the width of a uniform distribution whose variance is 1."""
OUTLIER_SHARE, OUTLIER_FACTOR = 0.05, 10
"""Outlying noise is uniform, but in this share of the rows so many times as large."""
SIGNAL = 20
"""The true weights' standard deviation, in units of the noise's.

The truth then spans many steps of the noise "rounded", whose errors are therefore nearly uniform.
"""


def stretch_means(series: Floats, count: int) -> Floats:
    """Each row as the means of `count` consecutive stretches.

    Examples
    --------
    >>> stretch_means(np.array([[1.0, 2, 3, 4, 6]]), 2)
    array([[2., 5.]])
    """
    return np.column_stack([part.mean(axis=1) for part in np.array_split(series, count, axis=1)])


def why_not_averaged(data: Dataset, length: int | str) -> str:
    """Why the rows cannot be averaged down to this length, or "" if they can or it is "all"."""
    if isinstance(length, str):
        return ""
    if data.categories or np.isnan(data.values).any():
        return "its rows hold categories or gaps"
    n_columns = data.values.shape[1]
    return f"its rows have only {n_columns} values" if length > n_columns else ""


def _uniform(rng: Generator, shape: tuple[int, ...]) -> Floats:
    return rng.uniform(-HALF_WIDTH, HALF_WIDTH, shape)


def _outlying(rng: Generator, truth: Floats) -> Floats:
    factors = np.where(rng.random(truth.shape) < OUTLIER_SHARE, OUTLIER_FACTOR, 1)
    return truth + factors * _uniform(rng, truth.shape)


SYNTHETIC: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "uniform": _uniform,
    "normal": lambda rng, shape: rng.normal(size=shape),
}
"""Generators of inputs with variance 1, by the name of their distribution."""

NOISE: dict[str, Callable[[Generator, Floats], Floats]] = {
    "uniform": lambda rng, truth: truth + _uniform(rng, truth.shape),
    "rounded": lambda _, truth: 2 * HALF_WIDTH * np.round(truth / (2 * HALF_WIDTH)),
    "triangular": lambda rng, truth: truth + np.sqrt(6) * rng.triangular(-1, 0, 1, truth.shape),
    "normal": lambda rng, truth: truth + rng.normal(size=truth.shape),
    "outlying": _outlying,
}
"""Functions from true values to measured ones. Outliers apart, the errors have variance 1."""


def measure_linear_truth(
    X: Floats, noises: list[str], seed: list[int]
) -> tuple[Floats, dict[str, Floats]]:
    """Make a random linear function of `X`, and return its true values and noisy measurements.

    Each noise has its own generator, so its measurements do not depend on which others are asked
    for.
    """
    weights = np.random.default_rng(seed).normal(scale=SIGNAL, size=X.shape[1] + 1)
    truth = X @ weights[1:] + weights[0]
    return truth, {
        noise: NOISE[noise](np.random.default_rng([*seed, zlib.crc32(noise.encode())]), truth)
        for noise in noises
    }


def real_inputs(data: Dataset, name: str, inputs: int) -> Floats:
    """Make `inputs` standardised features from real series: the means of every other stretch.

    The means of all stretches of a centred series would sum to zero, and so be linearly dependent.
    """
    if obstacle := why_not_averaged(data, 2 * inputs):
        raise InputError(
            f"study.measurements.inputs: needs series of {2 * inputs} values from {name}, but "
            f"{obstacle}. Ask for fewer, or remove the data set."
        )
    return _standardized(stretch_means(data.values, 2 * inputs)[:, ::2])


def quadratic_terms(X: Floats) -> Floats:
    """The columns of a quadratic response surface: each input, square and product."""
    columns = _standardized(X).T
    return np.column_stack(
        [*columns, *(a * b for a, b in combinations_with_replacement(columns, 2))]
    )


def _standardized(X: Floats) -> Floats:
    scale = X.std(axis=0)
    return np.asarray((X - X.mean(axis=0)) / np.where(scale > 0, scale, 1))


def _friedman(number: int, rng: Generator, rows: int) -> tuple[Floats, Floats]:
    from sklearn import datasets

    # The first would add inputs that play no part.
    options = {"n_features": 5} if number == 1 else {}
    make = getattr(datasets, f"make_friedman{number}")
    X, y = make(rows, noise=0, random_state=int(rng.integers(2**31)), **options)
    return X, y


def _projectile(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """The range (m) of a throw in a vacuum, by speed, angle and height."""
    gravity = 9.81
    speed, angle, height = (X := rng.uniform((10, 0.2, 0), (30, 1.3, 10), (rows, 3))).T
    upward = speed * np.sin(angle)
    flight = (upward + np.sqrt(upward**2 + 2 * gravity * height)) / gravity
    return X, speed * np.cos(angle) * flight


def _pendulum(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """The period (s) of a wide swing, by length, amplitude and gravity."""
    from scipy.special import ellipk

    length, amplitude, gravity = (X := rng.uniform((0.5, 0.1, 3), (2, 2.5, 10), (rows, 3))).T
    return X, 4 * np.sqrt(length / gravity) * ellipk(np.sin(amplitude / 2) ** 2)


def _enzyme(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """A reaction's relative rate, by substrate, competing inhibitor and Michaelis constant."""
    substrate, inhibitor, constant = (X := rng.uniform((0.5, 0, 0.5), (5, 2, 2), (rows, 3))).T
    return X, substrate / (constant * (1 + inhibitor) + substrate)


SIMULATORS: dict[str, Callable[[Generator, int], tuple[Floats, Floats]]] = {
    **{f"friedman{number}": partial(_friedman, number) for number in (1, 2, 3)},
    "projectile": _projectile,
    "pendulum": _pendulum,
    "enzyme": _enzyme,
}
"""Functions that give so many random inputs, and the exact output for each."""
