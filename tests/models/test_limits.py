"""Bounds and constraints, as the config and the command line spell them."""

import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.optimize import LinearConstraint

from nonsmooth import ManhattanRegressor
from nonsmooth.cli import main
from nonsmooth.errors import InputError
from nonsmooth.models.fitting import fit_regressor
from nonsmooth.models.store import load_model
from nonsmooth.pipeline.config import checked

X = np.random.default_rng(0).normal(size=(30, 2))
Y = X @ [2, -1] + np.sin(9 * X[:, 0])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("t.csv", np.c_[X, Y], delimiter=",", header="p,q,y", comments="")


def by_config(entries, task="regression"):
    text = f"""
        datasets: {{d: {{train: t.csv, test: t.csv, label: y, task: {task}}}}}
        models: {{m: {{{entries}}}}}
        default_models: [m]
        scenarios: {{s: {{dataset: d, models: [m]}}}}
    """
    return checked(yaml.safe_load(text)).models["m"].settings(classifier=False)


def by_command(options):
    return main(shlex.split(f"fit t.csv --label y --task regression --out m.json {options}"))


def test_every_interface_fits_the_same_model(capsys):
    settings = {"quantile": 0.3, "alpha": 0.01, "fit_intercept": False}
    limits = {"bounds": ([-np.inf, -0.5], np.inf), "constraints": LinearConstraint([1, 1], ub=1)}
    expected = ManhattanRegressor(**settings, **limits).fit(X, Y)
    assert expected.coef_ == pytest.approx([1.5, -0.5])
    configured = by_config(
        "kind: manhattan, quantile: 0.3, alpha: 0.01, fit_intercept: false, "
        "bounds: [[null, -0.5], null], constraints: [{A: [[1, 1]], ub: 1}]"
    )
    status = by_command(
        "--quantile 0.3 --alpha 1e-2 --fit-intercept false --bounds '[-inf, -5e-1], inf' "
        "--constraints '{A: [1, 1], ub: 1e0}'"
    )
    assert status == 0 and "global optimum" in capsys.readouterr().out
    for model in fit_regressor(X, Y, configured), load_model("m.json"):
        np.testing.assert_allclose(model.predict(X)[:, 0], expected.predict(X))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("kind: uniform, quantile: 0.9", "models.m.quantile needs the Manhattan loss"),
        ("kind: uniform, bounds: [1, 0]", "models.m.bounds cannot be met"),
        ("kind: uniform, bounds: [[0, 0], [1, 1, 1]]", "models.m.bounds must have"),
        ("kind: uniform, bounds: [0]", "models.m.bounds: has 1"),
        ("kind: uniform, constraints: [{A: [1, 1], low: 0}]", r"constraints\[0\] is not .*`low`"),
        ("kind: least_squares, bounds: [0, 1]", "bounds cannot be combined with least squares"),
    ],
)
def test_a_config_is_refused_before_any_fit(entries, message):
    with pytest.raises(InputError, match=message):
        by_config(entries)


def test_classifiers_refuse_a_regressors_settings():
    with pytest.raises(InputError, match=r"m\.fit_intercept is a setting of regressors"):
        by_config("kind: uniform, fit_intercept: false", "classification")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bounds 1,0", "--bounds cannot be met"),
        ("--bounds 0,1 --hidden-units 2", "--bounds cannot be combined with a hidden layer"),
        ("--constraints '{A: [1, 1, 1, 1], lb: 0}'", "has 4 columns"),
    ],
)
def test_a_command_is_refused_in_one_line(options, message, capsys):
    assert by_command(options) == 1
    assert message in capsys.readouterr().err
    assert not Path("m.json").exists()
