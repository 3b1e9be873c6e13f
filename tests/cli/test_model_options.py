"""Which model `nonsmooth fit` chooses, and what it says of it."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest

from nonsmooth.cli import main
from nonsmooth.experiment import training
from nonsmooth.models.store import load_model

MIDDLE = "size,label\n" + "".join(
    f"{size + step},{label}\n"
    for size, label in ((1, "small"), (5, "medium"), (9, "large"))
    for step in (0.0, 0.25, 0.5)
)


def test_the_default_model_learns_classes_that_overlap(run):
    labels = np.arange(200) % 2
    values = 2 * labels + np.random.default_rng(0).normal(size=200)
    rows = "".join(f"{value:.3f},{label}\n" for value, label in zip(values, labels, strict=True))
    err = run("fit train.csv --out m.json", train_csv="x,label\n" + rows).err
    assert not err and (load_model("m.json").predict(values[:, None]) == labels).mean() > 0.8


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ("--seed 3", "regularized_uniform"),
        ("--tail-share 0.5 --penalty 1e-2", "regularized_uniform"),
        ("--hidden-units 1 --n-starts 1", "uniform"),
        ("--tie-break min_norm", "uniform"),
        ("--activation identity", "uniform"),
        ("--hidden-units 0", "uniform"),
        ("--time-limit 2.5", "uniform"),
    ],
)
def test_without_a_kind_the_options_choose_it(run, options, kind):
    assert f"Model: {kind}," in run(f"fit train.csv {options}").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--activation relu6", "--activation is 'relu6'. Use one of identity"),
        ("--hidden-units 100000", "<= 1000"),
        ("--tail-share lots", "--tail-share is 'lots'"),
    ],
)
def test_a_wrong_value_is_a_wrong_option(run, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        run(f"fit train.csv {options}")
    assert message in capsys.readouterr().err


def test_a_middle_class_is_learnt_without_a_warning(run):
    out, err = run("fit train.csv --kind uniform", train_csv=MIDDLE)
    assert "Training accuracy: 100.00%" in out and not err


def test_the_warning_names_what_collapsed(run):
    err = run("fit train.csv --kind uniform --multiclass one_vs_rest", train_csv=MIDDLE).err
    assert "uniform loss, the fit of 'medium' against the rest is" in err


def test_the_warning_names_the_loss(run):
    rare = "x,label\n" + "".join(f"{x}.5,{'rare' if x == 4 else 'usual'}\n" for x in range(9))
    err = run("fit train.csv --kind manhattan", train_csv=rare).err
    assert "manhattan loss, the fit of 'rare' against 'usual'" in err and "max-norm" not in err


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_fit_shows_progress_on_a_terminal_only(run, monkeypatch, terminal):
    def slow_fit(*arguments, fit=training.fit_classifier):
        time.sleep(0.3)
        return fit(*arguments)

    monkeypatch.setattr(training, "fit_classifier", slow_fit)
    monkeypatch.setattr("nonsmooth.cli.streams.QUIET_SECONDS", 0.02)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    err = run("fit train.csv --out m.json", train_csv=MIDDLE).err
    assert ("Fitting: 00:0" in err and "/3" in err) if terminal else not err
    assert "progress" not in Path("m.json").read_text()


def test_a_dropped_direction_is_reported(run):
    rows = "a,b,label\n0.5,0.51,u\n1.5,1.48,u\n4.5,4.52,v\n5.5,5.5,v\n"
    out, err = run("fit train.csv --kind uniform --rcond 0.1", train_csv=rows)
    assert "left out 1 weak direction" in err and "proven lower bound" not in out


@pytest.mark.parametrize("bounds", ["0", "0,1,2", "low,high", "0:1", "[0,1", "[0,1],[0,1],[0,1]"])
def test_wrong_bounds_are_shown_both_right_forms(run, capsys, bounds):
    with pytest.raises(SystemExit, match="2"):
        run(f"fit train.csv --task regression --bounds {bounds}")
    message = capsys.readouterr().err.splitlines()[-1]
    assert f"--bounds is '{bounds}'" in message
    assert "LOW,HIGH" in message and "'[[0,null,null],null]'" in message


def test_bounds_for_each_column_and_constraints_hold_as_written(run):
    X = np.random.default_rng(0).normal(size=(20, 3))
    np.savetxt("blend.csv", np.c_[X, X @ [-1, -2, 3]], delimiter=",", header="a,b,c,y")
    fit = ["fit", "blend.csv", "--task", "regression", "--label", "y", "--out", "m.json"]

    def coefficients(*options):
        assert main([*fit, *options]) == 0
        return load_model("m.json").solutions[0].network.weights[0]

    first, second, _ = coefficients("--bounds", "[[0,null,null],null]")
    assert first == pytest.approx(0, abs=1e-7) and second < -1
    assert coefficients("--constraints", "{A: [1, 1, 1], lb: 1, ub: 1}").sum() == pytest.approx(1)
