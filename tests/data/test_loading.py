"""From a `datasets` entry to a data set."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_dataset
from nonsmooth.data.settings import DataSpec, Sources
from nonsmooth.data.specs import check_spec, source_state
from nonsmooth.errors import InputError

ROOT = Path(__file__).parents[2]
TRAIN = "a,b,label\n1.5,2,10\n3.5,4,9\n5.5,6,10\n7.5,8,9\n"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UCR_DIR", raising=False)
    monkeypatch.delenv("UCR_SOURCES", raising=False)


@pytest.fixture
def load(write):
    def load(train, test, **settings):
        write(train, "a.csv"), write(test, "b.csv")
        return load_dataset("mine", {"train": "a.csv", "test": "b.csv", **settings}, {})

    return load


@pytest.mark.parametrize(
    "test",
    [
        "a,b,label\n0.5,9,10\n",
        "Label;B;A\n10.0;9;0,5\n",
        "b,note,label,a\n9,fine,10,0.5\n",
        "0.5,9,10\n",
    ],
)
def test_test_columns_are_matched_to_training_columns(load, test):
    data = load(TRAIN, test)
    assert data.X[4:].tolist() == [[0.5, 9]] and data.y.tolist() == [10, 9, 10, 9, 10]
    assert (data.n_train, data.inputs["feature_names"]) == (4, ["a", "b"])
    assert data.provenance["fingerprint"] == load(TRAIN, "0.5,9,10").provenance["fingerprint"]


def test_a_position_refers_to_the_training_file(load):
    assert load(TRAIN, "label,a,b\n10,0.5,9\n", label=-1).X[4].tolist() == [0.5, 9]


def test_names_that_are_numbers_are_matched_too(load):
    data = load(
        TRAIN.replace("a,b,label", "400,402,kind"), "402,400,kind\n9,0.5,10\n", label="kind"
    )
    assert data.X[4].tolist() == [0.5, 9]


def test_the_training_file_settles_the_decimal_mark(load):
    data = load(TRAIN.replace(",", ";").replace(".", ","), "a;b;label\n1,250;2;9\n")
    assert data.X[4, 0] == 1.25


def test_labels_are_typed_over_both_files(load):
    data = load(TRAIN.replace(",9\n", ",other\n"), "a,b,label\n0.5,9,10\n")
    assert data.y.tolist()[-2:] == ["other", "10"]


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (TRAIN, "a,c,label\n0.5,9,10\n", "b.csv: has no column 'b'"),
        (TRAIN, "a,b\n0.5,9\n", "b.csv: has no column 'label'"),
        (TRAIN, "a,b,b,label\n0.5,9,8,10\n", "several columns"),
        (TRAIN, "0.5,9,8,10\n", "b.csv: has 4 columns"),
        (TRAIN, "a,b,label\n0.5,9,10\n1,1,x\n", "b.csv: row 3, column 'label': the label 'x'"),
        (TRAIN.replace(",9\n", ",10\n"), TRAIN, "holds the one label '10'"),
        ("a,label\n" + "".join(f"0.5,{i}.5\n" for i in range(9)), "a,label\n1,0.5", "not classes"),
    ],
)
def test_refusals(load, train, test, message):
    with pytest.raises(InputError, match=f"^datasets.mine: .*{message}"):
        load(train, test)


def test_unseen_labels_can_be_dropped(load):
    data = load(TRAIN, "a,b,label\n1,1,x\n0.5,9,10\n", unseen_labels="drop")
    assert data.y.tolist() == [10, 9, 10, 9, 10] and data.X[4:].tolist() == [[0.5, 9]]
    assert "dropped 1 rows" in data.provenance["warnings"][0]


def test_test_rows_that_occur_in_training_are_counted(load):
    data = load(TRAIN + "0,1,9\n", "a,b,label\n1.5,2,10\n2,1.5,10\n-1.5,2,9\n-0.0,1,9\n")
    assert [warning[:25] for warning in data.provenance["warnings"]] == [
        "2 of the 4 test rows also"
    ]
    assert load(TRAIN, "a,b,label\n2,1.5,10\n").provenance["warnings"] == []


def test_series_may_be_longer_in_the_test_file(load):
    data = load("1,0,4\n2,4,0\n", "1,0,1,2,3,8\n", label=0, length=3)
    assert data.X.tolist() == [[0, 2, 4], [4, 2, 0], [0, 2, 8]]


def test_one_file_is_divided_by_class_and_seed(write):
    write("a,label\n" + "".join(f"{i}.5,{'u' if i < 30 else 'v'}\n" for i in range(40)), "a.csv")
    spec = {"file": "a.csv", "test_share": 0.3}
    data, again, other = (
        load_dataset("d", spec | seed, {}) for seed in ({}, {"seed": 0}, {"seed": 1})
    )
    assert np.unique(data.y[data.n_train :], return_counts=True)[1].tolist() == [9, 3]
    assert sorted(data.X[:, 0]) == [i + 0.5 for i in range(40)]
    assert ((data.X[:, 0] < 30) == (data.y == "u")).all()
    assert (np.diff(data.X[: data.n_train, 0]) > 0).all()
    assert data.provenance == again.provenance != other.provenance
    write(TRAIN + "1,1,3\n", "a.csv")
    with pytest.raises(InputError, match="row 6, column 'label': no other row has the label '3'"):
        load_dataset("d", spec, {})


def test_a_data_set_survives_storage(load):
    data = load(TRAIN.replace(",9\n", ",très\n"), "a,b,label\n0.5,9,10\n")
    data.save("data.npz")
    stored = Dataset.load("data.npz")
    assert stored.y.tolist() == data.y.tolist() and stored.provenance == data.provenance
    assert stored.inputs == data.inputs


def test_a_set_that_sktime_ships():
    data = load_dataset("d", {"sktime": "GunPoint"}, {})
    assert (data.X.shape, data.n_train, set(data.y.tolist())) == ((200, 150), 50, {1, 2})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "datasets.d: names no data"),
        ({"ucr": "A", "file": "a.csv"}, "datasets.d: has both ucr and file"),
        ({"ucr": "../A"}, "datasets.d.ucr: '../A' is not the name"),
        ({"ucr": "A", "label": 0}, "datasets.d.label: applies to your own files"),
        ({"sktime": "Coffee"}, "datasets.d.sktime: sktime does not ship 'Coffee'"),
        ({"train": "a.csv"}, "datasets.d.test: is missing"),
        ({"train": "a.csv", "test": "b.csv"}, "datasets.d.test: there is no file 'b.csv'"),
        ({"train": "a.csv", "test": "./a.csv"}, "datasets.d.test: is the training file"),
        ({"file": "a.csv", "test_share": 0.5, "encoding": "x"}, "datasets.d: `encoding` is 'x'"),
    ],
)
def test_check_spec(write, spec, message):
    write(TRAIN, "a.csv")
    with pytest.raises(InputError, match=f"^{message}"):
        check_spec("d", spec)


def test_the_state_changes_only_with_what_the_data_depends_on(write, monkeypatch):
    def states(sources):
        specs = {"file": "a.csv", "test_share": 0.5}, {"ucr": "A"}, {"ucr": "B"}
        return [json.dumps(source_state(spec, {"folder": "ucr"} | sources)) for spec in specs]

    def changed(sources=None):
        return [old != new for old, new in zip(before, states(sources or {}), strict=True)]

    files = [write(TRAIN, name) for name in ("a.csv", "ucr/A/A_TRAIN.tsv", "ucr/A/A_TEST.tsv")]
    before = states({})
    assert changed({"timeout": 1, "cache": "elsewhere"}) == [False, False, False]
    assert changed({"urls": ["http://127.0.0.1/{name}.zip"]}) == [False, False, True]
    with monkeypatch.context() as patch:
        patch.setenv("UCR_SOURCES", "package")
        assert changed() == [False, True, True]
    os.utime(files[2], ns=(1, 1))
    assert changed() == [False, True, False]
    os.utime(files[0], ns=(1, 1))
    assert changed() == [True, True, False]


def test_the_environment_overrides_the_config(monkeypatch):
    monkeypatch.setenv("UCR_DIR", "mine")
    monkeypatch.setenv("UCR_SOURCES", "package, folder")
    sources = Sources.from_config({"folder": "other", "order": ["archive"]})
    assert (sources.folder, sources.order) == ("mine", ("package", "folder"))
    monkeypatch.setenv("UCR_SOURCES", "pakage")
    with pytest.raises(InputError, match="UCR_SOURCES: unknown source 'pakage'"):
        Sources.from_config({})


def test_the_schemas_are_valid():
    for schema in (DataSpec.schema(), Sources.schema()):
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import nonsmooth.data.specs", "numpy pandas requests sktime"),
        (
            "from nonsmooth.data.loading import load_dataset;"
            "load_dataset('d', {'ucr': 'A'}, {'order': ['folder'], 'folder': '.'})",
            "requests sktime sklearn scipy",
        ),
    ],
)
def test_heavy_libraries_are_not_imported(write, code, unwanted):
    write("1\t0.5\n2\t1.5\n", "A_TRAIN.tsv"), write("1\t2.5\n", "A_TEST.tsv")
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not set(modules) & set(unwanted.split())
