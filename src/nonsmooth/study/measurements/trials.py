"""A sweep of the training size on one source of inputs, scored against the noise-free truth."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import score_regressions
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Axis, Sweep
from nonsmooth.experiment.training import run_regressions
from nonsmooth.study.design import Measurements
from nonsmooth.study.measurements.sources import (
    NOISE,
    SIMULATORS,
    SYNTHETIC,
    quadratic_terms,
    real_inputs,
)

GENERATED_TEST_ROWS = 3000
"""At the largest training size."""
SIGNAL = 20
"""The standard deviation of the true weights: a signal of many steps of the rounding."""
NO_NOISE = "none"
KEPT = ("n_train", "n_test", "max_error", "mean_error", "rmse", "status", "verdict")


def trials(
    kind: str,
    name: str,
    series: Floats | None,
    question: Measurements,
    specs: Mapping[str, ModelSpec],
    seed: int,
) -> Iterator[dict[str, Any]]:
    """A row of `scores.csv` for each fit. Only a source of the kind "real" has `series`."""
    source_seed = [seed, zlib.crc32(f"{kind} {name}".encode())]
    rng, rows = np.random.default_rng(source_seed), max(question.sizes) + GENERATED_TEST_ROWS
    simulated = None
    if series is not None:
        X = real_inputs(series, name, question.inputs)
    elif kind == "synthetic":
        X = SYNTHETIC[name](rng, (rows, question.inputs))
    else:
        inputs, simulated = SIMULATORS[name](rng, rows)
        X = quadratic_terms(inputs)

    for number, draw in _swept_draws(X, name, question, seed):
        # New weights and noise make the draws independent, given the inputs.
        draw_seed = [*source_seed, number + 1]
        truth, readings = (
            _readings(X, question.noise, draw_seed)
            if simulated is None
            else (simulated, {NO_NOISE: simulated})
        )
        to_weights = np.linalg.pinv(X[draw.test] - X[draw.test].mean(axis=0))
        for noise, y in readings.items():
            for model, spec in specs.items():
                ((fit, _),) = run_regressions(X, y, [draw], spec, seed + number)
                score: Mapping[str, Any] = score_regressions(X, truth, [draw], [fit])[0]
                # The slopes of the error are those of the model less the true ones.
                weight_error = np.linalg.norm(to_weights @ (fit.predictions - truth[draw.test]))
                yield {
                    "kind": kind,
                    "source": name,
                    "noise": noise,
                    "draw": number,
                    "model": model,
                    **{key: score.get(key) for key in KEPT},
                    "weight_error": float(weight_error) if simulated is None else None,
                }


def _swept_draws(
    X: Floats, name: str, question: Measurements, seed: int
) -> Iterator[tuple[int, Draw]]:
    inputs = Dataset(
        X,
        np.zeros(len(X)),
        len(X),
        {"source": name, "fingerprint": "", "warnings": []},
        {"task": "regression"},
    )
    sweep = Sweep([Axis("random", question.sizes)])
    try:
        for split in sweep.splits(Split(pool=True, repeats=question.resamples, seed=seed)):
            yield from enumerate(make_draws(inputs, name, split))
    except InputError as error:
        raise InputError(f"study.measurements.sizes: on {name}, {error}") from error


def _readings(X: Floats, noises: list[str], seed: list[int]) -> tuple[Floats, dict[str, Floats]]:
    """A linear truth, and its readings under each noise, whichever others are asked for."""
    weights = np.random.default_rng(seed).normal(scale=SIGNAL, size=X.shape[1] + 1)
    truth = X @ weights[1:] + weights[0]
    return truth, {
        noise: NOISE[noise](np.random.default_rng([*seed, zlib.crc32(noise.encode())]), truth)
        for noise in noises
    }
