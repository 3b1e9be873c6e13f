"""Labels that are classes, and labels that are measured."""

from contextlib import nullcontext

import numpy as np
import pytest

from nonsmooth import UniformClassifier
from nonsmooth.data import read_table
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_dataset, load_files, load_new_rows
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)


def table(labels):
    return "a,target\n" + "".join(f"{n * 37 % 101}.5,{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "setting"),
    [
        (RNG.integers(25, 350, 440), "`task: regression`"),
        (RNG.normal(60, 9, 5000).round(), "`task: regression`"),
        (RNG.normal(size=500).round(1), "`task: regression`"),
        ([f"S{n}" for n in range(12)], "`label`"),
    ],
)
def test_measurements_and_names_are_no_classes(write, labels, setting):
    with pytest.raises(InputError, match=f"column 'target' has .* not classes.*{setting}"):
        load_files({"train": write(table(labels))})
    data = load_files({"train": write(table(labels)), "labels_as_text": True})
    assert data.y.tolist() == list(map(str, labels))


@pytest.mark.parametrize(
    ("labels", "refused"),
    [
        (RNG.normal(60, 9, 5000).round(), True),
        (RNG.integers(20, 45, 60), True),
        (np.repeat(np.arange(40) * 10, 2), False),
        (np.repeat(np.arange(30), [5] * 25 + [1] * 5), False),
    ],
)
def test_files_and_estimators_agree_on_what_is_a_measurement(write, labels, refused):
    X = np.arange(len(labels))[:, None] + 0.5
    with pytest.raises(InputError, match="not classes") if refused else nullcontext():
        load_files({"train": write(table(labels))})
    with pytest.raises(InputError, match="like a measurement") if refused else nullcontext():
        UniformClassifier(multiclass="one_vs_rest").fit(X, labels)


def test_many_classes_of_few_rows_are_classes(write):
    assert len(set(load_files({"train": write(table(list(range(52)) * 2))}).y)) == 52
    once = table("abcdef")
    data = load_files({"train": write(once), "test": write(once, "b.csv")})
    assert data.n_train == 6 and data.task == "classification"


def test_a_drop_that_leaves_one_class_is_named(write):
    with pytest.raises(InputError, match=r"`missing: drop` dropped 2 of 4 rows.*'u'"):
        load_files({"train": write("a,label\n1.5,u\n?,v\n2.5,u\n?,v\n"), "missing": "drop"})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("x,y\n1.5,10.25\n2.5,-3\n", "a.csv"),
        ("x;target\n1,5;10,25 €\n2,5;-3 €\n", "a.csv"),
        ("@relation r\n@attribute a real\n@attribute b real\n@data\n1.5,10.25\n2.5,-3\n", "a.arff"),
        (
            "@problemName r\n@timeStamps false\n@univariate true\n@targetLabel true\n@data\n"
            "1.5:10.25\n2.5:-3\n",
            "a.ts",
        ),
    ],
)
def test_measured_labels_are_read_as_numbers(write, text, name):
    X, y = read_table(write(text, name), task="regression")
    assert (X.tolist(), y.tolist(), y.dtype) == ([[1.5], [2.5]], [10.25, -3], np.float64)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2.5\n", "cannot tell which column is the label"),
        ("a,y\n1.5,2.5\n2.5,high\n", "row 3, column 'y': 'high' is not a number"),
        ("a,y\n1.5,2.5\n2.5,NA\n", "row 3, column 'y' has no label"),
        ("a,y\n1.5,2.5\n2.5,inf\n", "row 3, column 'y' is infinite"),
        ("a,y\n1.5,1\n2.5,2\n0.5,4\n3.5,5\n8,12\n", "row 6 holds the totals"),
    ],
)
def test_faults_of_measured_labels(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text), task="regression")


def test_the_task_stays_with_the_data_set_and_the_inputs(write, tmp_path):
    path = write("a,y\n" + "".join(f"{n}.5,{n * n}\n" for n in range(20)))
    spec = {"file": str(path), "test_share": 0.25, "task": "regression"}
    load_dataset("d", spec, {}).save(tmp_path / "d.npz")
    data = Dataset.load(tmp_path / "d.npz")
    assert (data.task, data.n_train) == ("regression", 15)
    assert data.y.tolist() == ((data.X[:, 0] - 0.5) ** 2).tolist()
    new = load_new_rows(write("a,y\n3.5,unknown\n", "new.csv"), data.inputs, 1, {})
    assert new.X.tolist() == [[3.5]]
