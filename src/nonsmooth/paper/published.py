"""The paper's numbers, and which of our scenarios and models they stand beside."""

from functools import cache
from typing import Any

import yaml

from nonsmooth.project import ROOT

PAPER_DATASET = {"ucr": "HandOutlines"}


@cache
def published_tables() -> dict[str, Any]:
    return dict(yaml.safe_load((ROOT / "config" / "published.yaml").read_bytes()))


def published_for(
    name: str, split: dict[str, Any], dataset: dict[str, Any], compare_with: str | None
) -> dict[str, Any] | None:
    """The table to show beside a scenario, with `replicated` true if the split is the paper's.

    A scenario that keeps a table's name but not its rows no longer stands for that table.
    """
    table = published_tables().get(compare_with or name)
    if table is None:
        return None
    own_split = {key: value for key, value in split.items() if key != "seed" and value}
    replicated = dataset == PAPER_DATASET and own_split == table["split"]
    return table | {"replicated": replicated} if replicated or compare_with else None
