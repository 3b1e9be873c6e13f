"""How a model reads new rows, and that predicting all outputs at once changes none."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nonsmooth import Activation, UniformClassifier, UniformRegressor, check_optimality
from nonsmooth.cli import main
from nonsmooth.core.activations import get_activation
from nonsmooth.core.network import Network
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.models.class_coding import ClassCoding
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model

X = np.random.default_rng(0).normal(size=(30, 3))
Y = X @ [100, 1, -5] + np.sin(9 * X[:, 0])
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(estimator):
        estimator.save(tmp_path / "model.json")
        return load_model(tmp_path / "model.json")

    return reloaded


@pytest.mark.parametrize("names", [["a", "b", "c"], [2019, 2020, 2021], [0.5, 1.5, 2.5], [2, 0, 1]])
def test_a_frame_is_matched_by_name(names, reloaded):
    frame = FRAME.set_axis(names, axis=1)
    other = frame.iloc[:, ::-1].assign(remark="text")
    regressor = reloaded(UniformRegressor().fit(frame, Y))
    classifier = reloaded(UniformClassifier().fit(frame, LABELS))
    for method in regressor.predict, regressor.outputs, classifier.predict, classifier.margins:
        np.testing.assert_allclose(method(other), method(X), atol=1e-12)
    np.testing.assert_allclose(
        regressor.deviations(other, Y), regressor.deviations(X, Y), atol=1e-12
    )
    assert check_optimality(regressor, other, Y).proves == "global optimum"
    assert check_optimality(classifier, other, LABELS).holds


@pytest.mark.parametrize(("library", "build"), [("pyarrow", "table"), ("polars", "DataFrame")])
def test_other_libraries_tables_are_matched_by_name(library, build, reloaded):
    table = getattr(pytest.importorskip(library), build)
    model = reloaded(UniformRegressor().fit(table(FRAME.to_dict("list")), Y))
    assert model.inputs["feature_names"] == ["a", "b", "c"]
    np.testing.assert_allclose(
        model.predict(table(FRAME.iloc[:, ::-1].to_dict("list"))), model.predict(X)
    )


def test_a_model_from_the_command_line_has_names_too(tmp_path):
    FRAME.assign(y=Y).to_csv(rows := tmp_path / "rows.csv", index=False)
    options = ["--task", "regression", "--label", "y", "--out", str(tmp_path / "m.json")]
    assert main(["fit", str(rows), *options]) == 0
    model = load_model(tmp_path / "m.json")
    np.testing.assert_allclose(model.predict(FRAME[["c", "a", "b"]]), model.predict(X))


def test_an_estimator_matches_names_that_are_not_text():
    frame = FRAME.set_axis([2019, 2020, 2021], axis=1)
    model, other = UniformRegressor().fit(frame, Y), frame[[2021, 2019, 2020]]
    np.testing.assert_allclose(model.predict(other), model.predict(frame))
    assert check_optimality(model, other, Y).proves == "global optimum"


def test_a_frame_made_from_an_array_is_read_by_position_only_while_in_order(reloaded):
    named, frame = reloaded(UniformRegressor().fit(FRAME, Y)), pd.DataFrame(X)
    np.testing.assert_allclose(named.predict(frame), named.predict(X))
    with pytest.raises(InputError, match="not in order"):
        UniformRegressor().fit(frame, Y).predict(frame[[1, 0, 2]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.rename(columns={"b": "B"}), "no columns named 'b'"),
        (FRAME[["a", "b", "c", "a"]], "2 columns named 'a'"),
        (FRAME.assign(b="text"), "real numbers"),
        (X[:, :2], "rows of 3 features"),
        (X[0], "rows of 3 features"),
    ],
)
def test_other_columns_are_refused(rows, message, reloaded):
    with pytest.raises(InputError, match=message):
        reloaded(UniformRegressor().fit(FRAME, Y)).predict(rows)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "settings", [Settings(), Settings(multiclass="one_vs_rest"), Settings("mse", hidden_units=2)]
)
@pytest.mark.filterwarnings("error")
def test_a_row_that_is_not_finite_gets_no_class(value, form, settings):
    rows = np.c_[X, np.zeros(30)]  # The last column gets the weight 0.
    model = fit_classifier(rows, LABELS, settings)
    rows[17, 3] = value
    for method in model.predict, model.margins:
        with pytest.raises(InputError, match=r"first at X\[17, 3\]"):
            method(form(rows))


def test_all_outputs_at_once_are_those_of_each_network():
    model = UniformRegressor("softplus").fit(X, np.abs(X) + 1)
    each = np.column_stack([network.predict(X) for network in model.networks_])
    np.testing.assert_allclose(model.predict(X), each)


def votes_one_by_one(model, rows):
    coding = model.coding
    wins, summed = np.zeros((2, len(rows), len(coding.classes)))
    pairs = combinations(range(len(coding.classes)), 2)
    for (first, second), solution, drawn in zip(
        pairs, model.solutions, model.collapsed, strict=True
    ):
        margin = (solution.network.predict(rows) - (coding.low + coding.high) / 2) / coding.gap
        won = 0.5 if drawn else margin >= 0
        margin = (coding.shares[second] - coding.shares[first]) * 1e-6 if drawn else margin
        wins[:, first] += 1 - won
        wins[:, second] += won
        summed[:, first] -= margin
        summed[:, second] += margin
    return wins + summed / (3 * (np.abs(summed) + 1))


@pytest.mark.parametrize("classes", [3, 24, 70])
@pytest.mark.parametrize("rows", ["normal", "whole", "offset", "huge", "tiny"])
@pytest.mark.parametrize("activation", ["leaky_relu", "sigmoid", Activation("minus", np.negative)])
def test_the_vote_is_that_of_the_pairs_one_by_one(classes, rows, activation):
    rng, activation = np.random.default_rng(classes), get_activation(activation)
    count = classes * (classes - 1) // 2
    new, weights = rng.normal(size=(500, 4)), rng.normal(size=(count, 4))
    biases = rng.normal(size=count) + activation.inverse(np.mean([activation.class_targets], 1))
    if rows == "whole":  # Many rows lie exactly half-way between the targets.
        new, weights, biases = new.round(), weights.round(), (2 * biases).round() / 2
    elif rows == "offset":
        new, biases = new + 1e5, biases - 1e5 * weights.sum(axis=1)
    elif rows != "normal":
        unit = 1e60 if rows == "huge" else 1e-60
        new, weights = new * unit, weights / unit
    networks = (Network(activation, weights[[at]], biases[[at]]) for at in range(count))
    shares = rng.dirichlet(np.ones(classes))
    model = Model(
        Settings(),
        tuple(Solution(network, 0.0) for network in networks),
        ClassCoding(np.arange(classes), shares, *activation.class_targets, in_pairs=True),
        tuple((rng.uniform(size=count) < 0.1).tolist()),
    )
    expected = votes_one_by_one(model, new)
    for given in new, sparse.csr_array(new):
        np.testing.assert_allclose(model.margins(given), expected, atol=1e-7)
        chosen = expected[np.arange(500), model.predict(given)]
        np.testing.assert_allclose(chosen, expected.max(axis=1), atol=1e-9, rtol=0)
    assert model.predict(new[:0]).shape == (0,)
