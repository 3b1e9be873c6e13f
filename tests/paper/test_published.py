import pytest

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.paper.published import name_tables, paper_role


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ([], "no table"),
        ([3], "Table 3"),
        ([3, 4, 6], "Tables 3, 4 and 6"),
        ([1, 2, 3, 5, 7, 8, 9, 10], "Tables 1–3, 5 and 7–10"),
    ],
)
def test_tables_are_named_as_a_writer_would(numbers, words):
    assert name_tables(numbers) == words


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
        ({"kind": "uniform", "targets": [-1, 1]}, None),
        ({"kind": "mse", "tune": {"hidden_units": [2, 10]}}, None),
        ({"kind": "manhattan"}, None),
    ],
)
def test_only_the_papers_models_stand_beside_its_numbers(entry, role):
    assert paper_role(ModelSpec.from_config(entry)) == role
