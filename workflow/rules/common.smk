import sys
from functools import wraps

from nonsmooth.errors import InputError
from nonsmooth.pipeline.commands import RUN, command, memory, settings
from nonsmooth.pipeline.engine import Engine
from nonsmooth.pipeline.fingerprint import EVERYTHING, READING, TRAINING, fingerprint
from nonsmooth.pipeline.plan import Plan

ENVIRONMENT = "../envs/nonsmooth.yaml"
engine = Engine(workflow)
FRESH = local(engine.fresh_input())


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
    return Plan(engine.read_config(config))


def step(name, **untracked):
    """The command that runs a function of `nonsmooth.pipeline.steps` on the rule's files."""
    return command("python" if engine.uses_conda else sys.executable, name, **untracked)


def dataset_file(wildcards):
    return f"data/datasets/{plan.dataset_of(wildcards.scenario)}.npz"


@planned
def fit_files(wildcards):
    models = plan.models(wildcards.suite, wildcards.scenario)
    parts = plan.parts(wildcards.scenario)
    return [f"results/fits/{part}/{model}.npz" for part in parts for model in models]


def split_files(wildcards):
    return [f"results/splits/{part}.npz" for part in plan.parts(wildcards.scenario)]


def scenario_datasets(wildcards):
    parts = plan.parts(wildcards.scenario)
    return [f"data/datasets/{plan.dataset_of(part)}.npz" for part in parts]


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
    if plan.paper.design(suite):
        pages += ("tables.tex", "reconstruction/verdicts.csv")
    figures = figure_files(suite, plan.drawn(suite))
    return [*tables, *figures, *(f"results/{suite}{name}" for name in pages)]


@planned
def study():
    return plan.study


def suite_label(wildcards):
    return wildcards.suite[:-1].capitalize() or "Replication"


plan = read_plan()
config.update(plan.written)
engine.take_terminal(logger)


report: "../report/workflow.rst"


wildcard_constraints:
    suite="(literal/|extensions/)?",
    dataset=r"[\w-]+",
    scenario=plan.pattern("scenarios"),
    model=plan.pattern("models"),


onstart:
    engine.before_run(plan.config.scenarios)


onsuccess:
    engine.after_run()
    engine.print_results()


onerror:
    engine.after_run()


engine.hook_into_parent()
