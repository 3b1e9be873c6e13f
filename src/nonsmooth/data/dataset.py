"""A labelled data set with its published division, as the pipeline stores it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.errors import InputError
from nonsmooth.files import atomic_path

VERSION = 2
"""Version 1 stored no version, and no task or coding among its inputs."""


class Provenance(TypedDict):
    source: str
    fingerprint: str
    """SHA-256 of the content."""
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Floats
    """The training file's rows, then the test file's."""
    y: Labels
    """Numbers or strings, as given; never objects."""
    n_train: int
    provenance: Provenance
    inputs: dict[str, Any] = field(default_factory=dict)
    """`Inputs` as JSON values. A model that keeps them as its `inputs` reads new rows alike."""
    weights: Floats | None = None
    """Of a regression's rows."""

    @property
    def task(self) -> str:
        """`classification` or `regression`."""
        return str(self.inputs.get("task", "classification"))

    @property
    def is_coded(self) -> bool:
        """Whether some features stand for categories or gaps."""
        return any(self.inputs.get("coding", {}).values())

    def save(self, path: str | Path) -> None:
        about = {
            "version": VERSION,
            "n_train": self.n_train,
            "provenance": self.provenance,
            "inputs": self.inputs,
        }
        with atomic_path(path) as scratch:
            weights: dict[str, Any] = {} if self.weights is None else {"weights": self.weights}
            np.savez(scratch, X=self.X, y=self.y, about=json.dumps(about), **weights)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            if (version := about.pop("version", 1)) > VERSION:
                raise InputError(f"{path} has the newer format {version}. Upgrade nonsmooth.")
            return cls(stored["X"], stored["y"], **about, weights=stored.get("weights"))
