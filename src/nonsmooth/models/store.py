"""Models as versioned JSON. Python prints floats so that they read back to the last bit."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from nonsmooth.core.activations import ACTIVATIONS, Activation, get_activation
from nonsmooth.core.network import Network
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.files import write_text
from nonsmooth.models.coding import ClassCoding
from nonsmooth.models.model import Model

FORMAT = "nonsmooth-model"
VERSION = 1


def save_model(model: Model, path: str | Path) -> None:
    document = {"format": FORMAT, "version": VERSION, **_plain(model)}
    write_text(path, json.dumps(document, default=_plain, allow_nan=False) + "\n")


def load_model(path: str | Path) -> Model:
    try:
        document = json.loads(Path(path).read_bytes())
        name, version = document.pop("format"), document.pop("version")
        if name != FORMAT:
            raise ValueError(f"its format is {name!r}")
        if version <= VERSION:
            return _model(**document)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole nonsmooth model ({type(error).__name__}: {error}). "
            "Use a file that `nonsmooth fit` or the pipeline wrote."
        ) from error
    raise InputError(f"{path} has model format {version}, newer than {VERSION}. Upgrade nonsmooth.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Activation):
        if ACTIVATIONS.get(value.name) != value:
            raise InputError(
                f"A model with your own activation {value.name!r} cannot be saved, because the "
                "file holds no code. Store its weights yourself."
            )
        return value.name
    if isinstance(value, Network):
        names = ("activation", "weights", "biases", "outer", "offset")
        return {name: getattr(value, name) for name in names}
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _with_arrays(document: dict[str, Any]) -> dict[str, Any]:
    return {
        key: np.array(value, dtype=float) if isinstance(value, list) else value
        for key, value in document.items()
    }


def _network(activation: str, **weights: Any) -> Network:
    network = Network(get_activation(activation), **_with_arrays(weights))
    if not np.isfinite(network.predict(np.ones((1, network.weights.shape[1])))).all():
        raise ValueError("its weights are not finite")
    return network


def _solution(network: dict[str, Any], **rest: Any) -> Solution:
    arrays = _with_arrays(rest)
    arrays["trace"] = arrays["trace"].reshape(-1, 2)
    return Solution(_network(**network), **arrays)


def _coding(classes: list[Any], **rest: Any) -> ClassCoding:
    return ClassCoding(np.array(classes), **_with_arrays(rest))


def _model(
    solutions: list[Any], coding: dict[str, Any] | None, collapsed: list[bool], **rest: Any
) -> Model:
    return Model(
        solutions=tuple(_solution(**solution) for solution in solutions),
        coding=None if coding is None else _coding(**coding),
        collapsed=tuple(collapsed),
        **rest,
    )
