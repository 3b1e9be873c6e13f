"""A sparse matrix gives the regularised model of its dense form."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from nonsmooth import RegularizedUniformClassifier
from nonsmooth.errors import InputError


def problem(n_rows, width, n_classes, density):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, width), density=density, format="csr", rng=rng)
    return X, (X @ rng.normal(size=(width, n_classes))).argmax(axis=1)


@pytest.mark.parametrize("shape", [(200, 15, 2), (30, 90, 2), (90, 40, 3)])
def test_sparse_and_dense_agree(shape):
    X, y = problem(*shape, density=0.2)
    groups = np.eye(3)[np.arange(len(y)) % 3]
    offset, constant = 1e6 + np.sin(np.arange(len(y))), np.full(len(y), 0.1)
    dense = np.column_stack([X.toarray(), groups, offset, constant, 0 * constant])
    theirs = RegularizedUniformClassifier().fit(dense, y)
    ours = RegularizedUniformClassifier().fit(sparse.csc_matrix(dense), y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    margins = ours.decision_function(sparse.coo_array(dense))
    np.testing.assert_allclose(margins, theirs.decision_function(dense), atol=1e-5)


@pytest.mark.parametrize("shape", [(20_000, 200), (200, 40_000)])
def test_it_is_never_made_dense(shape):
    X, y = problem(*shape, 2, density=0.005)
    RegularizedUniformClassifier().fit(X[:50], y[:50])
    tracemalloc.start()
    model = RegularizedUniformClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(shape) / 2
    assert model.score(X, y) > 0.8


def test_what_it_cannot_take_is_refused():
    with pytest.raises(InputError, match="rcond cannot be combined with a sparse X"):
        RegularizedUniformClassifier(rcond=1e-3).fit(sparse.eye_array(4), [0, 1, 0, 1])
    with pytest.raises(InputError, match="at most 10,000"):
        RegularizedUniformClassifier().fit(sparse.eye_array(10_002), [0, 1] * 5001)
