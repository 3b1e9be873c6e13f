"""Models as versioned JSON, exact to the last bit. docs/library.md describes the format.

The records below are format 3, of which format 2 is a part: renaming one of their fields changes
it. They hold nothing about single training rows.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nonsmooth.core.activations import (
    ACTIVATIONS,
    LEAKY_SLOPE,
    Activation,
    get_activation,
    leaky_relu,
)
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.solution import Solution, Status
from nonsmooth.core.written_limits import written_bounds
from nonsmooth.errors import InputError
from nonsmooth.files import write_text
from nonsmooth.models.coding import ClassCoding
from nonsmooth.models.model import Model
from nonsmooth.models.settings import REGRESSION_SETTINGS, Settings

FORMAT = "nonsmooth-model"
VERSION = 3


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A field that is added later needs a default, which keeps older checksums right."""


class _Layer(_Record):
    activation: str
    weights: bytes
    """Units × inputs, row by row, as little-endian doubles. JSON holds them in base64."""
    biases: list[float]
    slope: float | None = None
    """Of a Leaky ReLU, unless it is the default."""


class _Fit(_Record):
    layers: list[_Layer]
    loss: float
    lower_bound: float
    status: Status
    n_iter: int
    rank: int | None
    n_dropped: int = 0
    chosen: dict[str, float] = msgspec.field(default_factory=dict)
    """What the solver chose for itself."""


class _Classes(_Record):
    labels: list[str | bool | int | float]
    shares: list[float]
    targets: tuple[float, float]
    in_pairs: bool
    collapsed: list[int]
    """Positions among the outputs."""


class _File(_Record):
    format: str
    version: int
    sha256: str
    settings: dict[str, Any]
    inputs: dict[str, Any]
    classes: _Classes | None
    fits: list[_Fit]
    withheld: list[str] = msgspec.field(default_factory=list)

    def checksum(self) -> str:
        """Of the values, not of their text, so that the file may be laid out anew."""
        values = msgspec.structs.replace(self, sha256="")
        return hashlib.sha256(msgspec.msgpack.encode(values, order="sorted")).hexdigest()


def save_model(model: Model, path: str | Path) -> None:
    write_text(path, model_text(model))


def model_text(model: Model) -> str:
    file = _File(
        FORMAT,
        VERSION,
        "",
        _as_json(_stored_settings(model)),
        _as_json(model.inputs),
        _stored_classes(model),
        [_stored_fit(solution) for solution in model.solutions],
        _withheld(model),
    )
    file.sha256 = file.checksum()
    return msgspec.json.encode(file).decode() + "\n"


def load_model(path: str | Path) -> Model:
    return parse_model(Path(path).read_bytes(), str(path))


def parse_model(content: bytes, name: str) -> Model:
    """The model in `content`, which errors call `name`."""
    try:
        heading = msgspec.json.decode(content, type=_Heading)
        if heading.format != FORMAT or heading.version < 1:
            raise ValueError(f"its format is {heading.format!r:.80}, version {heading.version}")
        if heading.version == 1:
            from nonsmooth.models.format_1 import parse_format_1

            return parse_format_1(content)
        if heading.version <= VERSION:
            return _model(msgspec.json.decode(content, type=_File))
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(
            f"{name} is not a whole nonsmooth model ({error}). "
            "Use a file as `nonsmooth fit`, `save` or the pipeline wrote it."
        ) from error
    raise InputError(
        f"{name} has model format {heading.version}, newer than {VERSION}. Upgrade nonsmooth."
    )


def is_model_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(1)
            content = start + file.read() if start == b"{" else b""
        return msgspec.json.decode(content, type=_Heading).format == FORMAT
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return False


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` as they will be read back, which is what the checksum must cover."""

    def plain(value: Any) -> Any:
        return _stored_name(value) if isinstance(value, Activation) else value

    text = msgspec.json.encode(
        {name: plain(value) for name, value in values.items()}, enc_hook=lambda x: x.tolist()
    )
    return msgspec.json.decode(text, type=dict[str, Any])


def _stored_settings(model: Model) -> dict[str, Any]:
    settings = {
        each.name: value
        for each in fields(Settings)
        if (value := getattr(model.settings, each.name)) is not None
        and each.name not in ("progress", "constraints")
        and (model.coding is None or each.name not in REGRESSION_SETTINGS)
    }
    if "bounds" in settings:
        settings["bounds"] = written_bounds(settings["bounds"], model.n_features)
    if isinstance(given := model.settings.activation, Activation) and given.slope:
        settings.setdefault("slope", given.slope)
    return settings


def _withheld(model: Model) -> list[str]:
    """Constraints are often made from the training rows, and predictions need none of them."""
    given = model.settings.constraints
    constrained = given is not None and not (isinstance(given, list | tuple) and not given)
    return list(dict.fromkeys([*model.withheld, *(["constraints"] if constrained else [])]))


def _stored_name(activation: Activation) -> str:
    if activation.slope is not None:
        return "leaky_relu"
    known = ACTIVATIONS.get(activation.name)
    if known is not activation and known != activation:
        raise InputError(
            f"A model with your own activation {activation.name!r} cannot be saved, because the "
            "file holds no code. Store its weights yourself."
        )
    return activation.name


def _stored_classes(model: Model) -> _Classes | None:
    if (coding := model.coding) is None:
        return None
    labels = [x.item() if isinstance(x, np.generic) else x for x in coding.classes.tolist()]
    if coding.classes.dtype.kind in "mM" or not isinstance(labels[0], str | int | float):
        raise InputError("Only labels that are text or numbers can be saved. Convert them first.")
    targets = float(coding.low), float(coding.high)
    collapsed = np.flatnonzero(model.collapsed).tolist()
    return _Classes(labels, coding.shares.tolist(), targets, coding.in_pairs, collapsed)


def _stored_fit(solution: Solution) -> _Fit:
    layers = [
        _Layer(
            _stored_name(layer.activation),
            layer.weights.astype("<f8").tobytes(),
            layer.biases.astype(float).tolist(),
            None if layer.activation.slope == LEAKY_SLOPE else layer.activation.slope,
        )
        for layer in solution.network.layers
    ]
    return _Fit(
        layers,
        float(solution.loss),
        float(solution.lower_bound),
        solution.status,
        int(solution.n_iter),
        None if solution.rank is None else int(solution.rank),
        int(solution.n_dropped),
        {name: float(value) for name, value in solution.settings.items()},
    )


def _model(file: _File) -> Model:
    if file.sha256 != file.checksum():
        raise ValueError("it has changed since it was saved")
    solutions = tuple(_solution(fit) for fit in file.fits)
    settings = Settings(**file.settings)
    if (classes := file.classes) is None:
        return Model(settings, solutions, inputs=file.inputs, withheld=tuple(file.withheld))
    coding = ClassCoding(
        np.array(classes.labels), np.array(classes.shares), *classes.targets, classes.in_pairs
    )
    collapsed = tuple(np.isin(np.arange(coding.n_outputs), classes.collapsed).tolist())
    return Model(settings, solutions, coding, collapsed, file.inputs)


def _solution(fit: _Fit) -> Solution:
    network = Network.of_layers(
        Layer(
            leaky_relu(layer.slope) if layer.slope else get_activation(layer.activation),
            np.frombuffer(layer.weights, "<f8").reshape(len(layer.biases), -1).astype(float),
            np.array(layer.biases),
        )
        for layer in fit.layers
    )
    return Solution(
        network,
        fit.loss,
        fit.lower_bound,
        status=fit.status,
        n_iter=fit.n_iter,
        rank=fit.rank,
        n_dropped=fit.n_dropped,
        settings=fit.chosen,
    )
