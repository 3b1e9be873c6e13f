"""The whole paper on the real data, against values computed independently of this code."""

import json
import re

import pytest

from nonsmooth.experiment.comparisons import paired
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


def grid(markdown, start):
    """The heading and the rows of the table that begins with `start`, as lists of cells."""
    block = markdown[markdown.index(start) :].partition("\n\n")[0]
    header, _, *rows = ([x.strip() for x in line.split("|")[1:-1]] for line in block.splitlines())
    return header, rows


def prose(name):
    return " ".join((ROOT / name).read_text("utf-8").replace("*", "").split())


@pytest.mark.parametrize("number", REFERENCE)
def test_reference_matrices(paper, number):
    table = paper.table(f"tables/table_{number:02}.csv").set_index("model")
    ours = tuple(
        json.loads(table["confusion"][f"uniform_{name}"]) for name in ("basic", "min_norm")
    )
    assert ours == REFERENCE[number]


@pytest.mark.parametrize(("scenario", "expected"), [("table_01", 90), ("table_02", 83)])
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


@pytest.mark.parametrize(
    ("overview", "start"),
    [("overview.md", "| Scenario"), ("reconstruction/overview.md", "| Table | Published")],
)
def test_the_documented_tables(paper, overview, start):
    header, ours = grid(paper.text(overview), start)
    documented_header, documented = grid((ROOT / "docs/replication.md").read_text("utf-8"), start)
    assert (documented_header, len(documented)) == (header, 12)
    for row, documented_row in zip(ours, documented, strict=True):
        for column, *cells in zip(header, row, documented_row, strict=True):
            # Early stopping, and a close choice of pivot, follow the BLAS kernel's rounding.
            tolerance = {"mse": 1, "Ours": 1, "p": 0.1}.get(column, 0)
            found, stated = ([float(x) for x in re.findall(r"[\d.]+", cell)] for cell in cells)
            assert stated == pytest.approx(found, abs=tolerance), (row[0], column)


def test_the_readmes_counts(paper):
    verdicts = paper.table("reconstruction/verdicts.csv")
    stated = verdicts.query("reading == 'stated'")
    read = verdicts.drop_duplicates(["table", "method"], keep="last")
    counts = [(group["p"] >= 0.05).sum() for group in (stated, read)]
    readme = prose("README.md")
    assert len(stated) == len(read) == 24
    assert f"{counts[0]} of the 24 published numbers are consistent" in readme
    assert f"{counts[1]} are under two readings" in readme
    unexplained = re.search(r"Unexplained\.(.*?)\.", readme)[1]
    assert re.findall(r"(baseline|uniform) number of Table (\d+)", unexplained) == [
        (row.method, str(int(row.table[-2:]))) for row in read.query("p < 0.05").itertuples()
    ]
    ahead = re.search(r"run is ahead in (.*)\.", paper.text("reconstruction/overview.md"))[1]
    assert f"ahead only in {ahead}" in readme


def test_the_documented_worth_of_the_test(paper):
    page = paper.text("reconstruction/report.html")
    found = [float(share) for share in re.findall(r"cases \(([\d.]+)%\)", page)]
    sentences = re.search(r"It rejects .*?other method's", prose("docs/replication.md"))[0]
    assert [int(share) for share in re.findall(r"(\d+)%", sentences)] == pytest.approx(found, abs=3)
    assert "All 4,880 uniform runs were checked" in page


def test_table_8s_gap_between_the_tie_breaks_is_found(paper):
    fits = paper.table().query("scenario == 'table_08'").groupby("model")["accuracy"].agg(list)
    gap = paired(fits["uniform_min_norm"], fits["uniform_basic"])
    assert gap.low > 0.05 and gap.p_value < 0.001


def test_captions_leave_the_numbering_to_latex(paper):
    for path in (paper.folder / "results").rglob("*.tex"):
        text = path.read_text("utf-8")
        assert "\\label{tab:" in text
        assert not re.search(r"\\caption\{.*Table \d", text)
