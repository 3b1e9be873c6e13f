import re

import pytest
import yaml

from nonsmooth.errors import InputError
from nonsmooth.pipeline.config_files import project_config
from nonsmooth.pipeline.plan import Plan
from nonsmooth.project import ROOT


def study(change):
    return Plan(project_config([ROOT], entries={"study": yaml.safe_load(change)})).study


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("rare_groups: {rare: 0}", "study.rare_groups.rare: is 0. Make it at least 1."),
        ("rare_groups: {controls: [mse]}", "no entry in study.rare_groups.models called 'mse'"),
        ("measurements: {noise: [rouned]}", "no noise 'rouned'. Did you mean 'rounded'?"),
        ("measurements: {simulators: [pendulm]}", "Did you mean 'pendulum'?"),
        ("measurements: {synthetic: [], datasets: [], simulators: []}", "has no inputs"),
        ("measurements: {models: [uniform_min_norm, regularized_uniform]}", "regularized_uniform"),
    ],
)
def test_a_mistake_names_its_key(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(change)


def test_a_question_can_be_switched_off():
    assert list(study("rare_groups: null").questions) == ["measurements"]


def test_related_sets_are_among_those_that_run():
    question = study("{}").rare_groups
    related = [name for names in question.related for name in names]
    assert len(set(related)) == len(related)
    assert set(related) < set(question.datasets)
