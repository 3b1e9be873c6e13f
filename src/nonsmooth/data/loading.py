"""From a `datasets` entry of the config to a `Dataset`."""

import hashlib
from typing import Any

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.locations import Sources, find_pair, sktime_folder
from nonsmooth.data.reading import read_table
from nonsmooth.data.specs import check_spec
from nonsmooth.errors import InputError


def load_dataset(name: str, spec: dict[str, Any], sources: dict[str, Any]) -> Dataset:
    check_spec(name, spec)
    folder = sktime_folder() if "sktime" in spec else Sources.from_config(sources).folder
    pair = folder and find_pair(folder, spec.get("ucr") or spec["sktime"])
    if not pair:
        raise InputError(f"datasets.{name}: not found. Set UCR_DIR.")
    (X, y), (X_test, y_test) = map(read_table, pair)
    rows, labels = np.vstack([X, X_test]), np.concatenate([y, y_test])
    provenance = {
        "source": "sktime" if "sktime" in spec else "folder",
        "fingerprint": hashlib.sha256(rows.tobytes() + labels.tobytes()).hexdigest(),
        "warnings": [],
    }
    return Dataset(rows, labels, len(y), None, provenance)
