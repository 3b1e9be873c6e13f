"""A scenario over lists of values. Each combination is a *point*, with its split and its models.

A swept key belongs to the split, such as `random`, or to models, such as `tail_share`. Points that
differ in a model alone share their draws, so that their scores are paired.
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
"""Each data set of such a sweep has its own jobs, whose sweep holds the other keys alone."""
RIVALS = "params"
"""`params.C` is an argument of every imported estimator, as `svc.C` is of the model svc."""


class Axis(Record, frozen=True):
    key: str
    values: list[Any]


class Sweep(Record, frozen=True):
    """With no axes it has one point: the scenario as written."""

    axes: list[Axis] = []  # noqa: RUF012 (msgspec copies it)

    @property
    def keys(self) -> list[str]:
        return [axis.key for axis in self.axes]

    @property
    def points(self) -> list[Point]:
        combinations = product(*(axis.values for axis in self.axes))
        return [dict(zip(self.keys, values, strict=True)) for values in combinations]

    def of_splits(self) -> "Sweep":
        return Sweep([axis for axis in self.axes if axis.key in SPLIT_KEYS])

    def splits(self, split: Split) -> list[Split]:
        """Those whose draws are stored, in turn. Points that differ in a model share theirs."""
        return [split_at(split, point) for point in self.of_splits().points]

    def places(self, split: Split) -> Iterator[slice]:
        """For each point, where its draws stand among the stored ones."""
        of_splits, places, start = self.of_splits(), {}, 0
        for point, each in zip(of_splits.points, self.splits(split), strict=True):
            places[repr(point)] = slice(start, start := start + each.n_draws)
        for point in self.points:
            yield places[repr({key: point[key] for key in of_splits.keys})]


def split_at(split: Split, point: Point) -> Split:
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
    values = {name: point[key] for key in point if (name := setting_of(key, model, spec))}
    return spec.with_settings(values)
