"""A *sweep* repeats a scenario over lists of values. Each combination of them is a *point*.

A swept key belongs to the split (the recipe for dividing the rows), such as `random`, or to models,
such as `tail_share`. Points that differ in a model alone share their draws (the divisions into
training and test rows), so that their scores are paired.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from msgspec.structs import replace

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import SELECTIONS, Prune, Split, split_schema
from nonsmooth.models.settings import MANHATTAN_SETTINGS
from nonsmooth.solvers.table import KINDS

Point = dict[str, Any]
"""A value for each swept key."""

SPLIT_KEYS = split_schema() | {f"prune.{key}": each for key, each in Prune.schemas().items()}
"""The schema of each key of a split that can be swept."""
DATASET = "dataset"
"""The key that sweeps data sets. Each has its own jobs, whose `Sweep` has the other keys alone."""
RIVALS = "params"
"""The prefix for all imported estimators: `params.C` sets the `C` of each, `svc.C` only svc's."""


class Axis(Record, frozen=True):
    """One swept key, and the values that it takes."""

    key: str
    values: list[Any]


class Sweep(Record, frozen=True):
    """The swept keys of a scenario. With none it has one point: the scenario as written."""

    axes: list[Axis] = []  # noqa: RUF012 (msgspec copies it)

    @property
    def keys(self) -> list[str]:
        return [axis.key for axis in self.axes]

    @property
    def points(self) -> list[Point]:
        combinations = product(*(axis.values for axis in self.axes))
        return [dict(zip(self.keys, values, strict=True)) for values in combinations]

    def of_splits(self) -> "Sweep":
        """The sweep over only those keys that change the split."""
        return Sweep([axis for axis in self.axes if axis.key in SPLIT_KEYS])

    def splits(self, split: Split) -> list[Split]:
        """The split at each point of `of_splits`, in the order in which their draws are stored."""
        return [split_at(split, point) for point in self.of_splits().points]

    def places(self, split: Split) -> Iterator[slice]:
        """For each point, where its draws stand among the stored ones."""
        of_splits, places, start = self.of_splits(), {}, 0
        for point, each in zip(of_splits.points, self.splits(split), strict=True):
            places[repr(point)] = slice(start, start + each.n_draws)
            start += each.n_draws
        for point in self.points:
            yield places[repr({key: point[key] for key in of_splits.keys})]


def split_at(split: Split, point: Point) -> Split:
    """The split with the values of this point filled in."""
    values = split.plain()
    for key in (key for key in point if key in SPLIT_KEYS):
        outer, _, inner = key.partition(".")
        values[outer] = {inner: point[key]} if inner else point[key]
    nested = any(key in (*SELECTIONS, "label_noise", "prune.random") for key in point)
    split = Split.of(values | {"nested": nested})
    # Repeats of a point without chance, such as no label noise, would pass for evidence.
    return split if split.is_random else replace(split, repeats=1)


def setting_of(key: str, model: str, spec: ModelSpec) -> str | None:
    """The setting of this model that a swept key stands for, if there is one."""
    owner, _, setting = key.partition(".")
    if key in SPLIT_KEYS:
        return None
    if setting:
        return setting if owner == model or (owner == RIVALS and spec.rival) else None
    if key in MANHATTAN_SETTINGS and spec.kind != "manhattan":
        return None
    if key == "slope" and (
        spec.rival or not spec.settings().chosen_activation(classifier=True).slope
    ):
        return None
    heeded = not spec.rival and any(solver.heeds(key) for solver in KINDS[spec.kind].solvers)
    return key if heeded else None


def spec_at(spec: ModelSpec, model: str, point: Point) -> ModelSpec:
    """The `spec` of the model named `model`, with the point's values of its settings filled in."""
    values = {name: point[key] for key in point if (name := setting_of(key, model, spec))}
    return spec.with_settings(values)
