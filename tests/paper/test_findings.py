"""The default run's report."""

import pytest

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance, Scores
from nonsmooth.paper.findings import findings
from nonsmooth.paper.published import PAPER_DATASET, paper_role, published_for, published_tables
from nonsmooth.report.scenario import NamedModel, Scenario
from nonsmooth.report.table import build_table


def table(number, baseline, uniform, dataset=PAPER_DATASET):
    name = f"table_{number:02}"
    split = published_tables()[name].split
    record = {"draw": 0, "zero_loss": True, "status": "converged", "confusion": [[1, 0], [0, 1]]}
    fits = {"mse": [record | {"accuracy": baseline}], "uniform": [record | {"accuracy": uniform}]}
    scores = Scores(Provenance("", "", []), ["0", "1"], [[5, 5]], [2], fits)
    models = [NamedModel(kind, kind, ModelSpec(kind), role=kind) for kind in fits]
    published = published_for(name, split, dataset, compare_with=name)
    return build_table(scores, Scenario(name, "d", split, models, published=published))


def test_every_table_in_which_the_uniform_model_is_ahead_is_named():
    ahead = (3, 4, 6, 7, 10)  # The paper claims only the last two of these.
    tables = [table(n, 0.7, 0.8 if n in ahead else 0.6) for n in range(1, 13)]
    sentence = findings(tables)[0]
    assert "ahead of the baseline in Tables 5, 7, 8, 9, 10, 11 and 12." in sentence
    assert sentence.endswith("it is ahead in Tables 3, 4, 6, 7 and 10.")
    assert findings(tables[:2])[0].endswith("it is ahead in no table.")


def test_other_data_give_no_findings():
    assert findings([table(7, 0.7, 0.8, dataset={"ucr": "Coffee"})]) == []


@pytest.mark.parametrize(
    ("entry", "role"),
    [
        ({"kind": "mse", "seeds": 3}, "mse"),
        ({"kind": "mse", "hidden_units": 10, "activation": "tanh"}, "mse"),
        ({"kind": "mse", "hidden_units": 0}, None),
        ({"kind": "mse", "max_iter": 3}, None),
        ({"kind": "uniform", "tie_break": "by_column", "tolerance": 1e-7}, "uniform"),
        ({"kind": "uniform", "tolerance": 0.1}, None),
        ({"kind": "uniform", "hidden_units": 10}, None),
        ({"kind": "manhattan"}, None),
    ],
)
def test_only_the_papers_models_stand_beside_its_numbers(entry, role):
    assert paper_role(ModelSpec.from_config(entry)) == role
