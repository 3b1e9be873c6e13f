from pathlib import Path

import pytest

from nonsmooth.cli import main

# The label is `up` where a > b, and `=1+1` elsewhere.
TRAIN = "id,a,b,label\n7,1.5,0.5,up\n3,0.5,1.5,=1+1\n9,4.5,3.5,up\n4,3.5,4.5,=1+1\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Write the files given by keyword (`new_csv` is new.csv), then run a command line."""
    monkeypatch.chdir(tmp_path)

    def run(line, *, status=0, **files):
        for name, text in ({"train_csv": TRAIN} | files).items():
            Path(".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")
        assert main(line.split()) == status
        return capsys.readouterr()

    return run
