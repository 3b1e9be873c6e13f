"""One definition serves the estimators, the config and the command line."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import nonsmooth
from nonsmooth import Activation, ManhattanRegressor, UniformClassifier
from nonsmooth.cli import main
from nonsmooth.errors import InputError
from nonsmooth.estimators.checks import SETTING_OF_PARAMETER
from nonsmooth.models.settings import DEFINITIONS, REGRESSION_SETTINGS, RUN_SETTINGS
from nonsmooth.models.store import load_model
from nonsmooth.pipeline.config import checked
from nonsmooth.solvers.table import KINDS

X, Y = [[0.5], [1.5], [4.5], [5.5]], ["a", "a", "b", "b"]
CLASSIFIERS = {
    "uniform": "UniformClassifier",
    "manhattan": "ManhattanClassifier",
    "regularized_uniform": "RegularizedUniformClassifier",
}
ESTIMATORS = [
    *CLASSIFIERS.items(),
    ("uniform", "UniformRegressor"),
    ("manhattan", "ManhattanRegressor"),
]


def by_estimator(kind, given):
    return getattr(nonsmooth, CLASSIFIERS[kind])(**given).fit(X, Y).model_.settings


def by_config(kind, given):
    rest = "{datasets: {d: {ucr: D}}, default_models: [m], scenarios: {s: {dataset: d}}}"
    config = yaml.safe_load(rest) | {"models": {"m": {"kind": kind, **given}}}
    return checked(config).models["m"].settings()


def by_command(kind, given):
    Path("t.csv").write_text("x,label\n0.5,a\n1.5,a\n4.5,b\n5.5,b\n")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    return main(["fit", "t.csv", "--kind", kind, "--out", "m.json", *options])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("kind", "name"), ESTIMATORS)
def test_an_estimator_offers_what_its_solvers_heed(kind, name):
    parameters = getattr(nonsmooth, name)().get_params()
    offered = {SETTING_OF_PARAMETER.get(each, each) for each in parameters}
    heeded = {s for s in DEFINITIONS if any(solver.heeds(s) for solver in KINDS[kind].solvers)}
    heeded -= {"multiclass", "targets"} if "Regressor" in name else set(REGRESSION_SETTINGS)
    heeded -= {"quantile", "alpha"} if kind == "uniform" else set()
    assert offered - set(RUN_SETTINGS) == heeded - set(RUN_SETTINGS)


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("regularized_uniform", {"tail_share": 0.5, "penalty": 0.25, "multiclass": "one_vs_rest"}),
        ("uniform", {"tol": 1e-4, "rcond": 1e-3, "max_iter": 50, "time_limit": 9.5}),
        ("manhattan", {"tolerance": 1e-3, "tie_break": "basic"}),
        ("uniform", {"targets": [-1, 1], "slope": 0.1, "tol": 1e-4}),
        ("uniform", {"hidden_units": 1, "n_starts": 2, "activation": "sigmoid"}),
    ],
)
def test_every_interface_takes_the_same_settings(kind, given):
    assert by_command(kind, given) == 0
    saved = load_model("m.json").settings
    assert saved == by_estimator(kind, given) == by_config(kind, given)
    assert given.items() <= vars(saved).items()


@pytest.mark.parametrize(
    ("kind", "given", "refused"),
    [
        ("uniform", {"hidden_units": 1, "tie_break": "solver"}, "tie_break"),
        ("uniform", {"hidden_units": 1, "tolerance": 1e-3}, "tolerance"),
        ("uniform", {"n_starts": 3}, "n_starts"),
        ("uniform", {"activation": "relu", "slope": 0.1}, "slope"),
        ("uniform", {"hidden_units": 1, "slope": 0.1}, "slope"),
        ("manhattan", {"slope": 0.1}, "slope"),
        ("uniform", {"targets": [2, 1]}, "targets"),
        ("uniform", {"targets": [1, 1]}, "targets"),
        ("uniform", {"targets": [0, 1], "activation": "sigmoid"}, "targets"),
        ("uniform", {"targets": [-1, 1], "activation": "relu"}, "targets"),
        ("uniform", {"targets": [0, 0.01], "tolerance": 0.01}, "tolerance"),
        ("uniform", {"tie_break": "solver", "rcond": 1e-3}, "rcond"),
        ("uniform", {"tol": 1e-3, "tolerance": 1e-3}, "tolerance"),
        ("uniform", {"tolerance": 0.5}, "tolerance"),
        ("manhattan", {"activation": "sigmoid", "tie_break": "basic"}, "tie_break"),
        ("manhattan", {"tie_break": "solver"}, "tie_break"),
    ],
)
@pytest.mark.parametrize("interface", ["estimator", "config", "command"])
def test_a_setting_without_effect_is_refused_by_name(interface, kind, given, refused, capsys):
    if interface == "command":
        assert by_command(kind, given) == 1
        assert f"error: --{refused.replace('_', '-')} " in capsys.readouterr().err
    else:
        with pytest.raises(InputError, match=rf"^(models\.m\.)?{refused} "):
            (by_config if interface == "config" else by_estimator)(kind, given)


def test_an_activation_is_known_by_its_function_and_not_by_its_name():
    x = np.linspace(-3, 3, 30)[:, None]
    model = ManhattanRegressor(Activation("identity", np.arctan)).fit(x, np.arctan(2 * x[:, 0]))
    assert model.coef_ == pytest.approx([2], abs=1e-4)
    with pytest.raises(InputError, match="your own activation"):
        model.save("m.json")


def test_numpy_values_from_a_grid_are_settings_too():
    model = UniformClassifier(max_iter=np.int64(50), tol=np.float32(0.5), time_limit=np.inf)
    assert model.fit(X, Y).model_.settings.tol == 0.5
