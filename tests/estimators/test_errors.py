"""Bad input gets one clear error."""

import numpy as np
import pandas as pd
import pytest

from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    RegularizedUniformClassifier,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.errors import InputError

CLASSIFIERS = [UniformClassifier, ManhattanClassifier, RegularizedUniformClassifier]
ALL = [UniformRegressor, ManhattanRegressor, *CLASSIFIERS]
X, Y = [[0.0, 1.0], [1.0, 0.0], [2.0, 2.0]], [0, 0, 1]


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        ([[0, 1], [1, np.nan], [2, 2]], Y, r"NaN, first at X\[1, 1\]"),
        ([[0, 1], [1, 0], [-np.inf, 2]], Y, r"infinity, first at X\[2, 0\]"),
        (pd.DataFrame({"a": [1, None, 2]}, dtype="Int64"), Y, r"NaN, first at X\[1, 0\]"),
        (X, [0, np.nan, 1], "y contains NaN"),
        (X, [0, np.inf, 1], "y contains infinity"),
        (np.zeros((0, 2)), np.zeros(0), "0 sample"),
        (np.zeros((3, 0)), np.zeros(3), "0 feature"),
        (np.array(X), np.zeros(2), r"inconsistent numbers of samples: \[3, 2\]"),
        (np.zeros(3), np.zeros(3), "Reshape your data"),
        ([["a"], ["b"], ["c"]], Y, "could not convert string"),
        (X, None, "requires y"),
    ],
)
@pytest.mark.parametrize("make", ALL)
def test_bad_arrays(make, inputs, targets, message):
    with pytest.raises(InputError, match=message):
        make().fit(inputs, targets)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a", "a"], r"only one class \(a\)"),
        ([0.1, 0.2, 0.3], "continuous"),
        (["a", np.nan, "b"], r"y\[1\] is nan"),
        (pd.Series(["a", None, "b"], dtype="string"), r"y\[1\] is <NA>"),
        (["a", None, "b"], r"y\[1\] is None"),
        (np.array(["a", "b", 1], dtype=object), r"y\[2\] is 1"),
    ],
)
@pytest.mark.parametrize("make", CLASSIFIERS)
def test_bad_labels(make, labels, message):
    with pytest.raises(InputError, match=message):
        make().fit(X, labels)


@pytest.mark.parametrize("make", ALL)
def test_bad_new_rows(make):
    model = make().fit(X, Y)
    with pytest.raises(InputError, match="expecting 2 features"):
        model.predict(np.ones((1, 3)))
    with pytest.raises(InputError, match="NaN"):
        model.predict(np.array([[1.0, np.nan]]))


def test_an_unseen_label_cannot_be_checked():
    with pytest.raises(InputError, match="Label 5"):
        check_optimality(UniformClassifier().fit(X, Y), X, [0, 5, 1])


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (UniformRegressor, "activation", "swish"),
        (UniformRegressor, "tie_break", "smallest"),
        (UniformRegressor, "hidden_units", -1),
        (UniformRegressor, "hidden_units", (10, 0)),
        (UniformClassifier, "n_starts", 0),
        (UniformClassifier, "random_state", "seed"),
        (ManhattanRegressor, "tol", 0),
        (ManhattanRegressor, "tol", "1e-5"),
        (ManhattanRegressor, "rcond", 1),
        (ManhattanClassifier, "max_iter", 2.5),
        (ManhattanClassifier, "time_limit", np.nan),
        (RegularizedUniformClassifier, "penalty", 0),
        (RegularizedUniformClassifier, "tail_share", 1.5),
    ],
)
def test_bad_parameters(make, name, value):
    with pytest.raises(InputError, match=name):
        make(**{name: value}).fit(X, Y)
