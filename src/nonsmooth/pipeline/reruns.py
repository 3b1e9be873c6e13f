"""What Snakemake's reruns leave undone: lost records, and results on show that no longer hold."""

from collections.abc import Collection
from pathlib import Path
from typing import Any


def records_marker() -> str:
    """A file as old as Snakemake's records, to be an input of each rule that has no other.

    Snakemake notices changed settings only through its records, and trusts an output that has
    none. If they are lost, this file is newer than the results, and they are made again.
    """
    marker = Path(".snakemake/records_began")
    if not marker.exists():
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return str(marker)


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
            for file in job.output:
                Path(file).unlink(missing_ok=True)


def _changed(job: Any, workflow: Any) -> bool:
    params = workflow.persistence.params_changed(job)
    if job.params.get("fetched"):
        # The same data set is expected from any source.
        return bool(params) and repr(job.params.settings) in params.only_new
    return bool(params or workflow.dag.reason(job).updated_input)


def set_aside_removed(folder: Path, scenarios: Collection[str]) -> None:
    """Move the tables of scenarios that the config no longer has to `removed/`."""
    for scores in folder.glob("scores/*.json"):
        if scores.stem not in scenarios:
            (folder / "removed").mkdir(exist_ok=True)
            tables = (folder / "tables" / f"{scores.stem}.{end}" for end in ("md", "csv", "tex"))
            for file in filter(Path.exists, (*tables, scores)):
                file.replace(folder / "removed" / file.name)
