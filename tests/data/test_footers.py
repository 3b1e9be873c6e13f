"""Rows below the table: refused by name, and passed over by `skip_footer`."""

import re

import numpy as np
import pytest

from nonsmooth.data import read_table
from nonsmooth.data.loading import load_files
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VALUES = np.random.default_rng(0).uniform([1, 20], [9, 50], size=(12, 2)).round(1)
STATISTICS = {
    "Total": np.sum,
    "Mean": np.mean,
    "SD": lambda values, axis: np.std(values, axis, ddof=1),
    "Median": np.median,
    "Min": np.min,
    "Max": np.max,
    "Streuung": np.std,
}
FIRST_COLUMNS = {
    "id": [f"S{row}" for row in range(12)],
    "site": ["north", "south", "east"] * 4,
    "year": ["2001", "2003", "2002"] * 4,
}


def table(first, footer):
    rows = [[first, "dose", "y"]]
    return (
        rows
        + [[a, *b] for a, b in zip(FIRST_COLUMNS[first], VALUES.tolist(), strict=True)]
        + footer
    )


def statistic(name, places):
    return [name, *STATISTICS[name](VALUES, axis=0).round(places).tolist()]


def check_footer(save, rows, count, **settings):
    """The message names the first row of the footer, and its advice gives the clean table."""
    settings = {"task": "regression"} | settings
    with pytest.raises(InputError, match=f"row 14 .*`skip_footer: {count}`") as raised:
        read_table(save(rows), **settings)
    assert "`ignore`" not in str(raised.value)
    X, y = read_table(save(rows), skip_footer=count, **settings)
    clean_X, clean_y = read_table(save(rows[:13]), **settings)
    assert (X.tolist(), y.tolist()) == (clean_X.tolist(), clean_y.tolist()) and len(y) == 12


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize("places", [1, 3])
@pytest.mark.parametrize(
    "names", ["Total", "Mean SD", "SD Mean", "Min Median Max", "Streuung Mean Total"]
)
def test_rows_of_statistics(save_csv, first, places, names):
    footer = [statistic(name, places) for name in names.split()]
    check_footer(save_csv, table(first, footer), len(footer))


def test_statistics_without_names(save_csv):
    rows = table("id", [statistic("Mean", 3), statistic("SD", 2)])
    check_footer(save_csv, [row[1:] for row in rows], 2)


def test_statistics_and_text_in_every_table_format(save):
    footer = [statistic("Mean", 3), [], statistic("SD", 3), ["End of report"], ["", "", ""], []]
    check_footer(save, table("site", footer), 3)


def test_a_count_that_is_too_low_is_corrected(save_csv):
    path = save_csv(table("id", [statistic("Mean", 3), statistic("SD", 3)]))
    with pytest.raises(InputError, match="`skip_footer: 2`"):
        read_table(path, task="regression", skip_footer=1)
    assert len(read_table(path, task="regression", skip_footer=0)[1]) == 14


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize("lines", [1, 4])
def test_lines_of_text(save, first, lines):
    notes = [[f"Checked on {day} May by the lab"] for day in range(1, lines + 1)]
    check_footer(save, table(first, notes), lines)


def test_a_note_that_spills_into_other_columns(save_csv):
    check_footer(save_csv, table("year", [["Source: lab", " May", " 2024"]]), 1)


def test_a_line_of_text_is_no_class(save_csv):
    rows = table("site", [["End of report"]])
    check_footer(save_csv, rows, 1, task="classification", label="site", missing="mark")


def test_a_line_that_is_dropped_anyway_is_not_refused(save_csv):
    path = save_csv(table("id", [["End of report"]]))
    assert len(read_table(path, task="regression", missing="drop")[1]) == 12


@pytest.mark.parametrize(
    ("head", "row", "name"),
    [
        ("a,label\n", "{},{}\n", "a.csv"),
        ("@relation r\n@attribute a real\n@attribute label {u,v}\n@data\n", "{},{}\n", "a.arff"),
        (
            "@problemName r\n@timeStamps false\n@univariate true\n@classLabel true u v\n@data\n",
            "{}:{}\n",
            "a.ts",
        ),
    ],
)
def test_a_footer_may_hold_anything(write, head, row, name):
    text = head + row.format(1.5, "u") + row.format(2.5, "v") + '\n"Größe, 1,2,3,4: 5\n\n'
    path = write(text.replace("\n", "\r\n").encode("utf-16"), name)
    assert read_table(path, skip_footer=1)[0].tolist() == [[1.5], [2.5]]
    with pytest.raises(InputError, match="no rows above `skip_footer`"):
        read_table(path, skip_footer=50)


def test_rows_cut_from_a_test_file_are_reported(save_csv):
    train = save_csv(table("id", [["End"]]))
    test = save_csv(table("id", []), "test")
    data = load_files({"train": train, "test": test, "task": "regression", "skip_footer": 1})
    assert re.search(r"test.csv: `skip_footer`.*row 12", " ".join(data.provenance["warnings"]))


@pytest.mark.parametrize("kind", ["offset", "grid", "small classes"])
def test_rows_of_data_are_not_taken_for_statistics(save_csv, kind):
    rng = np.random.default_rng(1)
    for rows in range(8, 28):
        values, task = rng.normal([51.5, 1013], [0.01, 0.5], size=(rows, 2)).round(4), "regression"
        if kind == "grid":
            values = np.outer(np.arange(1, rows + 1), [0.5, 2])
        elif kind == "small classes":
            values[:, 1], task = np.minimum(np.arange(rows) // 3, (rows - 4) // 3), "classification"
        assert len(read_table(save_csv([["a", "y"], *values.tolist()]), task=task)[1]) == rows
