"""The columns that say whose each row is, and how much it counts."""

import numpy as np
import pytest

from nonsmooth.data.reading import read_matching, read_training
from nonsmooth.data.settings import DataSpec
from nonsmooth.data.table import without_gaps
from nonsmooth.errors import InputError

VISITS = "patient_id,ward,w,x,y\n7,3,1,0.5,1.5\n7.0,3,2,,2.5\n 007,4.0,3,2.5,0.5\n,4,4,1.5,3.5\n"
PATIENTS = {"column 'patient_id'": ["7", "7", "007", ""]}
WARDS = {"column 'ward'": ["3", "3", "4", "4"]}


def spec(**settings):
    return DataSpec.of({"task": "regression", "label": "y", "weight": "w", **settings})


def subjects(table):
    return {column: texts.tolist() for column, texts in table.subjects.items()}


@pytest.mark.parametrize(
    ("settings", "expected", "features"),
    [
        ({}, PATIENTS, ["ward", "x"]),
        ({"identifier": "ward"}, PATIENTS | WARDS, ["x"]),
        ({"ignore": ["patient_id"]}, {}, ["ward", "x"]),
        ({"keep": ["patient_id"]}, {}, ["patient_id", "ward", "x"]),
        ({"group": "ward"}, WARDS, ["x"]),
        ({"group": 1, "keep": ["ward"]}, WARDS, ["ward", "x"]),
        ({"group": "ward", "categories": ["ward"]}, WARDS, ["ward", "x"]),
    ],
)
def test_subjects_are_the_group_or_else_the_identifiers(write, settings, expected, features):
    table = read_training(write(VISITS), spec(**settings))
    assert (subjects(table), table.columns.feature_names) == (expected, features)


def test_a_kept_group_is_a_feature_of_numbers(write):
    table = read_training(write(VISITS), spec(group="ward", keep=["ward"]))
    assert table.X[:, 0].tolist() == [3, 3, 4, 4] and not table.categories


def test_subjects_follow_their_rows(write):
    settings = spec(missing="drop")
    table = without_gaps(read_training(write(VISITS), settings), settings)
    assert subjects(table.select(np.array([True, True, False]))) == {
        "column 'patient_id'": ["7", "007"]
    }


@pytest.mark.parametrize(("group", "weight"), [("site", "w"), (0, 1)])
@pytest.mark.parametrize(
    ("text", "site", "weights"),
    [
        ("y,x,W,Site\n1.5,2.5,3,b\n", "b", [3]),
        ("y,x,site\n1.5,2.5,b\n", "b", None),
        ("w,x,y\n3,2.5,1.5\n", None, [3]),
        ("x,y\n2.5,1.5\n", None, None),
        ("8.0,3,2.5,1.5\n", "8", [3]),
        ("2.5,1.5\n", None, None),
    ],
)
def test_a_test_file_may_lack_groups_and_weights(write, group, weight, text, site, weights):
    settings = spec(group=group, weight=weight)
    training = read_training(write("site,w,x,y\na,1,0.5,1.5\nb,2,1.5,2.5\n"), settings)
    test = read_matching(write(text, "test.csv"), settings, training.columns, labelled=True)
    assert (test.X.tolist(), test.labels.tolist()) == ([[2.5]], [1.5])
    assert subjects(test) == ({"column 'site'": [site]} if site else {})
    assert (None if test.weights is None else test.weights.tolist()) == weights


def test_without_a_header_it_is_not_guessed_which_column_is_absent(write):
    settings = spec(ignore=["note"])
    training = read_training(write("w,x,note,y\n1,0.5,7,1.5\n2,1.5,8,2.5\n"), settings)
    with pytest.raises(InputError, match="no header"):
        read_matching(write("3,2.5,1.5\n", "test.csv"), settings, training.columns, labelled=True)
