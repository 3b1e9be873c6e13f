"""How a table's LaTeX fits itself to the page."""

import re
import shutil
import subprocess

import pytest

from nonsmooth.report.formats import latex_table


def table(columns, rows=1, notes=()):
    return latex_table("t", "c", ["a"] * columns, [["12.5"] * columns] * rows, list(notes))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_takes_the_largest_font_that_fits(tmp_path):
    # Each table reports its font as it is measured.
    texts = (table(columns).replace("12.5", r"\probe12.5", 1) for columns in (3, 14, 18))
    (tmp_path / "t.tex").write_text(
        r"\documentclass{article}\makeatletter\def\probe{\xdef\size{\f@size}}\begin{document}"
        + "".join(text + r"\typeout{size \size}" for text in texts)
        + r"\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"size (\d+)", printed) == ["10", "9", "7"]
    assert "Overfull" not in printed


def test_without_notes_there_is_no_box_for_them():
    assert r"\parbox" in table(2, notes=["A note."])
    assert r"\parbox" not in table(2)
