import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import (
    max_error,
    mean_absolute_error,
    mean_pinball_loss,
    root_mean_squared_error,
)
from sklearn.model_selection import cross_validate

from nonsmooth import ManhattanRegressor, RegularizedUniformClassifier, UniformRegressor
from nonsmooth.data.loading import load_files
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.models.store import load_model

FIT = "fit a.csv --task regression --label reading"


def measurements(seed=0, size=40):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(size, 2)), columns=["p", "q"])
    return table.assign(reading=3 * table["p"] - table["q"] + rng.uniform(size=size))


def numbers(out, start):
    [line] = [line for line in out.splitlines() if line.strip().startswith(start)]
    return [float(text) for text in re.findall(r"\d[\d.]*(?:e[-+]\d+)?", line)]


def test_a_regression_scores_as_scikit_learn_does_and_predicts(run):
    train, test = measurements(), measurements(seed=1)
    files = {"a_csv": train.to_csv(index=False), "b_csv": test.to_csv(index=False)}
    out = run(f"{FIT} --test b.csv --out m.json", **files).out
    expected = UniformRegressor().fit(train[["p", "q"]], train["reading"]).predict(test[["p", "q"]])
    metrics = max_error, mean_absolute_error, root_mean_squared_error
    scores = [metric(test["reading"], expected) for metric in metrics]
    assert numbers(out, "Test error") == pytest.approx([*scores, 40], rel=1e-5)
    assert "Optimality: global optimum" in out
    predicted = pd.read_csv(io.StringIO(run("predict m.json b.csv").out))
    assert predicted["prediction"].to_numpy() == pytest.approx(expected)
    assert "needs a classifier" in run("predict m.json b.csv --scores", status=1).err


@pytest.mark.parametrize(
    ("options", "estimator", "argument"),
    [
        ("--fit-intercept false", UniformRegressor(fit_intercept=False), "error_weight"),
        ("--quantile 0.9", ManhattanRegressor(quantile=0.9), "sample_weight"),
    ],
)
def test_weights_and_settings_reach_the_fit(run, options, estimator, argument):
    table = measurements().assign(w=np.random.default_rng(2).uniform(0.1, 5, 40))
    text = table.to_csv(index=False, sep=";", decimal=",")
    out = run(f"{FIT} --weight w --out m.json {options}", a_csv=text).out
    estimator.fit(table[["p", "q"]], table["reading"], **{argument: table["w"]})
    assert load_model("m.json").loss == pytest.approx(estimator.loss_)
    assert "Optimality: global optimum" in out and "2 features" in out
    assert len(run("predict m.json a.csv").out.splitlines()) == 41


@pytest.mark.parametrize("weight", ["-1", "", "heavy"])
def test_a_wrong_weight_is_refused_by_row(run, weight):
    text = f"p,w,reading\n1.5,1,2.5\n2.5,{weight},3.1\n0.5,2,0.2\n"
    assert "row 3 has no valid --weight" in run(f"{FIT} --weight w", a_csv=text, status=1).err


def test_folds_score_as_scikit_learn_does_on_the_pipelines_rows(run):
    table = measurements()
    out = run(f"{FIT} --folds 4 --repeats 2 --seed 7", a_csv=table.to_csv(index=False)).out
    data = load_files({"train": "a.csv", "label": "reading", "task": "regression"})
    folds = [(d.train, d.test) for d in make_draws(data, "any", Split(folds=4, repeats=2, seed=7))]
    scoring = {"largest error": "neg_max_error", "RMS error": "neg_root_mean_squared_error"}
    expected = cross_validate(UniformRegressor(), data.X, data.y, cv=folds, scoring=scoring)
    for name in scoring:
        mean, low, high = numbers(out, name)
        assert low < mean == pytest.approx(-expected[f"test_{name}"].mean(), rel=1e-5)
        assert mean < high


def test_folds_of_classes_leave_the_test_file_out_and_keep_copies_together(run):
    table = measurements().assign(label=lambda t: t.pop("reading") + t["q"] ** 3 > 1)
    files = {"a_csv": table.to_csv(index=False), "b_csv": table[:5].to_csv(index=False)}
    alone = run("fit a.csv --folds 5", **files)
    beside = run("fit a.csv --folds 5 --test b.csv").out
    assert numbers(alone.out, "balanced accuracy") == numbers(beside, "balanced accuracy")
    assert "groups" not in alone.out
    doubled = pd.concat([table, table[:3]]).to_csv(index=False)
    assert "The 43 rows form 40 groups" in run("fit a.csv --folds 5", a_csv=doubled).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit train.csv --folds 5", "--folds: asks for 5 folds of 4 rows"),
        ("fit train.csv --repeats 2", "Add --folds"),
        ("fit train.csv --weight a", "Set --task regression"),
        ("fit train.csv --task regression --label a --kind regularized_uniform", "needs classes"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, status=1).err


@pytest.mark.parametrize("classes", [2, 3])
def test_predict_carries_an_identifier_and_gives_scores(run, classes):
    table = measurements()
    table["label"] = pd.qcut(table.pop("reading"), classes, labels=list("uvw"[:classes]))
    new = table[["q", "p"]][:3].assign(tube=["007", "=1+1", "a,b"])
    run("fit a.csv --out m.json", a_csv=table.to_csv(index=False), b_csv=new.to_csv(index=False))
    for _ in range(2):  # It replaces its own output.
        run("predict m.json b.csv --identifier tube --scores --out p.csv")
    written = pd.read_csv("p.csv", dtype={"tube": str})
    assert written["tube"].tolist() == ["007", "'=1+1", "a,b"]
    names = ["score_v"] if classes == 2 else ["score_u", "score_v", "score_w"]
    assert list(written) == ["row", "tube", "prediction", *names]
    fitted = RegularizedUniformClassifier().fit(table[["p", "q"]], table["label"])
    expected = fitted.decision_function(new[["p", "q"]])
    assert written[names].to_numpy().squeeze() == pytest.approx(expected)

    Path("p.csv").write_text("row,my notes,prediction\n2,mine,u\n")
    assert "--force" in run("predict m.json b.csv --identifier tube --out p.csv", status=1).err


def test_coefficients_are_shown_and_written_by_name(run):
    table = measurements().assign(site=["north", "=south"] * 20)
    for _ in range(2):  # It replaces its own output.
        out = run(f"{FIT} --coefficients c.csv", a_csv=table.to_csv(index=False)).out
    X = table[["p", "q"]].assign(north=table["site"] == "north")
    expected = UniformRegressor().fit(X, table["reading"])
    written = pd.read_csv("c.csv", index_col="feature")["coefficient"]
    assert list(written.index) == ["p", "q", "site=north", "(intercept)"]
    assert written.tolist() == pytest.approx([*expected.coef_, expected.intercept_])
    assert numbers(out, "p ") == pytest.approx([expected.coef_[0]], rel=1e-5)
    Path("c.csv").write_text("feature,coefficient\nmy own,2\n")
    assert "--coefficients c.csv exists" in run(f"{FIT} --coefficients c.csv", status=1).err
    assert "hidden layer" in run(f"{FIT} --coefficients d.csv --hidden-units 2", status=1).err
    assert "its own file" in run(f"{FIT} --coefficients d.csv --out d.csv", status=1).err


def test_coefficients_have_a_column_for_each_pair_of_classes(run):
    table = measurements()
    table["label"] = pd.qcut(table.pop("reading"), 3, labels=list("uvw"))
    out = run("fit a.csv --coefficients -", a_csv=table.to_csv(index=False)).out
    fitted = RegularizedUniformClassifier().fit(table[["p", "q"]], table["label"])
    written = pd.read_csv(io.StringIO(out), index_col="feature")
    assert written.columns[0] == "coefficient 'u' against 'v'"
    assert pytest.approx(fitted.coef_) == written.to_numpy()[:2].T


def test_a_quantile_and_weights_get_their_own_scores(run):
    table = measurements().assign(w=[0] + [1, 3] * 19 + [2])
    table.loc[0, "reading"] = 999
    files = {"a_csv": table.to_csv(index=False), "b_csv": measurements(1).to_csv(index=False)}
    out = run(f"{FIT} --quantile 0.9 --weight w --folds 4 --test b.csv", **files).out
    X, y, w = table[["p", "q"]], table["reading"], table["w"]
    predicted = ManhattanRegressor(quantile=0.9).fit(X, y, sample_weight=w).predict(X)
    expected = mean_pinball_loss(y, predicted, sample_weight=w, alpha=0.9)
    assert numbers(out, "Training pinball") == pytest.approx([0.9, expected], rel=1e-5)
    assert numbers(out, "pinball loss")[1] < numbers(out, "largest error")[0] < 2
    assert "Training weighted error" in out and "Test weighted" not in out


def test_ordered_folds_print_no_interval(run):
    out = run(f"{FIT} --ordered --folds 3", a_csv=measurements().to_csv(index=False)).out
    assert len(numbers(out, "mean error")) == 1 and "95%" not in out
