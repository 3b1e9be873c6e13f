"""What a run prints. The folder `own` is one that release 0.2.0's `init` made."""

import os
import pty
import subprocess

import pytest

from nonsmooth.pipeline.terminal import print_overviews


@pytest.mark.parametrize("name", ["small", pytest.param("own", marks=pytest.mark.slow)])
def test_a_run_shows_progress_and_then_the_results(request, name):
    project = request.getfixturevalue(name)
    progress, _, results = project.printed.partition("Test accuracy (%)")
    assert len(project.printed.splitlines()) <= 60
    assert progress.count("jobs done") == 4
    assert results.rstrip().endswith("report.html")
    (log,) = project.folder.glob(".snakemake/log/*.log")
    assert "rule fit:" in log.read_text("utf-8")


@pytest.mark.slow
def test_a_terminal_gets_one_bar(own_copy):
    import termios

    (own_copy.folder / "results/summary.csv").unlink()
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    own_copy.run(stdout=subprocess.DEVNULL, stderr=theirs)
    shown = os.read(ours, 10_000).decode()
    assert "| 0/2 [" in shown
    assert "jobs done" not in shown
    assert "rule" not in shown


def test_a_long_overview_is_cut(tmp_path, capsys):
    (tmp_path / "overview.md").write_text("| row |\n" * 200)
    print_overviews([tmp_path / "overview.md"])
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 52
    assert "152 more in" in printed


def test_several_overviews_share_the_lines_and_keep_whole_tables(tmp_path, capsys):
    paths = [tmp_path / f"{name}.md" for name in "abc"]
    for path in paths:
        path.write_text(("Title:\n\n" + f"| {path.stem} |\n" * 9 + "\n") * 4)
    print_overviews(paths)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 52
    assert [printed.count(f"| {name} |") for name in "abc"] == [9, 9, 9]


def test_warnings_outlast_the_cut(tmp_path, capsys):
    (tmp_path / "overview.md").write_text("| row |\n" * 200 + "\n    Warning: rows repeat.\n")
    print_overviews([tmp_path / "overview.md"])
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 52
    assert "rows repeat" in printed
