import numpy as np
import pytest

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance, Scores
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.training import run_task
from nonsmooth.paper.published import published_for
from nonsmooth.report.escape import csv_text, latex_text
from nonsmooth.report.scenario import NamedModel, Scenario
from nonsmooth.report.table import build_table


def fit(right, draw=0, status="converged"):
    """A fit that gets `right` of 100 rows in each class."""
    matrix = [[right, 100 - right], [100 - right, right]]
    record = {"draw": draw, "accuracy": right / 100, "train_loss": right, "zero_loss": False}
    return record | {"status": status, "confusion": matrix}


def table(name, mse, uniform):
    published = published_for("s", Split(), {}, compare_with=name)
    fits = {"mse": mse, "uniform": uniform}
    scores = Scores(Provenance("", "", []), ["0", "1"], [[5, 5]], [200], fits)
    models = [NamedModel(kind, kind, ModelSpec(kind), role=kind) for kind in fits]
    return build_table(scores, Scenario(name, "d", Split(), models, published=published))


def test_seeds_show_the_median_run_and_draws_the_mean():
    seeds = table("table_02", [fit(90), fit(10), fit(80)], [fit(60)]).rows[0]
    assert (seeds.accuracy, seeds.confusion, seeds.train_loss) == (80, [[80, 20], [20, 80]], 80)
    assert seeds.difference == pytest.approx(80 - 84.5)
    assert seeds.extremes("accuracy") == (10, 90)
    draws = table("table_08", [fit(90), fit(11, draw=1)], [fit(60)]).rows[0]
    assert (draws.accuracy, draws.confusion[0]) == (pytest.approx(50.5), [50.5, 49.5])


def test_a_direction_that_was_left_out_is_noted():
    X = np.random.default_rng(0).normal(size=(40, 4))
    X = (X - X.mean(axis=1, keepdims=True)).round(8)
    rows, labels = np.arange(40), (X[:, 0] > 0).astype(int)
    draw = Draw(train=rows, test=rows, train_classes=labels)
    [(found, _)] = run_task(
        Dataset(X, np.arange(len(X)) % 2, len(X), {}), [draw], ModelSpec("uniform"), 0
    )
    assert (found.record["verdict"], found.record["lower_bound"]) == ("restricted optimum", 0)
    built = table("table_11", [fit(83)], [fit(65) | found.record])
    assert "left out a weak direction of the inputs in 1 of 1 fits" in built.notes[-1]


@pytest.mark.parametrize(("other", "advised"), [("mse", True), ("regularized_uniform", False)])
def test_a_collapse_suggests_the_regularized_model_unless_the_table_has_one(other, advised):
    fits = {"uniform": [fit(50) | {"collapsed": True}], other: [fit(80)]}
    scores = Scores(Provenance("", "", []), ["0", "1"], [[5, 5]], [200], fits)
    models = [NamedModel(kind, kind, ModelSpec(kind)) for kind in fits]
    notes = " ".join(build_table(scores, Scenario("s", "d", Split(), models)).notes)
    assert "uniform collapsed in 1 of 1 fits" in notes
    assert ("try a model of kind regularized_uniform" in notes) == advised


def test_an_untrained_fit_is_noted():
    built = table("table_11", [fit(20, status="untrained"), fit(83)], [fit(65)])
    assert "kept its random start" in built.notes[-1]


@pytest.mark.parametrize(
    ("text", "written"), [("=1+1", "'=1+1"), ("@a", "'@a"), ("-1+1", "'-1+1"), ("-1", "-1")]
)
def test_formulas_stay_text_and_numbers_stay_numbers(text, written):
    assert csv_text(text) == written


def test_latex_sets_a_minus_sign_and_keeps_a_hyphen():
    assert latex_text("-1.5 to -2e-05, 5-fold") == "$-$1.5 to $-$2e-05, 5-fold"
