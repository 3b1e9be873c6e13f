"""A labelled data set with its published division, as the pipeline stores it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.files import atomic_path


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Floats
    """The training file's rows, then the test file's."""
    y: Labels
    """Numbers or strings, as given; never objects."""
    n_train: int
    provenance: dict[str, Any]
    """`source` (a line of text), `fingerprint` (SHA-256 of the content) and `warnings`."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """How the rows were read. A model that keeps this as its `inputs` reads new rows alike."""

    def save(self, path: str | Path) -> None:
        about = {
            "n_train": self.n_train,
            "provenance": self.provenance,
            "inputs": self.inputs,
        }
        with atomic_path(path) as scratch:
            np.savez(scratch, allow_pickle=False, X=self.X, y=self.y, about=json.dumps(about))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with np.load(path) as stored:
            return cls(stored["X"], stored["y"], **json.loads(stored["about"].item()))
