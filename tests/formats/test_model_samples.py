"""Models as each format stored them, whole and damaged. Never write these samples again."""

import json
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

from nonsmooth.cli import main
from nonsmooth.models.store import load_model, save_model

HERE = Path(__file__).parent
RECORDS = {v: json.loads((HERE / v / "predictions.json").read_text()) for v in ("1", "2")}
SAMPLES = [(version, name) for version, record in RECORDS.items() for name in record["models"]]


@pytest.mark.parametrize(("version", "name"), SAMPLES)
def test_a_model_predicts_what_it_did_also_once_saved_again(version, name, tmp_path):
    X, then = np.array(RECORDS[version]["rows"]), RECORDS[version]["models"][name]
    stored = load_model(HERE / version / f"{name}.json")
    save_model(stored, tmp_path / "again.json")
    for model in (stored, load_model(tmp_path / "again.json")):
        values = model.margins(X) if model.coding else model.outputs(X)
        np.testing.assert_allclose(values, then["values"], rtol=1e-9, atol=1e-12)
        assert not model.coding or model.predict(X).tolist() == then["predictions"]


@pytest.mark.parametrize("name", ["four_classes", "regularized", "hidden"])
def test_format_1_opens_whole(name):
    path = HERE / "1" / f"{name}.json"
    model, document = load_model(path), json.loads(path.read_text())
    assert (model.kind, model.settings.rcond) == (document["kind"], document["rcond"])
    assert (model.inputs, list(model.collapsed)) == (document["inputs"], document["collapsed"])
    for solution, stored in zip(model.solutions, document["solutions"], strict=True):
        for key in stored.keys() - {"network"}:
            assert np.asarray(getattr(solution, key)).tolist() == stored[key]


def entries(node, path=()):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield (*path, key)
        yield from entries(node[key], (*path, key))


def deleted(parent, key):
    del parent[key]


def of_another_type(parent, key):
    parent[key] = [[]] if isinstance(parent[key], dict) else {"x": None}


def of_another_value(parent, key):
    value = parent[key]
    if isinstance(value, bool | None):
        parent[key] = not value
    else:
        parent[key] = value + 1 if isinstance(value, int | float) else f"A{value}"[:-1]


def outcomes(sample, damage, folder, capsys):
    """What `predict` does with each single entry damaged: "refused", "same" or the entry."""
    document = json.loads((HERE / sample).read_text())
    (folder / "new.csv").write_text("u,v\n0.5,0\n3.5,0\n6.5,0\n3.5,5\n")

    def predict(content):
        (folder / "m.json").write_text(json.dumps(content))
        return main(
            ["predict", str(folder / "m.json"), str(folder / "new.csv")]
        ), *capsys.readouterr()

    whole = predict(document)
    assert whole[0] == 0
    for path in entries(document):
        damaged = deepcopy(document)
        damage(reduce(getitem, path[:-1], damaged), path[-1])
        status, out, err = result = predict(damaged)
        refused = (status, out, err.count("\n")) == (1, "", 1) and "m.json" in err
        yield "refused" if refused else "same" if result == whole else path


@pytest.mark.parametrize("damage", [deleted, of_another_type, of_another_value])
def test_any_damage_to_format_2_gives_one_line(damage, tmp_path, capsys):
    assert set(outcomes("2/four_classes.json", damage, tmp_path, capsys)) == {"refused"}


@pytest.mark.parametrize("damage", [deleted, of_another_type])
@pytest.mark.parametrize("name", ["four_classes", "baseline"])
def test_damage_to_format_1_gives_one_line_or_changes_nothing(name, damage, tmp_path, capsys):
    counts = Counter(outcomes(f"1/{name}.json", damage, tmp_path, capsys))
    assert counts.keys() <= {"refused", "same"} and counts["refused"] > 100


def test_a_model_recalls_how_its_categories_were_coded(tmp_path, capsys):
    (tmp_path / "new.csv").write_text("site,size\nsouth,2.0\nnorth,2.0\n")
    assert main(["predict", str(HERE / "2/categories.json"), str(tmp_path / "new.csv")]) == 0
    assert capsys.readouterr().out == "row,prediction\n2,b\n3,a\n"


def test_a_model_recalls_its_limits_and_what_it_withheld(tmp_path):
    path = HERE / "2/limited.json"
    model = load_model(path)
    assert model.predict(np.eye(2))[:, 0] == pytest.approx([1.5, -0.5])
    assert (model.settings.quantile, model.withheld) == (0.25, ("sample_weight",))
    save_model(model, tmp_path / "again.json")
    stored = json.loads(path.read_text())["settings"]["constraints"]
    assert model.settings.constraints == stored
    again = load_model(tmp_path / "again.json")
    assert again.settings == replace(model.settings, constraints=None)
    assert again.withheld == ("sample_weight", "constraints")
