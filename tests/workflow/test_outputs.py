"""The pages in a browser, the tables in LaTeX, and users' text in each."""

import re
import shutil
import subprocess

import nbclient
import nbformat
import pytest
from playwright.sync_api import sync_playwright

from nonsmooth.project import ROOT
from tests.workflow.conftest import AWKWARD

pytestmark = pytest.mark.slow

CLIPPED_TABLES = """[...document.querySelectorAll('.scroll')]
    .filter(table => table.scrollWidth > table.clientWidth).map(table => table.innerText)"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize(
    ("project", "name", "text"),
    [
        ("small", "report.html", "small_three_classes"),
        ("small", "study/report.html", "Friedman"),
        ("small", "study/rare_groups/report.html", "not told the groups"),
        ("small", "study/measurements/report.html", "noise-free truth"),
        ("own", "report.html", AWKWARD),
        ("paper", "report.html", "Table 12"),
        ("reconstructed", "reconstruction/report.html", "The coin"),
        ("follow_up", "report.html", "Nadeau"),
    ],
    ids=[
        "small",
        "study",
        "rare_groups",
        "measurements",
        "own",
        "paper",
        "reconstructed",
        "follow_up",
    ],
)
def test_page_is_whole_and_alone(request, project, name, text, width):
    executable = program("chromium", "chromium-browser", "google-chrome")
    address = (request.getfixturevalue(project).folder / "results" / name).as_uri()
    messages, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", messages.append)
        page.on("request", lambda sent: requests.append(sent.url))
        page.goto(address)
        assert text in page.inner_text("body")
        assert page.locator("b").count() == 0
        assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if width == 1280:
            assert not page.evaluate(CLIPPED_TABLES)
        if width == 1280 and project == "paper":
            answer = page.locator("#findings").bounding_box()
            assert answer["y"] + answer["height"] <= 800
    assert not messages
    assert len([url for url in requests if not url.startswith("data:")]) == 1


@pytest.mark.parametrize(
    "project", ["small", "own", "extended", "paper", "reconstructed", "follow_up"]
)
def test_latex_compiles_and_fits_the_page(request, project, tmp_path):
    pdflatex = program("pdflatex")
    tables = sorted((request.getfixturevalue(project).folder / "results").rglob("*.tex"))
    assert tables
    body = "\\clearpage\n".join(table.read_text("utf-8") for table in tables)
    preamble = r"\documentclass[a4paper]{article}\textwidth=16cm\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "utf-8")
    command = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Overfull" not in result.stdout


def test_a_run_without_published_tables_says_nothing_of_the_paper(own):
    assert "<h1>Results</h1>" in own.text("report.html")
    shown = re.sub(r'src="[^"]*"', "", own.text("report.html")) + own.printed
    assert not re.search("the paper|published|consistent|Peiris", shown, re.IGNORECASE)
    assert not (own.folder / "results" / "reconstruction").exists()


def test_users_text_stays_text(own):
    assert not list(own.folder.rglob("hacked"))
    assert own.table("tables/mine.csv")["method"][0] == "'=1+1"
    markdown = own.text("tables/mine.md")
    assert markdown.startswith(r"# 50% &amp; &lt;b&gt;\_x \$(touch hacked) \`touch")
    assert r"\[a\] \| \*b\*" in markdown
    assert r"50\% \& \textless{}b\textgreater{}\_x" in own.text("tables/mine.tex")


def test_a_collapse_is_stated_in_every_format(own):
    for name in ("tables/mine.md", "tables/mine.tex", "report.html"):
        assert "collapsed in 1 of 1 fits" in own.text(name)
    assert own.table("tables/mine.csv")["collapsed_fits"].tolist() == [0, 1, 1, 0]
    assert "(collapsed)" in own.text("overview.md")


@pytest.mark.parametrize("name", ["method", "results"])
def test_notebook_runs(small_copy, name):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    folder = small_copy.folder / "notebooks"
    folder.mkdir()
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
