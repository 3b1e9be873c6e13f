"""Reading the models that version 0.1.0 saved.

They have no checksum, so damage shows only where it makes their parts disagree.
"""

from typing import Any

import msgspec
import numpy as np

from nonsmooth.core.activations import get_activation
from nonsmooth.core.network import Network
from nonsmooth.core.solution import Solution, Status
from nonsmooth.models.coding import ClassCoding
from nonsmooth.models.model import Model
from nonsmooth.models.settings import DEFINITIONS, Settings


class _Network(msgspec.Struct):
    activation: str
    weights: list[list[float]]
    biases: list[float]
    outer: list[float] | None
    offset: float


class _Solution(msgspec.Struct):
    network: _Network
    loss: float
    lower_bound: float
    multipliers: list[float]
    status: Status
    n_iter: int
    rank: int | None
    trace: list[tuple[float, float]]
    norm_multipliers: list[float]
    settings: dict[str, float]


class _Coding(msgspec.Struct):
    classes: list[str | bool | int | float]
    shares: list[float]
    low: float
    high: float


class _Columns(msgspec.Struct):
    names: list[str] | None
    width: int
    label: int | None
    features: list[int]
    decimal: str | None


class _NamedInputs(msgspec.Struct, forbid_unknown_fields=True):
    """Of a model that was fitted to arrays."""

    feature_names: list[str] | None = None
    function: str | None = None


class _FileInputs(msgspec.Struct):
    feature_names: list[str] | None
    columns: _Columns
    missing: str
    length: int | None


class _File(msgspec.Struct):
    kind: str
    solutions: list[_Solution]
    rcond: float | None
    coding: _Coding | None
    collapsed: list[bool]
    inputs: dict[str, Any]


def parse_format_1(content: bytes) -> Model:
    """Raises a `ValueError` that says what is wrong."""
    file = msgspec.json.decode(content, type=_File)
    solutions = tuple(_solution(solution) for solution in file.solutions)
    shapes = {solution.network.weights.shape for solution in solutions}
    _require(len(shapes) == 1, "its outputs' weights")
    network = solutions[0].network
    settings = Settings(
        DEFINITIONS["kind"].checked(file.kind, "kind"),
        activation=network.activation.name,
        hidden_units=sum(network.hidden_units),
        multiclass="one_vs_rest",
        rcond=file.rcond,
    )
    coding = None if file.coding is None else _coding(file.coding, len(solutions))
    _require(len(file.collapsed) == (len(solutions) if coding else 0), "its outputs and classes")
    _check_inputs(file.inputs, network.weights.shape[1])
    return Model(settings, solutions, coding, tuple(file.collapsed), file.inputs)


def _require(condition: bool, parts: str) -> None:
    if not condition:
        raise ValueError(f"{parts} do not agree")


def _solution(stored: _Solution) -> Solution:
    network = stored.network
    units = 1 if network.outer is None else len(network.outer)
    _require(len(network.weights) == len(network.biases) == units, "its weights and biases")
    _require(len(set(map(len, network.weights))) == 1, "its units' weights")
    return Solution(
        Network(
            get_activation(network.activation),
            np.array(network.weights),
            np.array(network.biases),
            None if network.outer is None else np.array(network.outer),
            network.offset,
        ),
        loss=stored.loss,
        lower_bound=stored.lower_bound,
        multipliers=np.array(stored.multipliers),
        status=stored.status,
        n_iter=stored.n_iter,
        rank=stored.rank,
        trace=np.reshape(stored.trace, (-1, 2)),
        norm_multipliers=np.array(stored.norm_multipliers),
        settings=stored.settings,
    )


def _coding(stored: _Coding, n_outputs: int) -> ClassCoding:
    classes = np.array(stored.classes)
    coding = ClassCoding(classes, np.array(stored.shares), stored.low, stored.high)
    _require(np.unique(classes).tolist() == stored.classes, "its classes and their order")
    _require(2 <= len(classes) == len(stored.shares), "its classes and their shares")
    _require(coding.n_outputs == n_outputs and coding.gap > 0, "its outputs and classes")
    return coding


def _check_inputs(inputs: dict[str, Any], n_features: int) -> None:
    if inputs.keys().isdisjoint(("columns", "missing", "length")):
        names = msgspec.convert(inputs, _NamedInputs).feature_names
        _require(names is None or len(names) == n_features, "its column names and weights")
        return
    stored = msgspec.convert(inputs, _FileInputs)
    columns = stored.columns
    used = [*columns.features, *([] if columns.label is None else [columns.label])]
    _require(all(0 <= position < columns.width for position in used), "its columns")
    _require(len(set(used)) == len(used), "its label and feature columns")
    _require(columns.names is None or len(columns.names) == columns.width, "its column names")
    _require((stored.length or len(columns.features)) == n_features, "its columns and weights")
    if columns.names and not stored.length:
        names = [columns.names[position] for position in columns.features]
        _require(stored.feature_names == names, "its column names")
