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

MAX_OVERVIEW_LINES = 48
MAX_WARNINGS = 10
MAX_CAUSES = 10
PIPED_STEPS = 4
"""Where there is no terminal to draw a bar on, progress is this many lines."""
_WORTH_SHOWING = ("Nothing to be done", "Creating conda environment", "Terminating processes")


class Terminal(logging.Filter):
    """A filter of Snakemake's terminal handler. It acts only once a run has started."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self.quiet = quiet
        self.running = False
        self.bar: tqdm[Any] | None = None
        self.subjects: dict[int, str] = {}
        self.causes: dict[int, str] = {}

    def attach(self, logger: logging.Logger) -> None:
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                # First, to see the failures that `--quiet` hides.
                handler.filters.insert(0, self)
                # Snakemake has its last word after its `onerror`.
                atexit.register(self.print_causes)

    def filter(self, record: logging.LogRecord) -> bool:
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
        subject = self.subjects.get(job, f"job {job}")
        for log in filter(Path.exists, map(Path, logs)):
            _, found, cause = log.read_text("utf-8", "replace").rpartition(f"\n{FAILURE}")
            if not found:
                cause = "it stopped without giving a cause, as when memory runs out."
            return f"  (log: {log})\nError: {subject}: {cause.strip()}"
        return f"Error: {subject}: see Snakemake's message above."

    def print_causes(self) -> None:
        if self.bar is not None:
            self.bar.close()
        if self.causes:
            heading = f"\nFailed jobs: {len(self.causes)}. What depends on them is not up to date."
            print(heading, *list(self.causes.values())[:MAX_CAUSES], sep="\n", file=sys.stderr)


def print_overview(path: Path) -> None:
    lines = path.read_text("utf-8").splitlines()
    if len(lines) > MAX_OVERVIEW_LINES:
        # Warnings end an overview, and matter more than the rows that give way to them.
        warnings = [line for line in lines if line.startswith(WARNING)][:MAX_WARNINGS]
        rest = [line for line in lines if line not in warnings]
        shown = rest[: MAX_OVERVIEW_LINES - len(warnings)]
        lines = [*shown, f"... and {len(rest) - len(shown)} more in {path}", *warnings]
    print("", *lines, "", f"All of it: {path.with_name('report.html')}", sep="\n")
