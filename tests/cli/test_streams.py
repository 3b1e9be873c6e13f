"""What `--out` may replace, and pipes."""

import io
import json
import os
import stat
import sys
from pathlib import Path
from threading import Thread

import pytest

from nonsmooth.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and named pipes")
NEW = "a,b\n9.5,1\n"
PREDICTIONS = "row,prediction\n2,up\n"


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("predict m.json new.csv", "other.csv", "a,b,label\n1,2,up\n"),
        ("predict m.json new.csv", "checked.csv", "row,prediction,my remark\n2,up,wrong\n"),
        ("predict m.json new.csv", "rated.csv", "row,prediction,score_by_doctor\n2,up,0.5\n"),
        ("predict m.json new.csv", "rated.csv", "row,prediction,score_up\n2,up,3\n"),
        ("predict m.json new.csv", "checked.csv", "row,prediction\n2,up (I doubt it)\n"),
        ("predict m.json new.csv", "checked.csv", "row,prediction\n2,up,wrong\n"),
        ("predict m.json new.csv", "checked.csv", "row,prediction\n2,up\nseen by,me\n"),
        ("predict m.json new.csv", "sorted.csv", "row,prediction\n3,up\n2,up\n"),
        ("predict m.json new.csv", "other.csv", "row,prediction\n2,\xe9\n"),
        ("fit train.csv", "notes.json", '{"format": "notes", "version": 1}'),
        ("fit train.csv", "notes.json", '{"todo": "\xe9"'),
    ],
)
def test_a_file_of_another_kind_is_replaced_only_by_force(run, command, name, content):
    run("fit train.csv --out m.json", new_csv=NEW)
    Path(name).write_text(content, encoding="latin-1")
    assert "--force" in run(f"{command} --out {name}", status=1).err
    assert Path(name).read_text(encoding="latin-1") == content
    run(f"{command} --out {name} --force")
    assert Path(name).read_text() in (PREDICTIONS, Path("m.json").read_text())


def test_a_read_only_model_is_replaced_only_by_force(run):
    run("fit train.csv --out m.json")
    Path("m.json").chmod(0o444)
    assert "read-only" in run("fit train.csv --kind manhattan --out m.json", status=1).err
    assert "manhattan" not in Path("m.json").read_text()
    run("fit train.csv --kind manhattan --out m.json --force")
    assert "manhattan" in Path("m.json").read_text()


def test_a_new_folder_does_not_become_a_file(run):
    assert "is a folder" in run("fit train.csv --out models/", status=1).err
    assert not Path("models").exists()


def test_force_does_not_replace_an_input(run):
    assert "one of the input" in run("fit train.csv --out train.csv --force", status=1).err


@posix
@pytest.mark.parametrize("command", ["fit train.csv", "predict m.json new.csv"])
def test_our_own_output_is_replaced_through_its_link_and_keeps_its_mode(run, command):
    run("fit train.csv --out m.json", new_csv=NEW)
    run(f"{command} --out real.json")
    private, link = Path("real.json"), Path("link.json")
    expected = private.read_text()
    private.write_text(expected + "\n")
    private.chmod(0o600)
    link.symlink_to(private)
    run(f"{command} --out link.json")
    assert link.is_symlink() and private.read_text() == expected
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_dash_is_standard_output_or_input(run, monkeypatch):
    out, err = run("fit train.csv --out -")
    assert json.loads(out)["format"] == "nonsmooth-model" and "Training accuracy" in err
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(out.encode())))
    assert run("predict - new.csv --out -", new_csv=NEW).out == PREDICTIONS
    assert not Path("-").exists()


def test_rows_from_standard_input(run, monkeypatch):
    run("fit train.csv --out m.json")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(NEW.encode())))
    assert run("predict m.json -").out == PREDICTIONS
    assert "only one input" in run("predict - -", status=1).err


@posix
def test_named_pipes_on_both_sides(run):
    run("fit train.csv --out m.json")
    os.mkfifo("rows")
    os.mkfifo("answers")
    received = []
    writer = Thread(target=lambda: Path("rows").write_text(NEW), daemon=True)
    reader = Thread(target=lambda: received.append(Path("answers").read_text()), daemon=True)
    writer.start()
    reader.start()
    run("predict m.json rows --out answers")
    reader.join(10)
    assert received == [PREDICTIONS] and Path("answers").is_fifo()


def test_predictions_that_a_spreadsheet_saved_again_are_kept(run):
    run("fit train.csv --out m.json", new_csv=NEW)
    Path("p.csv").write_text(PREDICTIONS, newline="\r\n")
    assert "--force" in run("predict m.json new.csv --out p.csv", status=1).err


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["=1+1", "é, b", "=1+1", "é, b"], ""),
        ([-1, 1, -1, 1], ""),
        ([1, 2, 3, 3], ""),
        ([0.5, 1e-9, 4e22, 2], "--task regression"),
    ],
)
def test_predictions_replace_those_of_other_rows_and_options(run, labels, options):
    rows = "".join(f'{a},{b},"{y}"\n' for a, b, y in zip("1584", "7216", labels, strict=True))
    run(f"fit t.csv --label y --out m.json {options}", t_csv="a,b,y\n" + rows)
    run(f"predict m.json t.csv --out p.csv {'' if options else '--scores'}")
    run("predict m.json new.csv --out p.csv", new_csv=NEW)
    assert len(Path("p.csv").read_text(encoding="utf-8").splitlines()) == 2


@pytest.mark.parametrize("line", ["--help", "fit --help", "predict --help", "init Ωμέγα"])
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_suits_any_encoding(line, encoding, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding))
    with pytest.raises(SystemExit, match="0"):
        sys.exit(main(line.split()))
    sys.stdout.flush()
    assert written.getvalue().decode(encoding).startswith(("usage:", "Wrote"))
