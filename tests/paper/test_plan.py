"""Which tables a config's run judges, and on which populations."""

import pytest

from nonsmooth.pipeline.config_files import project_config
from nonsmooth.pipeline.plan import Plan
from nonsmooth.project import ROOT

TABLE_4 = {"dataset": "HandOutlines", "swap": True, "first_per_class": [35, 5]}


def plan(**entries):
    return Plan(project_config([ROOT], entries=entries))


def judged(design):
    return [table.number for table in design.tables]


def test_the_default_run_judges_all_twelve_and_the_other_targets_none():
    paper = plan().paper
    assert judged(paper.design("")) == list(range(1, 13))
    assert paper.design("literal/") is paper.design("extensions/") is None
    assert paper.design("") == paper.reconstruction.without_ranked_pruning()


def test_only_judges_its_tables_and_no_other():
    paper = plan(only=["table_04"]).paper
    assert judged(paper.design("")) == [4]
    assert {name for name, _ in paper.design("").runs()} == {"table_04", "table_05"}
    assert len(judged(paper.reconstruction)) == 12


@pytest.mark.parametrize(
    "change",
    [
        {"first_per_class": [30, 5]},
        {"dataset": "other"},
        {"sort_test_labels": True},
        {"sweep": {"label_noise": [0, 0.1]}},
        {"compare_with": "table_05"},
    ],
)
def test_a_changed_scenario_no_longer_stands_for_its_table(change):
    changed = plan(datasets={"other": {"ucr": "Coffee"}}, scenarios={"table_04": TABLE_4 | change})
    assert 4 not in judged(changed.paper.design(""))
    assert changed.scenario("", "table_04").baseline is None
    # Table 5's reading still needs the rows that the paper states for Table 4.
    reversed_ = changed.paper.design("").populations["table_04"]
    assert (reversed_.split.first_per_class, reversed_.dataset) == ([35, 5], "HandOutlines")
    assert reversed_.name not in changed.config.scenarios


def test_a_population_takes_its_scenarios_seed_and_data_set():
    changed = plan(
        seed=5,
        datasets={"hands": {"ucr": "HandOutlines"}},
        scenarios={"table_04": TABLE_4 | {"dataset": "hands", "seed": 9}},
    )
    own, other = (changed.paper.populations[name] for name in ("table_04", "table_08"))
    assert (own.dataset, own.seed, other.seed, other.split.seed) == ("hands", 9, 5, 5)


def test_another_scenario_changes_no_population():
    assert plan(scenarios={"mine": TABLE_4}).paper.populations == plan().paper.populations


def test_a_reconstruction_on_other_data_shares_no_file_with_the_default_run():
    paper = plan(reconstruction={"dataset": "GunPoint", "tables": [6]}).paper
    assert len(judged(paper.design(""))) == 12
    assert not set(paper.reconstruction.runs()) & set(paper.design("").runs())
