# What the rules of reconstruction.smk need to know of the plan.
import re

from nonsmooth.paper.design import OPTIMA

POPULATIONS = plan.paper.populations
RECONSTRUCTED = [table.name for table in plan.paper.reconstruction.tables]
# The populations whose baseline runs are also a scenario's fits.
SHARED = plan.paper.scenarios if plan.paper.baseline else []
POPULATION_CODE = (*TRAINING, "paper/populations.py", "pipeline/steps/population.py")


def one_of(names):
    """A wildcard's constraint, which nothing meets if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def population_data(wildcards):
    return f"data/datasets/{POPULATIONS[wildcards.population].dataset}.npz"


def population_settings(wildcards, **more):
    own = POPULATIONS[wildcards.population]
    return settings(name=own.table, rows=own.split, seed=own.seed, **more)


def baseline_settings(wildcards, **more):
    spec = POPULATIONS[wildcards.population].spec("baseline")
    return population_settings(wildcards, spec=spec, **more)


def run_files(design):
    pairs = design.runs() if design else []
    return [f"results/reconstruction/runs/{name}/{model}.json" for name, model in pairs]


def verdicts_design():
    """The default run and the target `reconstruction` share a file, but may judge other tables."""
    default = None if engine.asked_for("reconstruction") else plan.paper.design("")
    return default or plan.paper.reconstruction.without_ranked_pruning()
