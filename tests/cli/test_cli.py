"""The `nonsmooth` command, as a user types it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nonsmooth import __version__
from nonsmooth.cli import main
from nonsmooth.models.fitting import fit_regressor
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model, save_model

TEST = "b,a,label\n1,9.5,up\n9.5,1,=1+1\n8.5,2,up\n"
TS = "@problemName A\n@timeStamps false\n@univariate true\n@classLabel false\n@data\n"


def test_fit_prints_scores_and_the_verdict(run):
    out, err = run("fit train.csv --kind uniform --test test.csv --out m.json", test_csv=TEST)
    assert "Optimality: global optimum" in out and "Training accuracy: 100.00%" in out
    assert "Test accuracy: 66.67% (balanced 75.00%, 3 rows)" in out
    assert err.startswith("nonsmooth: warning: train.csv: left out column 'id'")
    assert "--keep" in err and load_model("m.json").n_features == 2


@pytest.mark.parametrize(
    ("options", "kind", "activation"),
    [
        ("--tie-break basic --activation identity", "uniform", "identity"),
        ("--kind manhattan", "manhattan", "identity"),
        ("--kind regularized_uniform", "regularized_uniform", "identity"),
        ("--kind least_squares", "least_squares", "identity"),
        ("--kind mse --seed 3", "mse", "tanh"),
        ("--hidden-units 2", "uniform", "tanh"),
    ],
)
def test_model_options(run, options, kind, activation):
    run(f"fit train.csv --out m.json {options}")
    model = load_model("m.json")
    assert (model.kind, model.solutions[0].network.activation.name) == (kind, activation)


def test_a_fit_that_is_only_a_constant_is_flagged(run):
    overlapping = "a,label\n0.5,u\n1.5,v\n2.5,u\n3.5,v\n"
    assert (
        "no better than a constant"
        in run("fit train.csv --kind uniform", train_csv=overlapping).err
    )


@pytest.mark.parametrize(
    ("new", "options", "first_row"),
    [
        ("a,b\n9.5,1\n1,9.5\n", "", 2),
        ("B;note;label;A\n1;x;;9,5\n9,5;y;new;1\n", "", 2),
        ("9.5,1\n1,9.5\n", "", 1),
        ("5,9.5,1,up\n6,1,9.5,up\n", "", 1),
        ("5,9.5,1\n6,1,9.5\n", "--ignore 0", 1),
        ("up,9.5,1\nup,1,9.5\n", "--label 0", 1),
    ],
)
def test_predict_finds_the_training_columns(run, new, options, first_row):
    run("fit train.csv --out m.json")
    out = run(f"predict m.json new.csv {options}", new_csv=new).out
    assert out == f"row,prediction\n{first_row},up\n{first_row + 1},'=1+1\n"
    run(f"predict m.json new.csv --out more/p.csv {options}")
    assert Path("more/p.csv").read_text() == out


def test_predict_reuses_the_settings_that_change_values(run):
    series = "-1,0,1,2\n1,2,1,0\n-1,1,3\n1,3,1\n"
    run("fit s.csv --label 0 --length 2 --missing interpolate --out m.json", s_csv=series)
    expected = ["-1", "1"]
    for new in (
        run("predict m.json new.csv --no-label", new_csv="0,1,,3,4\n4,0\n"),
        run("predict m.json new.ts", new_ts=TS + "0,1,?,3,4\n4,0\n"),
    ):
        assert [line.split(",")[1] for line in new.out.split()[1:]] == expected
    assert "--label (or --no-label)" in run("predict m.json new.csv", status=1).err


def test_rows_without_a_prediction_are_reported(run):
    run("fit train.csv --out m.json")
    out, err = run("predict m.json new.csv --missing drop", new_csv="a,b\n1,\n9,1\n,\n9,2\n")
    assert out.split()[1:] == ["3,up", "5,up"]
    assert "empty rows" in err and "dropped 1 of 3 rows" in err


def test_predict_with_a_model_saved_from_python(run):
    X = np.array([[0.0, 0], [1, 0], [0, 1]])
    save_model(fit_regressor(X, X @ [2, -1], Settings("least_squares")), "m.json")
    out = run("predict m.json new.csv", new_csv="p,q\n3,1\n").out
    assert float(out.split(",")[-1]) == pytest.approx(5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "absent.csv: there is no such file"),
        ("fit train.csv --out ./train.csv", "is one of the input files"),
        ("fit train.csv --out new.csv", "does not hold a nonsmooth model"),
        ("fit train.csv --out .", "is a folder"),
        ("fit train.csv --kind mse --tie-break basic", "--tie-break has no effect"),
        ("fit train.csv --label lable", "--label names 'lable'"),
        ("fit train.csv --test new.csv", "has no column 'label'"),
        ("predict m.json new.csv --out new.csv", "is one of the input files"),
        ("predict m.json new.csv --out m.json", "is one of the input files"),
        ("predict m.json new.csv", "has no column 'b'"),
        ("predict m.json bare.csv", "has 3 columns, but training used 2 features"),
        ("predict m.json train.csv --out new.csv/p.csv", "new.csv"),
        ("predict absent.json new.csv", "absent.json"),
        ("predict train.csv new.csv", "not a whole nonsmooth model"),
        ("predict damaged.json new.csv", "has changed since it was saved"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, tmp_path, line, message):
    run("fit train.csv --out m.json", new_csv="a,c\n1,2\n", bare_csv="4,1.5,2\n")
    document = json.loads(Path("m.json").read_text())
    document["inputs"]["columns"]["features"] = [1, 9]
    Path("damaged.json").write_text(json.dumps(document))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out, err = run(line, status=1)
    assert not out and err.count("\n") == 1 and err.startswith("nonsmooth: error: ")
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_init_prints_the_next_step(tmp_path, capsys):
    folder = tmp_path / "my étude"
    assert main(["init", str(folder)]) == 0 and (folder / "Snakefile").exists()
    *_, command, last = capsys.readouterr().out.splitlines()
    assert f"cd '{folder}' && snakemake" in command
    assert "paper's tables" in last and "config/config.yaml" in last and "`only:`" in last
    assert main(["init", str(folder)]) == 0
    assert "none was changed" in capsys.readouterr().out


@pytest.mark.parametrize(("option", "text"), [("--version", __version__), ("--help", "predict")])
def test_help_and_version_import_no_numerical_library(option, text):
    code = f"from nonsmooth.cli import main; main(['{option}'])"
    command = [sys.executable, "-X", "importtime", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert text in done.stdout and "argparse" in done.stderr and "numpy" not in done.stderr


@pytest.mark.parametrize("last", ["id", "outcome"])
def test_a_named_identifier_or_label_is_never_shifted_into_the_features(run, last):
    run("fit bare.csv --label 0 --out m.json", bare_csv="0,1.5,0.5\n1,0.5,1.5\n0,4.5,3.5\n")
    new = f"a,b,{last}\n1.5,0.5,7\n0.5,1.5,3\n"
    assert f"'{last}'" in run("predict m.json new.csv", new_csv=new, status=1).err


def test_a_column_of_repeated_subjects_is_offered_group(run):
    rows = "".join(f"p{'abcd'[i % 4]},{i % 2 + i / 50},{'uv'[i % 2]}\n" for i in range(12))
    files = {"train_csv": "patient,a,label\n" + rows}
    assert "Set --group to a column that names" in run("fit train.csv", status=1, **files).err
    assert "1 features" in run("fit train.csv --group patient", **files).out
