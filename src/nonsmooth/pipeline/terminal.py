"""One progress display and then the results, while Snakemake's own account goes to its log.

Snakemake's `quiet` would hide errors and empty the log, so this filters the terminal alone.
"""

import atexit
import logging
import sys
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from nonsmooth.pipeline.job import FAILURE
from nonsmooth.report.summary import WARNING

MAX_OVERVIEW_LINES = 52
"""The lines for all of a run's *overviews*, or summaries of results: about one screen."""
FRAME_LINES = 4
"""The lines around each overview: two blank, the note of a cut, and the path of its report."""
MAX_WARNINGS = 10
"""The most warnings shown of an overview that is cut. Its file has them all."""
MAX_CAUSES = 10
"""The most failed jobs that are explained at the end. Snakemake has named them all before."""
QUOTED_LINES, QUOTED_WIDTH = 8, 200
"""How much is quoted of the end of a log that gives no cause: lines, and characters of each."""
PIPED_STEPS = 4
"""Where there is no terminal to draw a bar on, progress is this many lines."""
_WORTH_SHOWING = ("Nothing to be done", "Creating conda environment", "Terminating processes")
"""The starts of Snakemake's plain messages that explain a wait or an early end."""


class Terminal(logging.Filter):
    """A filter of Snakemake's terminal handler. It acts only once a run has started."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self.quiet = quiet
        self.running = False
        self.bar: tqdm[Any] | None = None
        self.subjects: dict[int, str] = {}
        self.causes: dict[int, str] = {}

    def attach(self, handler: logging.Handler) -> None:
        """Start to filter what this handler prints."""
        # First, to see the failures that `--quiet` hides.
        handler.filters.insert(0, self)
        # Snakemake has its last word after its `onerror`.
        atexit.register(self.print_causes)

    def filter(self, record: logging.LogRecord) -> bool:
        """Follow the run's events, and say whether the terminal should show this message."""
        details = vars(record)
        match details.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self.running = True
            case LogEvent.RUN_INFO if self.running and not self.quiet:
                self._start(details["stats"]["total"])
            case LogEvent.PROGRESS if self.bar is not None:
                self._advance(self.bar, details["done"], details["total"])
            case LogEvent.JOB_INFO:
                named = (f"{key} {value}" for key, value in details["wildcards"].items() if value)
                self.subjects[details["jobid"]] = ", ".join(named) or details["rule_name"]
            case LogEvent.JOB_ERROR:
                # Snakemake reports each failure twice.
                repeated = details["jobid"] in self.causes
                self.causes[details["jobid"]] = self._cause(details["jobid"], details["log"])
                if repeated:
                    return False
        shown = record.levelno > logging.INFO or str(record.msg).startswith(_WORTH_SHOWING)
        if shown and self.bar is not None:
            self.bar.clear()
        return shown or not self.running

    def _start(self, total: int) -> None:
        print(f"Running {total} jobs. Snakemake's log is in .snakemake/log.", file=sys.stderr)
        self.bar = tqdm(total=total, unit="job", disable=None, leave=False, smoothing=0)

    def _advance(self, bar: "tqdm[Any]", done: int, total: int) -> None:
        if not bar.disable:
            bar.update(done - bar.n)
        elif done * PIPED_STEPS // total > (done - 1) * PIPED_STEPS // total:
            print(f"{done} of {total} jobs done", file=sys.stderr)
        if done == total:
            bar.close()

    def _cause(self, job: int, logs: list[str]) -> str:
        """Say why a job failed, from the last error in its log."""
        subject = self.subjects.get(job, f"job {job}")
        for log in filter(Path.exists, map(Path, logs)):
            text = log.read_text("utf-8", "replace")
            _, found, cause = text.rpartition(f"\n{FAILURE}")
            if not found:
                cause = _unknown_cause(text)
            return f"  (log: {log})\nError: {subject}: {cause.strip()}"
        return f"Error: {subject}: see Snakemake's message above."

    def print_causes(self) -> None:
        """End a failed run with what went wrong, where the user will look first."""
        if self.bar is not None:
            self.bar.close()
        if self.causes:
            heading = f"\nFailed jobs: {len(self.causes)}. What depends on them is not up to date."
            print(heading, *list(self.causes.values())[:MAX_CAUSES], sep="\n", file=sys.stderr)


def _unknown_cause(log: str) -> str:
    """Quote the end of a log without an error, as when its job crashed or was killed."""
    lines = [f"    {line[:QUOTED_WIDTH]}" for line in log.splitlines() if line.strip()]
    if not lines:
        return "it stopped without giving a cause, and its log is empty."
    return "\n".join(["it stopped without giving a cause. Its log ends:", *lines[-QUOTED_LINES:]])


def print_overviews(paths: list[Path]) -> None:
    """Print these files in `MAX_OVERVIEW_LINES` lines, and say where the rest is.

    The shortest come first, and leave what they do not use of their share to the others. One that
    needs under a third of the lines that are left is printed whole.
    """
    overviews = [(path.read_text("utf-8").splitlines(), path) for path in paths]
    left = MAX_OVERVIEW_LINES
    for done, (lines, path) in enumerate(sorted(overviews, key=lambda each: len(each[0]))):
        share = max(left // (len(paths) - done) - FRAME_LINES, 0)
        short = len(lines) + FRAME_LINES <= left // 3
        shown = lines if short else _shortened(lines, path, share)
        print("", *shown, "", f"All of it: {path.with_name('report.html')}", sep="\n")
        left -= len(shown) + FRAME_LINES - 1


def _shortened(lines: list[str], path: Path, limit: int) -> list[str]:
    """Cut an overview to `limit` lines: at a table's end, if one lies in their second half."""
    if len(lines) <= limit:
        return lines
    # Warnings end an overview, and matter more than the rows that give way to them.
    warnings = [line for line in lines if line.startswith(WARNING)][: min(MAX_WARNINGS, limit)]
    rest = [line for line in lines if line not in warnings]
    room = limit - len(warnings)
    table_ends = (n for n in range(room, room // 2, -1) if not rest[n] and rest[n - 1][:1] == "|")
    end = next(table_ends, room)
    return [*rest[:end], f"... and {len(rest) - end} more in {path}", *warnings]
