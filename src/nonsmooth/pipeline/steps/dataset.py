"""Fetch, verify and store one data set."""

import json
import logging
from typing import Any

from nonsmooth.data.loading import load_dataset

logger = logging.getLogger("nonsmooth")


def prepare(out: str, where: str, name: str, spec: dict[str, Any]) -> None:
    dataset = load_dataset(name, spec, json.loads(where))
    logger.info("%s came from %s.", name, dataset.provenance["source"])
    for warning in dataset.provenance["warnings"]:
        logger.warning("%s", warning)
    dataset.save(out)
