"""Columns of categories and marked gaps, from the training file to a model's new rows."""

import json

import numpy as np
import pytest
from openpyxl import Workbook

from nonsmooth.cli import main
from nonsmooth.data import read_table
from nonsmooth.data.loading import load_dataset, load_files, load_new_rows
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRAIN = (
    "depth,site,shaded,label\n"
    + "1.5,north,yes,dry\n2.5,south,no,wet\n3.5,east,no,dry\n4.5,South ,Yes,wet\n" * 2
)
CODED = [[1.5, 0, 1, 0, 1], [2.5, 0, 0, 1, 0], [3.5, 1, 0, 0, 0], [4.5, 0, 0, 1, 1]] * 2


@pytest.fixture
def new_rows(write):
    """Read `new` as a model that was trained on `train` would."""

    def new_rows(train, new, settings=None, **new_settings):
        data = load_files({"train": write(train, "a.csv"), **(settings or {})})
        inputs = json.loads(json.dumps(data.inputs))
        return load_new_rows(write(new, "new.csv"), inputs, data.X.shape[1], new_settings)

    return new_rows


def test_each_category_gets_a_feature_and_two_share_one(write):
    data = load_files({"train": write(TRAIN)})
    assert data.X.tolist() == CODED == read_table(write(TRAIN))[0].tolist()
    names = ["depth", "site=east", "site=north", "site=south", "shaded=yes"]
    assert data.inputs["feature_names"] == names


@pytest.mark.parametrize("header", ["colour,kind of shape,verdict\n", ""])
def test_a_table_of_words_alone(write, tmp_path, header):
    text = header + "red,flat top,safe\nblue,round,toxic\nred,round,safe\n" * 2
    book = Workbook()
    for line in text.splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "a.xlsx")
    for path in (write(text), tmp_path / "a.xlsx"):
        X, y = read_table(path, label=-1)
        assert X.tolist() == [[1, 0], [0, 1], [1, 1]] * 2 and y[0] == "safe"


def test_new_rows_get_the_training_coding(new_rows):
    table = new_rows(TRAIN, "shaded,site,depth\nno,NORTH,9\nyes,west,8\n")
    assert table.X.tolist() == [[9, 0, 1, 0, 0], [8, 1 / 3, 1 / 3, 1 / 3, 1]]
    assert "row 3, column 'site' holds 'west', which training lacks" in table.notes[0]


def test_held_out_rows_do_not_shape_the_coding(write):
    rows = [f"{i}.5,{'odd' if i == 3 else 'abc'[i % 3]},{i % 2}\n" for i in range(12)]
    spec = {"file": str(write("x,site,label\n" + "".join(rows))), "test_share": 0.5}
    outcomes = set()
    for seed in range(6):
        data = load_dataset("d", spec | {"seed": seed}, {})
        trained = 3.5 in data.X[: data.n_train, 0]
        assert ("site=odd" in data.inputs["feature_names"]) == trained
        outcomes.add(trained)
    assert outcomes == {True, False}


def test_all_columns_that_are_neither_numbers_nor_categories_are_named_at_once(write):
    rows = [
        f"{i}.5,seen {i} birds,2024-01-0{i % 2 + 1},{i or 'low'},v{i},{i % 2}\n" for i in range(6)
    ]
    path = write("a,notes,day,dose,tag,label\n" + "".join(rows))
    with pytest.raises(InputError, match=r"'notes'.*free text.*'day'.*date.*'dose'.*number.*'tag'"):
        read_table(path)
    assert read_table(path, ignore=["notes", "dose", "tag"], categories=["day"])[0].shape == (6, 2)


def test_listed_categories_are_taken_as_written(new_rows):
    train = "region,code,label\nNA,1,u\nEU,01,v\nNA,2,u\n"
    table = new_rows(train, "region,code\nNA,01\n", {"categories": ["region", 1]})
    assert table.X.tolist() == [[1, 1, 0, 0]]


def test_ranks_are_categories_and_not_numbers_with_units(write):
    X, _ = read_table(write("deck,label\n" + "1st,u\n2nd,v\n3rd,u\n" * 2))
    assert X.tolist() == np.eye(3).tolist() * 2


def test_new_rows_may_not_change_the_unit(new_rows):
    train = "mass,label\n1.5 kg,u\n2 kg,v\n"
    assert new_rows(train, "mass,label\n3kg,u\n").X.tolist() == [[3]]
    with pytest.raises(InputError, match="'900 g' is not in kg"):
        new_rows(train, "mass,label\n900 g,u\n")


def test_marked_gaps(new_rows):
    train, mark = "a,b,c,label\n1.5,2.5,x,u\n,3.5,x,v\n2.5,4.5,?,u\n", {"missing": "mark"}
    assert new_rows(train, "a,b,c\n,7,x\n5,8,\n", mark).X.tolist() == [[2, 1, 7, 1], [5, 0, 8, 0]]
    table = new_rows(train, "a,b,c\n1,,x\n", mark)
    assert table.X.tolist() == [[1, 0, 3.5, 1]]
    assert "row 2, column 'b' has a gap, which training lacks" in table.notes[0]


def test_a_model_that_never_marked_gaps_refuses_one(new_rows):
    with pytest.raises(InputError, match="row 2, column 'b' has no value, and no training row"):
        new_rows("a,b,label\n1.5,2.5,u\n2.5,3.5,v\n", "a,b\n1,\n", missing="mark")


def test_categories_are_no_series(write):
    with pytest.raises(InputError, match="'site' holds categories"):
        read_table(write(TRAIN), missing="interpolate")


def test_predict_uses_the_coding_in_the_saved_model(write, tmp_path, capsys):
    model = str(tmp_path / "m.json")
    assert main(["fit", str(write(TRAIN)), "--out", model]) == 0
    new = write("site,shaded,depth\nsouth,no,2.5\nnorth,yes,1.5\n", "new.csv")
    capsys.readouterr()
    assert main(["predict", model, str(new)]) == 0
    assert capsys.readouterr().out.split() == ["row,prediction", "2,wet", "3,dry"]


@pytest.mark.parametrize("new", ["tag,a\n007,1.5\n,\n1.10,\nNA,2\n", "007,1.5\n,\n1.10,\nNA,2\n"])
def test_identifiers_stay_with_their_rows_as_written(new_rows, new):
    table = new_rows(
        "a,label\n1.5,u\n2.5,v\n", new, identifier=0, missing="drop", header="tag" in new
    )
    assert table.identifiers.tolist() == ["007", "NA"] and table.X.tolist() == [[1.5], [2]]


def test_a_damaged_record_of_the_columns_is_refused(write):
    path = write(TRAIN)
    for part in (
        lambda inputs: inputs["columns"]["names"],
        lambda inputs: inputs["columns"]["features"],
        lambda inputs: inputs["coding"]["categories"]["1"],
    ):
        inputs = load_files({"train": path}).inputs
        part(inputs).pop()
        with pytest.raises(InputError, match="damaged"):
            load_new_rows(path, inputs, 5, {})
