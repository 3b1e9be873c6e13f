"""The whole paper on the real data, from one default run.

It is held to values computed independently of this code, and its accounts to one another.
"""

import html
import json
import re
import shutil

import pytest

from nonsmooth.experiment.comparisons import paired
from nonsmooth.project import ROOT
from tests.workflow.projects import Project

pytestmark = pytest.mark.slow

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
METHODS = {"baseline": "Toolbox-style baseline", "uniform": "Uniform approximation"}


def grid(markdown, start):
    """The rows of the table that begins with `start`, as lists of cells."""
    block = markdown[markdown.index(start) :].partition("\n\n")[0]
    return [[x.strip() for x in line.split("|")[1:-1]] for line in block.splitlines()[2:]]


def prose(name):
    return " ".join((ROOT / name).read_text("utf-8").replace("*", "").split())


def words(text):
    """Of Markdown, LaTeX or HTML, with the marks between cells as single spaces."""
    text = text.replace(r"\textless{}", "&lt;")
    text = re.sub(
        r"<[^>]*>|\\begin\{tabular\}\S*?[rcl](@\{\})?\}|\\end\{tabular\}|\\stack", " ", text
    )
    return " ".join(re.sub(r"[|&{}]|\\\\", " ", html.unescape(text)).split())


def numbers(cell):
    return [float(x) for x in re.findall(r"[\d.]+", cell)]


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
    assert 100 * fits["accuracy"].median() == pytest.approx(expected, abs=2)


def test_pruning_keeps_the_reference_counts(paper):
    assert "(111 + 213)" in paper.text("tables/table_11.md")
    assert "(65 + 124)" in paper.text("tables/table_12.md")


def test_other_exact_optima_span_all_accuracies(paper):
    construction = json.loads(paper.text("exact_optima/table_02.json"))
    assert construction["rank"] == 1370
    assert [each["accuracy"] for each in construction["optima"]] == [0, 0.25, 0.5, 0.75, 1]
    assert max(each["train_loss"] for each in construction["optima"]) < 1e-8


def test_each_table_has_one_set_of_baseline_runs(paper):
    verdicts = paper.table("reconstruction/verdicts.csv")
    for row in verdicts.query("method == 'baseline' and reading == 'stated'").itertuples():
        runs = json.loads(paper.text(f"reconstruction/runs/{row.table}/baseline.json"))[
            "confusions"
        ]
        fits = paper.table().query("scenario == @row.table and model == 'mse'")
        table = paper.table(f"tables/{row.table}.csv").set_index("model")
        of_draws = row.table in ("table_08", "table_09", "table_10")
        assert len(runs) == row.runs
        assert list(map(json.loads, fits["confusion"])) == (runs[:10] if of_draws else runs)
        assert of_draws or table["confusion"]["mse"] == row.typical_confusion
        assert table["paired"].isna().all() == (row.table in ("table_11", "table_12"))
        first = fits.iloc[0]
        name = f"results/models/{row.table}/mse/draw{first['draw']}_seed{first['seed']}.json"
        assert (paper.folder / name).exists()


def test_the_readme_the_terminal_and_the_page_tell_one_story(paper):
    story = paper.printed[paper.printed.index("The paper claims") :].partition("All of it")[0]
    sentences = [line.removeprefix("- ") for line in story.splitlines() if line]
    first_screen = words(paper.text("report.html").partition("<nav>")[0])
    assert len(sentences) >= 7
    for sentence in sentences:
        assert sentence in first_screen
        assert sentence in prose("README.md")

    verdicts = paper.table("reconstruction/verdicts.csv")
    stated = verdicts.query("reading == 'stated'")
    read = verdicts.drop_duplicates(["table", "method"], keep="last")
    counts = [(group["p"] >= 0.05).sum() for group in (stated, read)]
    assert re.search(f"- {counts[0]} of the 24 published numbers .* and {counts[1]} under", story)
    typical = stated.pivot(index="table", columns="method", values="typical")
    ahead = [int(name[-2:]) for name in typical.query("uniform > baseline").index]
    assert numbers(re.search(r"Our typical run has it ahead in (.*)\.", story)[1]) == ahead


def test_every_format_shows_the_verdicts_numbers(paper):
    verdicts = paper.table("reconstruction/verdicts.csv").fillna({"published_confusion": ""})
    terminal = {int(row[0]): row for row in grid(paper.printed, "| Table | Published")}
    page, all_tables = words(paper.text("report.html")), words(paper.text("tables.tex"))
    assert len(verdicts) == 37
    for row in verdicts.itertuples():
        published, ours = (
            re.findall(r"[\d.]+", matrix)
            for matrix in (row.published_confusion, row.typical_confusion)
        )
        verdict = "consistent" if row.consistent else "not consistent"
        cells = [METHODS[row.method], str(row.published), *published, r"(\S+)", *ours]
        pattern = " ".join([*cells, r"(\S+) to (\S+) \S+", verdict])
        expected = pytest.approx([row.typical, row.range_low, row.range_high], abs=0.051)
        own = (words(paper.text(f"tables/{row.table}.{end}")) for end in ("md", "tex"))
        for text in (page, all_tables, *own):
            assert list(map(float, re.search(pattern, text).groups())) == expected

        line, place = terminal[int(row.table[-2:])], 2 if row.method == "baseline" else 5
        accuracy, word = (cell.split(" → ")[row.reading != "stated"] for cell in line[place:][:2])
        assert float(accuracy) == pytest.approx(row.typical, abs=0.051)
        assert word.startswith("yes") == row.consistent


def test_the_documented_table(paper):
    ours = grid(paper.text("overview.md"), "| Table | Published")
    documented = grid((ROOT / "docs/replication.md").read_text("utf-8"), "| Table | Published")
    assert len(documented) == 12
    for row, documented_row in zip(ours, documented, strict=True):
        for found, stated in zip(row, documented_row, strict=True):
            # Early stopping, and a close choice of pivot, follow the BLAS kernel's rounding.
            assert numbers(stated) == pytest.approx(numbers(found), abs=1), row[0]
            assert re.findall("yes|no", stated) == re.findall("yes|no", found), row[0]


def test_the_documented_error_rates_of_the_test(paper):
    page = paper.text("report.html")
    found = [float(share) for share in re.findall(r"cases \(([\d.]+)%\)", page)]
    sentences = re.search(r"It rejects .*?other method's", prose("docs/replication.md"))[0]
    assert [int(share) for share in re.findall(r"(\d+)%", sentences)] == pytest.approx(found, abs=3)
    assert "All 4,480 uniform runs were checked" in page


def test_the_page_gives_each_note_once(paper):
    notes = words(paper.text("report.html").partition('id="notes">')[2].partition("</ul>")[0])
    for start in ("The reading exchanges", "The training rows are fitted", "kept their random"):
        assert words(paper.text("report.html")).count(start) == notes.count(start) == 1


def test_table_8s_gap_between_the_tie_breaks_is_found(paper):
    fits = paper.table().query("scenario == 'table_08'").groupby("model")["accuracy"].agg(list)
    gap = paired(fits["uniform_min_norm"], fits["uniform_basic"])
    assert gap.low > 0.05 and gap.p_value < 0.001


def test_captions_leave_the_numbering_to_latex(paper):
    assert paper.text("tables.tex").count("\\caption") == 12
    for path in (paper.folder / "results").rglob("*.tex"):
        text = path.read_text("utf-8")
        assert "\\label{tab:" in text
        assert not re.search(r"\\caption\{.*Table \d", text)


def test_neither_a_new_scenario_nor_the_reconstruction_runs_a_population_again(paper, tmp_path):
    folder = shutil.copytree(paper.folder, tmp_path / "copy", symlinks=True)
    project = Project(folder, paper.environment)
    mine = {"dataset": "HandOutlines", "random": 20, "models": ["uniform_basic"]}
    project.edit("config.yaml", lambda config: config["scenarios"].update(mine=mine))
    assert project.pending() == {
        *("split/mine", "fit/mine/uniform_basic", "table/mine", "summary", "report")
    }
    assert project.pending("reconstruction") == {
        "reconstruction/optima/table_11.ranked",
        "reconstruction/optima/table_12.ranked",
        "reconstruction/report",
    }


def test_a_run_judges_its_own_published_table_alone_and_as_configured(tmp_path, ucr_dir):
    project = Project.create(tmp_path, UCR_DIR=str(ucr_dir))

    def change(config):
        table = {"models": ["mse"], "title": "Table 6: 50% & <b>_x", "latex_notes": False}
        config["scenarios"]["table_06"] |= table
        config["scenarios"]["mine"] = {"dataset": "HandOutlines", "random": 20}
        config |= {"only": ["table_06", "mine"], "reconstruction": {"runs": 40}}

    project.edit("config.yaml", change)
    printed = project.run()
    assert set(project.table("reconstruction/verdicts.csv")["table"]) == {"table_06"}
    assert len(project.table().query("scenario == 'table_06'")) == 40
    assert "| mine " in printed and "of the 2 published numbers" in printed
    assert "Other scenarios" in project.text("report.html")
    assert project.text("tables/table_06.md").startswith(r"# Table 6: 50% &amp; &lt;b&gt;\_x")
    assert r"\caption{50\% \& " in project.text("tables.tex")
    assert r"\parbox" not in project.text("tables.tex") + project.text("tables/table_06.tex")
