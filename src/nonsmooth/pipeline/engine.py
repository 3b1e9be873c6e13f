"""All that the pipeline asks of Snakemake beyond its rule language.

Snakemake documents its rules, but not the `workflow` object behind them, which a major version may
change. So no other module and no rule touches that object, and pyproject.toml bounds the version.

Most of this module closes one gap. Snakemake replaces an outdated output only when its job starts,
so a run that fails earlier would leave tables on show that no longer hold.
"""

import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from nonsmooth.pipeline import job_server
from nonsmooth.pipeline.config_files import is_deployed, module_config, project_config
from nonsmooth.pipeline.terminal import Terminal, print_overviews

_DEFAULT_RATE_LIMIT = (100, 1)
"""Jobs, and the seconds in which they may start, unless `--max-jobs-per-timespan` is given."""
_MANY_JOBS = 8
"""From this many jobs on, `job_server.py` saves more time on imports than its start takes."""
_FOR_RIVALS = [
    "nonsmooth.experiment.rivals",
    "nonsmooth.experiment.tuning",
    "sklearn.linear_model",
    "sklearn.neighbors",
]
"""What the job server also imports for scikit-learn's estimators. Its other modules add little."""


class Engine:
    """The running Snakemake, as this pipeline's rules see it.

    Parameters
    ----------
    workflow : snakemake.workflow.Workflow
        The global of that name in a Snakefile. The rules keep the engine in their global `engine`.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._namespace = workflow.modifier.globals
        self._is_module = not workflow.modifier.is_main_snakefile()

    @property
    def uses_conda(self) -> bool:
        """Whether jobs run in the environment of `--sdm conda`."""
        methods = self._workflow.deployment_settings.deployment_method
        return any(str(method).lower() == "conda" for method in methods)

    def asked_for(self, rule: str) -> bool:
        """Whether the command line names this rule as a target, under any module's prefix."""
        settings = self._workflow.dag_settings
        return any(target.endswith(rule) for target in (settings.targets if settings else ()))

    def read_config(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The whole config. `given` is the Snakefile's `config`, which only a module needs."""
        workflow = self._workflow
        if self._is_module:
            # `config: config` hands over the parent's whole config, and not a section of it.
            is_whole = given == workflow.modifier.parent_modifier.globals["config"]
            if not (is_whole and is_deployed(workflow.configfiles)):
                return module_config(given)
        beside = Path(workflow.basedir)
        folders = [Path(), beside.parent if beside.name == "workflow" else beside]
        command_line = workflow.config_settings
        return project_config(folders, command_line.configfiles, command_line.config)

    def fresh_input(self) -> str:
        """An empty file, newer than all results, to be the input of each rule that has no other.

        Snakemake notices changed settings only through its records, and trusts an output that has
        none, as after results are copied to another folder. A newer input reruns a job
        unless its checksum is on record, so this one reruns just the jobs that have no record.
        """
        path = Path(".snakemake/planned")
        if self._workflow.is_main_process:
            path.parent.mkdir(exist_ok=True)
            path.touch()
        return str(path)

    def take_terminal(self, logger: logging.Logger) -> None:
        """Show a progress bar in place of Snakemake's account, unless the user asked for that."""
        shown = self._workflow.output_settings
        wants_account = shown.dryrun or shown.verbose or shown.printshellcmds
        if self._workflow.is_main_process and not (self._is_module or wants_account):
            for handler in logger.handlers:
                if handler.name == "DefaultStreamHandler":
                    Terminal(quiet=bool(shown.quiet)).attach(handler)

    def hook_into_parent(self) -> None:
        """Have a parent workflow run this module's handlers, after any that it has so far.

        Snakemake runs only those of the main Snakefile. One that the parent declares later
        replaces the pair, and must call ours itself. Calling ours twice does no harm.
        """
        if self._is_module:
            for event in ("onstart", "onsuccess", "onerror"):
                theirs = getattr(self._workflow, f"_{event}")
                setattr(self._workflow, f"_{event}", _in_turn(theirs, self._namespace[event]))

    def before_run(self, scenarios: Collection[str]) -> None:
        """The handler `onstart`. `scenarios` are all that the config has."""
        if self._workflow.touch:
            return
        self._lift_rate_limit()
        self._withdraw_outdated()
        self._shelter_fetched()
        self._start_job_server()
        for job in self._own(self._workflow.dag.needrun_jobs()):
            for summary in (file for file in map(Path, job.output) if file.name == "summary.csv"):
                _set_aside_removed(summary.parent, scenarios)

    def after_run(self) -> None:
        """The handler `onerror`, and the first half of `onsuccess`."""
        if not self._workflow.touch:
            self._withdraw_outdated()
            self._restore_fetched()

    def print_results(self) -> None:
        """Print the overview of each target that the run was asked for."""
        asked_for = {Path(file) for job in self._workflow.dag.targetjobs for file in job.input}
        overviews = (path for path in sorted(asked_for) if path.name == "overview.md")
        print_overviews(list(filter(Path.exists, overviews)))

    def _own(self, jobs: Iterable[Any]) -> list[Any]:
        """Leave out the jobs of a parent workflow and of its other modules."""
        # Each `use rule` reads a module's rules again, in new globals with the same `config`.
        return [
            job
            for job in jobs
            if isinstance(job.rule.module_globals.get("engine"), Engine)
            and job.rule.module_globals["config"] is self._namespace["config"]
        ]

    def _lift_rate_limit(self) -> None:
        """Drop the default limit on starting jobs, which is there to spare a cluster's queue.

        With a limit, each job that ends starts a timer, which wakes the scheduler every second
        from then on, so n jobs cost n² wake-ups. No option turns it off, and a longer time span
        only delays the exit by as much, since Python waits for the last timer.
        """
        workflow = self._workflow
        limit = workflow.scheduling_settings.max_jobs_per_timespan
        is_default = limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT
        if is_default and workflow.local_exec:
            workflow.scheduler.job_rate_limiter = None

    def _start_job_server(self) -> None:
        """Start the job server, if the jobs are many and share this machine and this Python."""
        jobs = self._own(self._workflow.dag.needrun_jobs())
        shared = self._workflow.local_exec and not (self.uses_conda or self._is_module)
        if shared and len(jobs) >= _MANY_JOBS and job_server.ADDRESS not in os.environ:
            # For one or two jobs, importing scikit-learn beforehand would only delay the others.
            importing = sum(bool(job.params.get("imported")) for job in jobs)
            job_server.start(_FOR_RIVALS if importing > 2 else [])

    def _withdraw_outdated(self) -> None:
        """Delete the tables and reports known to be outdated, which the run may fail to replace.

        A job with an output marked `report` shows results. A table that is only made again, or a
        summary that only lacks a new scenario, is still right and stays.
        """
        dag = self._workflow.dag
        pending = self._own(dag.needrun_jobs())
        changed = [job for job in pending if self._has_changed(job)]
        # A data set that has been fetched again may hold other rows.
        changed += filter(_fetches, self._own(dag.finished_jobs))
        for job in set(dag.bfs(dag.depending, *changed)).intersection(pending):
            if any("report" in file.flags for file in job.output):
                for path in map(Path, job.output):
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink(missing_ok=True)
            if job.output.get("tables") and (scores := job.output.get("scores")):
                # The run may not ask for this figure, as after its scenario has lost its sweep.
                for figure in _figures(Path(scores)):
                    figure.unlink(missing_ok=True)

    def _has_changed(self, job: Any) -> bool:
        """Whether the job's settings or inputs have changed, so its old result may be wrong."""
        if _fetches(job):
            return False  # Any source should give the same rows.
        workflow = self._workflow
        new_settings = workflow.persistence.params_changed(job)
        return bool(new_settings or workflow.dag.reason(job).updated_input)

    def _shelter_fetched(self) -> None:
        """Move aside each data set that is to be downloaded again, in case the download fails.

        Snakemake would delete it first, though the source may be gone. Its flag `update` would put
        the file back, but would then record the failed job as done.
        """
        for job in filter(_fetches, self._own(self._workflow.dag.needrun_jobs())):
            if (stored := Path(job.output.dataset)).exists():
                stored.replace(stored.with_suffix(".previous"))

    def _restore_fetched(self) -> None:
        """Put back what was not replaced, with no record, so that the next run fetches it again."""
        for job in filter(_fetches, self._own(self._workflow.dag.jobs)):
            stored = Path(job.output.dataset)
            previous = stored.with_suffix(".previous")
            if previous.exists() and not stored.exists():
                self._workflow.persistence.cleanup(job)
                previous.replace(stored)
            previous.unlink(missing_ok=True)


def _in_turn(theirs: Callable[[Any], None], ours: Callable[[], None]) -> Callable[[Any], None]:
    """A handler that calls a parent workflow's, and then ours."""

    def handler(log: Any) -> None:
        theirs(log)
        ours()

    return handler


def _fetches(job: Any) -> bool:
    """Whether the job gets a data set from the UCR archive or one of its mirrors."""
    return bool(job.params.get("fetched"))


def _figures(scores: Path) -> list[Path]:
    """The paths of the figures of the scenario that has this file of scores."""
    return [scores.parent.with_name("figures") / f"{scores.stem}.{end}" for end in ("pdf", "svg")]


def _set_aside_removed(folder: Path, scenarios: Collection[str]) -> None:
    """Move the tables and figures of scenarios that the config no longer has to `removed/`."""
    for scores in folder.glob("scores/*.json"):
        if scores.stem not in scenarios:
            (folder / "removed").mkdir(exist_ok=True)
            tables = (folder / "tables" / f"{scores.stem}.{end}" for end in ("md", "csv", "tex"))
            for file in filter(Path.exists, (*tables, *_figures(scores), scores)):
                file.replace(folder / "removed" / file.name)
