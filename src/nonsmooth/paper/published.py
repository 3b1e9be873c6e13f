"""The paper's numbers, and which of our scenarios and models they stand beside."""

from functools import cache
from typing import Any

import yaml

from nonsmooth.experiment.model_specs import TOLERANCE, ModelSpec
from nonsmooth.experiment.splits import Split
from nonsmooth.project import ROOT
from nonsmooth.report.scenario import Published

PAPER_DATASET = {"ucr": "HandOutlines"}


@cache
def published_tables() -> dict[str, Any]:
    return dict(yaml.safe_load((ROOT / "config" / "published.yaml").read_bytes()))


def published_for(
    name: str, split: Split, dataset: dict[str, Any], compare_with: str | None
) -> Published | None:
    """The table to show beside a scenario, with `replicated` true if the split is the paper's.

    A scenario that keeps a table's name but not its rows no longer stands for that table.
    """
    table = published_tables().get(compare_with or name)
    if table is None:
        return None
    own_split = {key: value for key, value in split.plain().items() if key != "seed"}
    replicated = dataset == PAPER_DATASET and own_split == table["split"]
    if not replicated and not compare_with:
        return None
    results = {role: table[role] for role in ("mse", "uniform")}
    return Published.of({"number": table["number"], "replicated": replicated, "results": results})


def paper_role(spec: ModelSpec) -> str | None:
    """Which of the paper's two methods a model stands for: "mse", "uniform" or neither."""
    activation = {"mse": "sigmoid", "uniform": "leaky_relu"}.get(spec.kind)
    same = activation and spec.options.get("activation", activation) == activation
    altered = any(spec.options.get(key) for key in ("hidden_units", "rcond", "max_iter"))
    return spec.kind if same and not altered and spec.tolerance <= TOLERANCE else None
