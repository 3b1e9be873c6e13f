import sys
from functools import wraps
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from nonsmooth.errors import InputError
from nonsmooth.pipeline.commands import RUN, command, settings
from nonsmooth.pipeline.config_files import module_config, project_config
from nonsmooth.pipeline.fingerprint import EVERYTHING, READING, TRAINING, fingerprint
from nonsmooth.pipeline.plan import Plan
from nonsmooth.pipeline.reruns import after_run, before_run, fresh_input
from nonsmooth.pipeline.terminal import Terminal, print_overviews

ENVIRONMENT = "../envs/nonsmooth.yaml"
IS_MODULE = not workflow.modifier.is_main_snakefile()
FRESH = local(fresh_input(renew=workflow.is_main_process))


def planned(function):
    """Make a mistake in the config one line, where Snakemake would add a traceback."""

    @wraps(function)
    def checked(*arguments):
        try:
            return function(*arguments)
        except InputError as error:
            sys.exit(f"Error in the config. {error}")

    return checked


@planned
def read_plan():
    if IS_MODULE:
        return Plan(module_config(config))
    beside = Path(workflow.basedir)
    folders = [Path(), beside.parent if beside.name == "workflow" else beside]
    given = workflow.config_settings
    return Plan(project_config(folders, given.configfiles, given.config))


def step(name):
    """The command that runs a function of `nonsmooth.pipeline.steps` on the rule's files."""
    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return command("python" if in_conda else sys.executable, name)


def dataset_file(wildcards):
    return f"data/datasets/{plan.dataset_of(wildcards.scenario)}.npz"


@planned
def fit_files(wildcards):
    models = plan.models(wildcards.suite, wildcards.scenario)
    return [f"results/fits/{wildcards.scenario}/{model}.npz" for model in models]


@planned
def traced_files(wildcards):
    scenario, models, _ = plan.traced(wildcards.suite)
    return [f"results/fits/{scenario}/{model}.npz" for model in models]


def dataset_files(wildcards):
    return [f"data/datasets/{name}.npz" for name in plan.datasets(wildcards.suite)]


def score_files(wildcards):
    names = plan.scenarios(wildcards.suite)
    return [f"results/{wildcards.suite}scores/{name}.json" for name in names]


def figure_files(suite, scenarios, formats=("pdf", "svg")):
    return [
        f"results/{suite}figures/{name}.{end}" for name in scenarios for end in formats
    ]


def suite_files(suite):
    tables = expand(
        "results/{suite}tables/{scenario}.{format}",
        suite=suite,
        scenario=plan.scenarios(suite),
        format=["md", "csv", "tex"],
    )
    pages = ("summary.csv", "overview.md", "report.html")
    figures = figure_files(suite, plan.drawn(suite))
    return [*tables, *figures, *(f"results/{suite}{name}" for name in pages)]


@planned
def study():
    return plan.study


def memory(base_mb, per_input_mb):
    return lambda wildcards, input: base_mb + round(per_input_mb * input.size_mb)


def suite_label(wildcards):
    return wildcards.suite[:-1].capitalize() or "Replication"


def overviews():
    asked_for = (file for job in workflow.dag.targetjobs for file in job.input)
    paths = sorted(set(map(Path, asked_for)))
    return [path for path in paths if path.name == "overview.md" and path.exists()]


plan = read_plan()
config.update(plan.written)

shown = workflow.output_settings
if workflow.is_main_process and not (
    IS_MODULE or shown.dryrun or shown.verbose or shown.printshellcmds
):
    Terminal(quiet=bool(shown.quiet)).attach(logger)


report: "../report/workflow.rst"


wildcard_constraints:
    suite="(literal/|extensions/)?",
    dataset=r"[\w-]+",
    scenario=plan.pattern("scenarios"),
    model=plan.pattern("models"),


onstart:
    before_run(workflow, plan.config.scenarios)


onsuccess:
    after_run(workflow)
    print_overviews(overviews())


onerror:
    after_run(workflow)
