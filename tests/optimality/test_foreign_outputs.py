"""A model from elsewhere is run, and refused if its weights do not give its outputs."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR

from nonsmooth import check_optimality
from nonsmooth.errors import InputError

X = np.random.default_rng(0).normal(size=(20, 2))
Y = np.sin(X[:, 0])


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def hooked(nn):
    model = nn.Sequential(nn.Linear(2, 1))
    model.register_forward_hook(lambda module, inputs, output: output + 5)
    return model


def hooked_beside_a_large_offset(nn):
    model = hooked(nn).double()
    nn.init.constant_(model[0].bias, 1e6)
    return model


def pruned_and_then_trained(nn):
    from torch.nn.utils import prune

    layer = prune.l1_unstructured(nn.Linear(2, 1), "weight", 1)
    layer.weight_orig.data += 1
    return layer


def softplus_that_is_soon_linear(nn):
    return nn.Sequential(nn.Linear(2, 8), nn.Softplus(threshold=1), nn.Linear(8, 1))


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [hooked, hooked_beside_a_large_offset, pruned_and_then_trained, softplus_that_is_soon_linear],
)
def test_a_module_that_does_more_than_its_layers_is_refused(build, torch):
    with pytest.raises(InputError, match="does not predict by its weights alone"):
        check_optimality(build(torch.nn), X, Y)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_rounding_and_dropout_are_no_reason_to_refuse(dtype, offset, torch):
    nn = torch.nn
    model = nn.Sequential(
        nn.Linear(2, 30), nn.Softplus(), nn.Dropout(), nn.Linear(30, 5), nn.Tanh(), nn.Linear(5, 1)
    ).to(getattr(torch, dtype))
    model[0].eval()
    assert check_optimality(model, 20 * X + offset, Y).loss > 0
    assert model[2].training and not model[0].training


@pytest.mark.slow
def test_a_module_is_run_on_sparse_rows_too(torch):
    layer = torch.nn.Linear(2, 1)
    dense = check_optimality(layer, X, Y)
    assert check_optimality(layer, sparse.csr_array(X), Y).loss == pytest.approx(dense.loss)


def test_a_large_offset_hides_no_difference():
    class Shifted(LinearRegression):
        def predict(self, X):
            return super().predict(X) + 5

    with pytest.raises(InputError, match="does not predict by its weights alone"):
        check_optimality(Shifted().fit(X, Y + 1e6), X, Y + 1e6)


@pytest.mark.parametrize("model", [LinearRegression(), SVR(kernel="linear")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_another_order_of_the_sums_is_no_reason_to_refuse(model, dtype):
    rows, y = (X + 100).astype(dtype), Y.astype(dtype)
    errors = model.fit(rows, y).predict(rows) - y
    assert check_optimality(model, rows, y).loss == pytest.approx(np.abs(errors).max(), rel=1e-3)
