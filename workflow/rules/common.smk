# What all rules share: the `plan`, which is the checked config, and functions that name files.
#
# A scenario is one experiment of the config. A suite is a target that makes a table for each, and
# is named by its folder in results/: "" for the default target, "literal/" or "extensions/".
import re
import sys
from functools import wraps

from nonsmooth.errors import InputError
from nonsmooth.paper.design import OPTIMA
from nonsmooth.pipeline.commands import RUN, command, memory, settings
from nonsmooth.pipeline.engine import Engine
from nonsmooth.pipeline.fingerprint import EVERYTHING, READING, TRAINING, fingerprint
from nonsmooth.pipeline.plan import Plan

ENVIRONMENT = "../envs/nonsmooth.yaml"
engine = Engine(workflow)
# An input for rules that have no other, which reruns a job whose settings are not on record.
FRESH = local(engine.fresh_input())


def planned(function):
    """Wrap a function so that a mistake in the config is one line, and not a traceback."""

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
    """The stored data set of a scenario, or of its part SCENARIO.DATASET."""
    return f"data/datasets/{plan.dataset_of(wildcards.scenario)}.npz"


@planned
def fit_files(wildcards):
    """The predictions of each of a scenario's models, on each of its data sets."""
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
    """The fits for which the report plots the solver's progress."""
    scenario, models, _ = plan.traced(wildcards.suite)
    return [f"results/fits/{scenario}/{model}.npz" for model in models]


def dataset_files(wildcards):
    """The data sets that the report plots."""
    return [f"data/datasets/{name}.npz" for name in plan.datasets(wildcards.suite)]


def score_files(wildcards):
    names = plan.scenarios(wildcards.suite)
    return [f"results/{wildcards.suite}scores/{name}.json" for name in names]


def figure_files(suite, scenarios, formats=("pdf", "svg")):
    return [
        f"results/{suite}figures/{name}.{end}" for name in scenarios for end in formats
    ]


def report_folders(wildcards):
    """The folders of a page's figures, other than those of its scenarios."""
    folders = [f"results/{wildcards.suite}figures/report"]
    if plan.paper.design(wildcards.suite):
        folders.append("results/figures/paper")
    return folders


def suite_files(suite):
    """All that a suite's target makes: its tables, figures, summary and page."""
    tables = expand(
        "results/{suite}tables/{scenario}.{format}",
        suite=suite,
        scenario=plan.scenarios(suite),
        format=["md", "csv", "tex"],
    )
    pages = ("summary.csv", "overview.md", "report.html")
    if plan.paper.design(suite):
        pages += ("tables.tex", "reconstruction/verdicts.csv")
    figures = figure_files(suite, plan.plotted(suite))
    return [*tables, *figures, *(f"results/{suite}{name}" for name in pages)]


@planned
def study():
    """The config's `study`, which is checked only when a rule needs it."""
    return plan.study


def suite_label(wildcards):
    """The suite's category in `snakemake --report`."""
    return wildcards.suite[:-1].capitalize() or "Replication"


def one_of(names):
    """A wildcard's constraint, which nothing meets if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def population_data(wildcards):
    return f"data/datasets/{POPULATIONS[wildcards.population].dataset}.npz"


def population_settings(wildcards, **more):
    """The arguments that all steps of `steps/population.py` share, and `more`."""
    own = POPULATIONS[wildcards.population]
    return settings(name=own.table, recipe=own.split, seed=own.seed, **more)


def baseline_settings(wildcards, **more):
    spec = POPULATIONS[wildcards.population].spec("baseline")
    return population_settings(wildcards, spec=spec, **more)


def run_files(design):
    """The files of our runs that a design's published numbers are tested against."""
    pairs = design.runs() if design else []
    return [f"results/reconstruction/runs/{name}/{model}.json" for name, model in pairs]


def verdicts_design():
    """The tables of verdicts.csv: the default target's, unless `reconstruction` is asked for."""
    default = None if engine.asked_for("reconstruction") else plan.paper.design("")
    return default or plan.paper.reconstruction.without_ranked_pruning()


def study_files():
    """Each question's pages and, if all three are asked, the figure that sums them up."""
    folders = ["", *(f"{key}/" for key in study().questions)]
    pages = expand(
        "results/study/{folder}{name}",
        folder=folders,
        name=["report.html", "overview.md"],
    )
    both = study().rare_groups and study().measurements
    return [*pages, "results/study/summary.svg"] if both else pages


def trial_files(key):
    """The scores of each job of the study's question `key`."""
    question = study().question(key)
    return [
        f"results/study/trials/{key}/{kind}/{name}/{batch}.json"
        for kind, name in question.sources
        for batch in question.batches
    ]


def trial_dataset(wildcards):
    """The stored data set of a real source. The study generates the other kinds itself."""
    if wildcards.kind != "real":
        return []
    return [f"data/datasets/{wildcards.dataset}.npz"]


def batch_models(wildcards):
    """The models that share one job of the study."""
    return study().question(wildcards.question).batches[wildcards.batch]


def page_settings(key):
    """The arguments of a question's page, with the part of the config that it quotes."""
    further, models = study().questions, study().question(key).models
    # The first question's keys stand in `study` itself, beside the further questions.
    own = [name for name in plan.written["study"] if name not in further]
    return settings(
        key=key,
        question=study().question(key),
        specs={name: plan.model(name) for name in models},
        seed=plan.config.seed,
        config=plan.excerpt(study=[key] if key in further else own, models=models),
    )


plan = read_plan()
config.update(plan.written)
engine.take_terminal(logger)

# A population is many seeded runs of the paper's methods on the rows of one published table.
POPULATIONS = plan.paper.populations
# The tables of the target `reconstruction`.
RECONSTRUCTED = [table.name for table in plan.paper.reconstruction.tables]
# The populations whose baseline runs are also a scenario's fits.
SHARED = plan.paper.scenarios if plan.paper.baseline else []
# The code whose change reruns a population.
POPULATION_CODE = (*TRAINING, "paper/populations.py", "pipeline/steps/population.py")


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
