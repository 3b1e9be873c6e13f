"""Models as versioned JSON, exact to the last bit. docs/reference/formats.md has the format.

The records below are format 3: renaming one of their fields changes it. They hold nothing about
single training rows. Format 2 has the same records, without a layer's `slope`, and its settings
may hold constraints. Format 1 has a reader of its own, at the end.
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
from nonsmooth.models.class_coding import ClassCoding
from nonsmooth.models.model import Model
from nonsmooth.models.settings import DEFINITIONS, REGRESSION_SETTINGS, Settings

FORMAT = "nonsmooth-model"
VERSION = 3


class _Heading(msgspec.Struct):
    """The two fields that every version has, which are read first to choose the reader."""

    format: str
    version: int


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A part of the file. A field added later needs a default, to keep older checksums right."""


class _Layer(_Record):
    activation: str
    weights: bytes
    """Units × inputs, row by row, as little-endian doubles. JSON holds them in base64."""
    biases: list[float]
    slope: float | None = None
    """A Leaky ReLU's slope left of zero, unless it is the default."""


class _Fit(_Record):
    layers: list[_Layer]
    loss: float
    lower_bound: float
    status: Status
    n_iter: int
    rank: int | None
    n_dropped: int = 0
    chosen: dict[str, float] = msgspec.field(default_factory=dict)
    """The settings that the solver chose for itself, such as the weight decay."""


class _Classes(_Record):
    labels: list[str | bool | int | float]
    shares: list[float]
    targets: tuple[float, float]
    in_pairs: bool
    collapsed: list[int]
    """The positions of the outputs that are no better than a constant."""


class _File(_Record):
    format: str
    version: int
    sha256: str
    settings: dict[str, Any]
    inputs: dict[str, Any]
    classes: _Classes | None
    fits: list[_Fit]
    withheld: list[str] = msgspec.field(default_factory=list)
    """The names of what the fit used and the file leaves out, such as the rows' weights."""

    def checksum(self) -> str:
        """Hash the values, not their text, so that the JSON may be indented or ordered anew."""
        values = msgspec.structs.replace(self, sha256="")
        return hashlib.sha256(msgspec.msgpack.encode(values, order="sorted")).hexdigest()


def save_model(model: Model, path: str | Path) -> None:
    """Write a model as JSON, which holds no code and nothing about single training rows.

    Multipliers, the weights of rows and constraints are left out.

    Parameters
    ----------
    model : Model
        An estimator's ``model_``, or a loaded model.
    path : str or Path
        The file to write, whole or not at all. One that exists is replaced.

    Raises
    ------
    InputError
        If the model has your own `Activation`, or labels that are neither text nor numbers.

    Examples
    --------
    >>> from nonsmooth import UniformRegressor
    >>> from nonsmooth.models.store import load_model, save_model
    >>> model = UniformRegressor().fit([[0], [1], [2]], [0, 1, 4]).model_
    >>> save_model(model, "parabola.json")
    >>> load_model("parabola.json").loss == model.loss
    True
    """
    write_text(path, model_text(model))


def model_text(model: Model) -> str:
    """What `save_model` writes."""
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
    """Read a model that an estimator, `nonsmooth fit` or the pipeline saved, in any release.

    Parameters
    ----------
    path : str or Path
        The JSON file. Reading it runs no code.

    Returns
    -------
    Model
        With the weights of the fit, to the last bit.

    Raises
    ------
    InputError
        If the file is no model, has changed since it was saved, or needs a newer release.

    Examples
    --------
    >>> from nonsmooth import UniformClassifier
    >>> from nonsmooth.models.store import load_model
    >>> UniformClassifier().fit([[1], [2], [5]], ["fail", "fail", "pass"]).save("exam.json")
    >>> load_model("exam.json").predict([[0], [6]]).tolist()
    ['fail', 'pass']
    """
    return parse_model(Path(path).read_bytes(), str(path))


def parse_model(content: bytes, name: str) -> Model:
    """The model in `content`, which errors call `name`."""
    try:
        heading = msgspec.json.decode(content, type=_Heading)
        if heading.format != FORMAT or heading.version < 1:
            raise ValueError(f"its format is {heading.format!r:.80}, version {heading.version}")
        if heading.version == 1:
            return _model_1(content)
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
    """Whether the file says that it is a model, of any version."""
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
    """The names of what the fit used and the file leaves out.

    Constraints are among them: they are often made from training rows, and predictions need none.
    """
    names = list(model.withheld)
    given = model.settings.constraints
    is_empty_list = isinstance(given, list | tuple) and not given
    if given is not None and not is_empty_list:
        names.append("constraints")
    return list(dict.fromkeys(names))


def _stored_name(activation: Activation) -> str:
    """The name that loading will turn back into this activation; only built-in ones have one."""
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


# Format 1, which version 0.1.0 saved. It has no checksum, so damage shows only where it makes the
# file's parts disagree.


class _Network1(msgspec.Struct):
    activation: str
    weights: list[list[float]]
    biases: list[float]
    outer: list[float] | None
    offset: float


class _Solution1(msgspec.Struct):
    network: _Network1
    loss: float
    lower_bound: float
    multipliers: list[float]
    status: Status
    n_iter: int
    rank: int | None
    trace: list[tuple[float, float]]
    norm_multipliers: list[float]
    settings: dict[str, float]


class _Coding1(msgspec.Struct):
    classes: list[str | bool | int | float]
    shares: list[float]
    low: float
    high: float


class _Columns1(msgspec.Struct):
    names: list[str] | None
    width: int
    label: int | None
    features: list[int]
    decimal: str | None


class _NamedInputs1(msgspec.Struct, forbid_unknown_fields=True):
    """What format 1 says of the inputs of a model that was fitted to arrays, not to a file."""

    feature_names: list[str] | None = None
    function: str | None = None


class _FileInputs1(msgspec.Struct):
    feature_names: list[str] | None
    columns: _Columns1
    missing: str
    length: int | None


class _File1(msgspec.Struct):
    kind: str
    solutions: list[_Solution1]
    rcond: float | None
    coding: _Coding1 | None
    collapsed: list[bool]
    inputs: dict[str, Any]


def _model_1(content: bytes) -> Model:
    """Read a file of format 1, or raise a `ValueError` that says what is wrong with it."""
    file = msgspec.json.decode(content, type=_File1)
    solutions = tuple(_solution_1(solution) for solution in file.solutions)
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
    coding = None if file.coding is None else _coding_1(file.coding, len(solutions))
    _require(len(file.collapsed) == (len(solutions) if coding else 0), "its outputs and classes")
    _check_inputs_1(file.inputs, network.weights.shape[1])
    return Model(settings, solutions, coding, tuple(file.collapsed), file.inputs)


def _require(condition: bool, parts: str) -> None:
    if not condition:
        raise ValueError(f"{parts} do not agree")


def _solution_1(stored: _Solution1) -> Solution:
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


def _coding_1(stored: _Coding1, n_outputs: int) -> ClassCoding:
    classes = np.array(stored.classes)
    coding = ClassCoding(classes, np.array(stored.shares), stored.low, stored.high)
    _require(np.unique(classes).tolist() == stored.classes, "its classes and their order")
    _require(2 <= len(classes) == len(stored.shares), "its classes and their shares")
    _require(coding.n_outputs == n_outputs and coding.gap > 0, "its outputs and classes")
    return coding


def _check_inputs_1(inputs: dict[str, Any], n_features: int) -> None:
    """Check that the stored description of the columns agrees with itself and the weights."""
    if inputs.keys().isdisjoint(("columns", "missing", "length")):
        names = msgspec.convert(inputs, _NamedInputs1).feature_names
        _require(names is None or len(names) == n_features, "its column names and weights")
        return
    stored = msgspec.convert(inputs, _FileInputs1)
    columns = stored.columns
    used = [*columns.features, *([] if columns.label is None else [columns.label])]
    _require(all(0 <= position < columns.width for position in used), "its columns")
    _require(len(set(used)) == len(used), "its label and feature columns")
    _require(columns.names is None or len(columns.names) == columns.width, "its column names")
    _require((stored.length or len(columns.features)) == n_features, "its columns and weights")
    if columns.names and not stored.length:
        names = [columns.names[position] for position in columns.features]
        _require(stored.feature_names == names, "its column names")
