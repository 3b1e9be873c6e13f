"""What Snakemake's reruns leave undone: lost records, and results on show that no longer hold."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any


def fresh_input(*, renew: bool) -> str:
    """An empty file, newer than all results, to be the input of each rule that has no other.

    Snakemake notices changed settings only through its records, and trusts an output that has
    none, as after results are copied to another folder. A newer input reruns a job
    unless its checksum is on record, so this one reruns just the jobs that have no record.
    """
    path = Path(".snakemake/planned")
    if renew:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    return str(path)


def before_run(workflow: Any, scenarios: Collection[str]) -> None:
    if workflow.touch:
        return
    withdraw_outdated(workflow)
    shelter_fetched(workflow)
    for job in workflow.dag.needrun_jobs():
        for summary in (file for file in map(Path, job.output) if file.name == "summary.csv"):
            set_aside_removed(summary.parent, scenarios)


def after_run(workflow: Any) -> None:
    if not workflow.touch:
        withdraw_outdated(workflow)
        restore_fetched(workflow)


def withdraw_outdated(workflow: Any) -> None:
    """Delete the tables and reports known to be outdated, which the run may fail to replace.

    A job with an output marked `report` shows results. A table that is only made again, or a
    summary that only lacks a new scenario, is still right and stays.
    """
    dag = workflow.dag
    pending = list(dag.needrun_jobs())
    changed = [job for job in pending if _changed(job, workflow)]
    # A data set that has been fetched again may hold other rows.
    changed += [job for job in dag.finished_jobs if job.params.get("fetched")]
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


def _figures(scores: Path) -> list[Path]:
    return [scores.parent.with_name("figures") / f"{scores.stem}.{end}" for end in ("pdf", "svg")]


def _changed(job: Any, workflow: Any) -> bool:
    if job.params.get("fetched"):
        return False  # Any source should give the same rows.
    return bool(workflow.persistence.params_changed(job) or workflow.dag.reason(job).updated_input)


def shelter_fetched(workflow: Any) -> None:
    """Snakemake deletes a data set before it fetches it again, though the source may be gone.

    Its flag `update` would put the file back, but would then record the failed job as done.
    """
    for job in workflow.dag.needrun_jobs():
        if job.params.get("fetched") and (stored := Path(job.output.dataset)).exists():
            stored.replace(stored.with_suffix(".previous"))


def restore_fetched(workflow: Any) -> None:
    """Put back what was not replaced, with no record, so that the next run fetches it again."""
    for job in (job for job in workflow.dag.jobs if job.params.get("fetched")):
        stored = Path(job.output.dataset)
        previous = stored.with_suffix(".previous")
        if previous.exists() and not stored.exists():
            workflow.persistence.cleanup(job)
            previous.replace(stored)
        previous.unlink(missing_ok=True)


def set_aside_removed(folder: Path, scenarios: Collection[str]) -> None:
    """Move the tables and figures of scenarios that the config no longer has to `removed/`."""
    for scores in folder.glob("scores/*.json"):
        if scores.stem not in scenarios:
            (folder / "removed").mkdir(exist_ok=True)
            tables = (folder / "tables" / f"{scores.stem}.{end}" for end in ("md", "csv", "tex"))
            for file in filter(Path.exists, (*tables, *_figures(scores), scores)):
                file.replace(folder / "removed" / file.name)
