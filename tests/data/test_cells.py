"""What a cell becomes: `missing_values`, `dates`, codes and units, in training and in new rows."""

import json
from datetime import date, datetime

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from nonsmooth.cli import main
from nonsmooth.data import read_table
from nonsmooth.data.columns import Columns
from nonsmooth.data.reading import read_matching, read_training
from nonsmooth.data.settings import DataSpec, Reading
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::DeprecationWarning")

NAN = np.nan
ARFF = "@relation r\n@attribute a real\n@attribute b {}\n@attribute label {{u,v}}\n@data\n"
TS = "@problemName r\n@timeStamps false\n@univariate true\n@classLabel true u v\n@data\n"


def read_new(columns, path, **settings):
    """Read rows to predict with `columns` as a saved model recalls them."""
    stored = json.dumps(msgspec.to_builtins(columns, str_keys=True), allow_nan=False)
    recalled = msgspec.convert(json.loads(stored), Columns, str_keys=True)
    return read_matching(path, Reading.of(settings), recalled, labelled=None)


def texts(table, feature=0):
    return [table.categories[feature][int(code)] for code in table.X[:, feature]]


@pytest.mark.parametrize(
    ("cell", "given"),
    [
        ("ND", "ND"),
        (" <0.05 ", "<0.05"),
        (-9999, -9999),
        (-9999.0, "-9999"),
        (-99.9, -99.9),
        (-99.9, "-99.9"),
        (-99.9, "-99,9"),
        ("inf", float("inf")),
    ],
)
def test_missing_values_in_every_role(save, cell, given):
    rows = [
        ["a", "mass", "site", "code", "day", "w", "y"],
        [cell, cell, cell, cell, cell, cell, 0.5],
        [1.5, "2 kg", "north", 1, date(1970, 1, 3), 2, cell],
        [2.5, "-9999 kg" if cell == -9999 else cell, "north", 1, cell, 3, 1.5],
        [cell],
        ["Checked"],
    ]
    rows[4] += rows[3][1:]
    settings = {"task": "regression", "weight": "w", "categories": ["code"], "dates": ["day"]}
    spec = DataSpec.of(settings | {"missing_values": [given], "skip_footer": 1})
    table = read_training(save(rows), spec)
    expected = [[NAN] * 5, [1.5, 2, 0, 0, 2], [2.5, NAN, 0, 0, NAN], [NAN, NAN, 0, 0, NAN]]
    assert_array_equal(table.X, expected)
    assert_array_equal([table.labels, table.weights], [[0.5, NAN, 1.5, 1.5], [NAN, 2, 3, 3]])
    assert_array_equal(read_new(table.columns, save(rows[:-1], "new")).X, expected)


def test_a_missing_value_is_no_index_of_a_category_or_count_of_days(save):
    rows = [
        ["site", "day", "a", "label"],
        *[["p", "1970-01-01", 0, "u"], ["q", "1970-01-02", 2.5, "v"]] * 2,
    ]
    table = read_training(save(rows), Reading(missing_values=[0, 1], dates=["day"]))
    assert_array_equal(table.X, [[0, 0, NAN], [1, 1, 2.5]] * 2)


def test_a_first_row_of_missing_values_is_no_header(save):
    rows = [["ND", "ND"], [1.5, 2.5], ["ND", 3.5], [4.5, 0.5]]
    spec = Reading(task="regression", label=1, missing_values=["ND"])
    for header in ([], [["ND", "y"]]):
        table = read_training(save(header + rows), spec)
        assert not table.notes and table.columns.names == (header or [None])[0]
        assert_array_equal(table.X[-3:, 0], [1.5, NAN, 4.5])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (ARFF.format("real") + "1,2,u\nND,3,v\n4,-9,u\n5,6,v\n", "a.arff"),
        (TS + "1,2:u\nND,3:v\n4,-9.0:u\n5,6:v\n", "a.ts"),
        ("u 1 2\nv ND 3\nu 4 -9.0e0\nv 5 6\n", "A_TRAIN.txt"),
    ],
)
def test_missing_values_in_other_formats(write, text, name):
    X, _ = read_table(write(text, name), missing_values=["ND", -9], missing="drop")
    assert X.tolist() == [[1, 2], [5, 6]]


def test_a_class_that_is_also_a_missing_value_can_be_kept(save):
    path = save([["a", "label"], [1.5, 0], [0, 1], [2.5, 1], [3.5, 0]])
    with pytest.raises(InputError, match=r"'0' is read as a missing label.*`labels_as_text"):
        read_table(path, missing_values=[0])
    X, y = read_table(path, missing_values=[0], missing="drop", labels_as_text=True)
    assert (X.tolist(), y.tolist()) == ([[1.5], [2.5], [3.5]], ["0", "1", "0"])


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        (date(2025, 1, 6), 20094),
        (datetime(2025, 1, 6, 18), 20094.75),
        ("2025-01-06T18:00+06:00", 20094.5),
        (" 2025/1/6 ", 20094),
        (20250106, 20094),
        ("2025-01", 20089),
        ("1969-12-31", -1),
    ],
)
def test_dates_count_days_from_1970(save, cell, days):
    rows = [["", "a", "label"], [cell, 1.5, "u"], [date(1970, 1, 2), 2.5, "v"], ["NA", 3.5, "u"]]
    table = read_training(save(rows), Reading(dates=[0]))
    assert_array_equal(table.X[:, 0], [days, 1, NAN])
    assert read_new(table.columns, save(rows[:2], "new")).X.tolist() == [[days, 1.5]]


@pytest.mark.parametrize(
    "cell", ["01/02/2025", "1.2.25", "25-01-02", "today", 45658, 2025.5, 250102, "2025-13-01"]
)
def test_a_date_that_is_not_iso_is_refused(save, cell):
    rows = [["day", "a", "label"], ["2025-01-01", 1.5, "u"], [cell, 2.5, "v"]]
    with pytest.raises(InputError, match=r"row 3, column 'day'.*not an ISO date.*year first"):
        read_table(save(rows), dates=["day"])


def test_dates_in_arff(write):
    path = write(ARFF.format("date") + "1,'1970-01-02T12:00:00',u\n2,?,v\n", "a.arff")
    assert read_table(path, dates=["b"], missing="drop")[0].tolist() == [[1, 1.5]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"categories": ["day"]}, "also in `categories`"),
        ({"label": "day"}, "also the label"),
        ({"missing": "interpolate"}, "holds dates"),
    ],
)
def test_dates_have_one_role(write, settings, message):
    with pytest.raises(InputError, match=message):
        read_table(write("day,a,label\n2025-01-01,1.5,u\n"), dates=["day"], **settings)


def test_a_row_number_and_a_date_are_named_in_one_message(save):
    rows = [["t", "day", "y"], *([n, date(2025, 1, n), n * 7 % 5 + 0.5] for n in range(1, 13))]
    with pytest.raises(InputError, match=r"'t' numbers the rows.*'day'.*date.*`dates`") as raised:
        read_table(save(rows), task="regression")
    assert "`categories`" not in str(raised.value)
    assert read_table(save(rows), task="regression", ignore=["t"], dates=["day"])[0].shape == (
        12,
        1,
    )


def test_the_command_line_recalls_dates_and_missing_values(write, tmp_path, capsys):
    rows = "".join(f"1970-01-{n + 1:02},{2 * n + 1}\n" for n in range(6))
    train, model = write(f"day,y\n{rows}ND,4\n1970-02-01,-9999\nEnd\n"), str(tmp_path / "m.json")
    options = "--task regression --dates day --missing-values ND --missing-values -9999"
    options += " --missing drop --skip-footer 1"
    assert main(["fit", str(train), "--out", model, *options.split()]) == 0
    capsys.readouterr()
    assert main(["predict", model, str(write("day\nND\n1970-01-21\n", "new.csv"))]) == 0
    row, prediction = capsys.readouterr().out.split()[1].split(",")
    assert (row, float(prediction)) == ("3", pytest.approx(41))


@pytest.mark.parametrize(
    "codes",
    [
        ["manual", "2sp", "cvt", "3sp", "4sp"],
        ["1a", "1b", "2a", "3a"],
        ["placebo", "5 mg", "10 mg"],
    ],
)
def test_codes_may_start_with_a_digit(write, codes):
    path = write("code,label\n" + "".join(f"{code},u\n{code},v\n" for code in codes))
    assert read_training(path, Reading()).categories == {0: sorted(codes)}


@pytest.mark.parametrize("cells", [["1.5 kg", "2.5 kg", "ND"] * 3, ["1 kg", "2 kg"] * 3 + ["ND"]])
def test_a_stray_word_does_not_turn_measurements_into_codes(write, cells):
    with pytest.raises(InputError, match=r"'ND' is not a number.*`missing_values`"):
        read_table(write("mass,label\n" + "".join(f"{cell},u\n" for cell in cells)))


def test_a_code_is_one_category_however_its_number_is_spelt(write, save):
    train = write("code,label\n1,u\n1.0,v\n2.50,u\n007,v\n10,u\n", "train.csv")
    table = read_training(train, Reading(categories=["code"]))
    assert texts(table) == ["1", "1", "2.5", "007", "10"]
    rows = [["code", "note"], [1.0, "a"], [2.5, "a"], ["1e+01", "a"], ["007", "a"]]
    assert texts(read_new(table.columns, save(rows))) == ["1", "2.5", "10", "007"]


def test_codes_that_differ_only_in_spelling_stay_apart(write):
    table = read_training(write("code,label\n1.1,u\n1.10,v\n"), Reading(categories=["code"]))
    assert texts(read_new(table.columns, write("code\n1.10\n", "new.csv"))) == ["1.10"]
    assert texts(table) == ["1.1", "1.10"]


def test_an_older_model_keeps_the_spelling_of_its_codes(write):
    older = Columns(["code", "label"], 2, 1, [0], None, [0], [0])
    assert texts(read_new(older, write("code\n1.0\n1\n"))) == ["1.0", "1"]


@pytest.mark.parametrize(("trained", "new"), [("15%", "0.15"), ("0.15", "15%")])
def test_per_cent_in_only_one_file_is_refused(write, trained, new):
    table = read_training(write(f"share,label\n{trained},u\n"), Reading())
    with pytest.raises(InputError, match=r"row 2, column 'share'.*as in training"):
        read_new(table.columns, write(f"share\n{new}\n", "new.csv"))


def test_a_training_file_with_points_does_not_make_commas_thousands(write):
    table = read_training(write("a,b,label\n1.5,2.5,u\n"), Reading())
    with pytest.raises(InputError, match=r"may be 1234 or 1\.234"):
        read_new(table.columns, write("a;b\n1,234;2,500\n", "new.csv"))


def test_a_late_decimal_comma_holds_for_every_column(write):
    X, _ = read_table(write("a\tb\tlabel\n" + "1\t2\tu\n" * 150 + "1.234\t2,5\tv\n"))
    assert X[-1].tolist() == [1234, 2.5]


def test_a_merged_cell_names_the_subject_of_all_its_rows(tmp_path):
    book = Workbook()
    for row in [["id", "a", "label"], ["P1", 1.5, "u"], [None, 2.5, "u"], ["P2", 3.5, "v"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    table = read_training(tmp_path / "a.xlsx", Reading())
    assert table.subjects["column 'id'"].tolist() == ["P1", "P1", "P2"]
