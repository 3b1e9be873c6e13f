"""The whole paper on the real data, against values computed independently of this code."""

import json

import pytest

from nonsmooth.project import ROOT

# For each table, the matrices of `basic` and `min_norm`, from plain lstsq and pivoted QR.
REFERENCE = {
    1: ([[81, 52], [98, 139]], [[90, 43], [43, 194]]),
    2: ([[180, 182], [214, 424]], [[222, 140], [68, 570]]),
    3: ([[165, 197], [127, 511]], [[164, 198], [89, 549]]),
    4: ([[174, 188], [149, 489]], [[215, 147], [122, 516]]),
    5: ([[128, 234], [223, 415]], [[150, 212], [37, 601]]),
    6: ([[258, 104], [380, 258]], [[273, 89], [383, 255]]),
    7: ([[83, 279], [109, 529]], [[84, 278], [87, 551]]),
    11: ([[204, 158], [166, 472]], [[207, 155], [54, 584]]),
    12: ([[176, 186], [106, 532]], [[205, 157], [25, 613]]),
}


def grid(markdown):
    """The first table with a Scenario column, as a dict of cells for each row."""
    block = markdown[markdown.index("| Scenario") :].partition("\n\n")[0]
    header, _, *rows = ([x.strip() for x in line.split("|")[1:-1]] for line in block.splitlines())
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


@pytest.mark.parametrize("number", REFERENCE)
def test_reference_matrices(paper, number):
    table = paper.table(f"tables/table_{number:02}.csv").set_index("model")
    ours = tuple(
        json.loads(table["confusion"][f"uniform_{name}"]) for name in ("basic", "min_norm")
    )
    assert ours == REFERENCE[number]


@pytest.mark.parametrize(("scenario", "expected"), [("table_01", 89.7), ("table_02", 82.6)])
def test_baseline_median(paper, scenario, expected):
    fits = paper.table().query("scenario == @scenario and model == 'mse'")
    assert len(fits) == 21
    assert 100 * fits["accuracy"].median() == pytest.approx(expected, abs=2)


def test_pruning_keeps_the_reference_counts(paper):
    assert "(111 + 213)" in paper.text("tables/table_11.md")
    assert "(65 + 124)" in paper.text("tables/table_12.md")


def test_other_exact_optima_span_all_accuracies(paper):
    construction = json.loads(paper.text("exact_optima/table_02.json"))
    assert construction["rank"] == 1370
    assert [each["accuracy"] for each in construction["optima"]] == [0, 0.25, 0.5, 0.75, 1]
    assert max(each["train_loss"] for each in construction["optima"]) < 1e-8


def test_readme_figures(paper):
    ours, stated = grid(paper.text("overview.md")), grid((ROOT / "README.md").read_text("utf-8"))
    assert list(stated) == [f"Table {number}" for number in range(1, 13)]
    for table, cells in stated.items():
        for column, cell in ours[table].items():
            if column == "mse":  # Early stopping follows the BLAS kernel's rounding.
                assert float(cells[column]) == pytest.approx(float(cell), abs=1), table
            else:
                assert cells[column] == cell, (table, column)
