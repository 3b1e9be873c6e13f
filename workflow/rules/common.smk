import os
import sys
import sysconfig
import time
from pathlib import Path

from nonsmooth.errors import InputError
from nonsmooth.pipeline.plan import job, load_plan
from nonsmooth.pipeline.runner import logged_errors

try:
    # Snakemake does not tell a Snakefile its targets.
    plan = load_plan(config, workflow.overwrite_configfiles, sys.argv[1:])
except InputError as error:
    sys.exit(f"Error in the config. {error}")

STARTED = time.time()
ENVIRONMENT = "../envs/nonsmooth.yaml"

# Jobs find `nonsmooth-job` even if Snakemake's environment was not activated.
os.environ.update(
    PATH=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
)

# Snakemake notices changed settings only through its records. If those are lost, as when results
# are copied to another folder, this file is newer than the results and they are made again.
RECORDS_BEGAN = Path(".snakemake/records_began")
if not RECORDS_BEGAN.exists():
    RECORDS_BEGAN.parent.mkdir(exist_ok=True)
    RECORDS_BEGAN.touch()


report: "../report/workflow.rst"


wildcard_constraints:
    suite="(literal/|extensions/)?",
    dataset=r"[\w-]+",
    scenario=plan.pattern("scenarios"),
    model=plan.pattern("models"),


def dataset_file(wildcards):
    return f"data/datasets/{plan.dataset_of(wildcards.scenario)}.npz"


def fit_files(wildcards):
    models = plan.models(wildcards.suite, wildcards.scenario)
    return [f"results/fits/{wildcards.scenario}/{model}.npz" for model in models]


def score_files(wildcards):
    names = plan.scenarios(wildcards.suite)
    return [f"results/{wildcards.suite}scores/{name}.json" for name in names]


def suite_files(suite):
    tables = expand(
        "results/{suite}tables/{scenario}.{format}",
        suite=suite,
        scenario=plan.scenarios(suite),
        format=["md", "csv", "tex"],
    )
    return [*tables, f"results/{suite}summary.csv", f"results/{suite}report.html"]


def memory(base_mb, per_input_mb):
    return lambda wildcards, input: base_mb + round(per_input_mb * input.size_mb)


def suite_label(wildcards):
    return wildcards.suite[:-1].capitalize() or "Replication"


def withdraw_outdated():
    """If this run fails or is killed, no table may go on showing a result that no longer holds."""

    def to_be_replaced(*names):
        jobs = (job for job in workflow.dag.needrun_jobs() if job.rule.name in names)
        return [
            Path(file) for job in jobs for file in job.output if Path(file).exists()
        ]

    # A summary that only lacks a new scenario is still right, and stays.
    if parts := to_be_replaced("table", "function_table", "study_score"):
        for file in parts + to_be_replaced(
            "summary", "replication_report", "study_report"
        ):
            file.unlink()


def print_overviews():
    targets = {job.rule.name for job in workflow.dag.targetjobs}
    for target, folder in OVERVIEWS.items():
        if target in targets:
            overview = Path("results", folder, "overview.md")
            print(
                f"\n{overview.read_text('utf-8')}\nAll of it: {overview.parent}/report.html"
            )


OVERVIEWS = {
    "all": "",
    "literal": "literal",
    "extensions": "extensions",
    "study": "study",
}


onstart:
    withdraw_outdated()


onsuccess:
    print_overviews()


onerror:
    print("", *logged_errors("results/logs", STARTED), sep="\n", file=sys.stderr)
    print(
        "The run failed: what depends on these jobs is not up to date.",
        file=sys.stderr,
    )
