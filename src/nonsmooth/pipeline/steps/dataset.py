"""Fetch, verify and store one data set."""

import logging
from typing import Any

from nonsmooth.data.loading import load_dataset

logger = logging.getLogger("nonsmooth")


def prepare(dataset: str, name: str, spec: dict[str, Any], sources: dict[str, Any]) -> None:
    """Read the data set `name`, whose entry in the config is `spec`, and save it at `dataset`.

    `sources` is the config's section on where UCR data sets come from.
    """
    loaded = load_dataset(name, spec, sources)
    logger.info("%s came from %s.", name, loaded.provenance["source"])
    for warning in loaded.provenance["warnings"]:
        logger.warning("%s", warning)
    loaded.save(dataset)
