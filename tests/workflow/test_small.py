import json

import numpy as np
import pytest

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.functions import FUNCTIONS
from nonsmooth.experiment.draws import load_draws
from nonsmooth.models.store import load_model
from tests.workflow.projects import SMALL


def test_every_scenario_gets_its_tables(small):
    scenarios = small.table()["scenario"].unique()
    assert len(scenarios) == 8
    for scenario in scenarios:
        assert scenario in small.printed.partition("Test accuracy (%)")[2]
        for extension in ("md", "csv", "tex"):
            assert "min" in small.text(f"tables/{scenario}.{extension}")


def test_summary_has_a_row_for_each_seed_or_draw(small):
    summary = small.table()
    assert list(summary.columns[:10]) == [
        *("scenario", "model", "draw", "seed", "n_train", "n_test"),
        *("accuracy", "balanced_accuracy", "train_loss", "confusion"),
    ]
    counts = summary.groupby(["scenario", "model"]).size()
    assert counts["small_original", "mse"] == 21
    assert counts["small_original", "uniform_basic"] == 1
    assert counts["small_random", "mse"] == counts["small_random", "uniform_basic"] == 3
    sizes = summary.groupby("scenario")["n_train"].first()
    assert sizes[["small_original", "small_swapped", "small_pruned"]].tolist() == [50, 150, 40]


def test_scores_follow_from_the_saved_models(small):
    data = Dataset.load(small.folder / "data/datasets/GunPoint.npz")
    draws = load_draws(small.folder / "results/splits/small_random.npz")
    fits = small.table().query("scenario == 'small_random'")
    assert len(fits) == 9
    for fit in fits.itertuples():
        name = f"results/models/small_random/{fit.model}/draw{fit.draw}_seed{fit.seed}.json"
        test = draws[fit.draw].test
        right = load_model(small.folder / name).predict(data.X[test]) == data.y[test]
        assert fit.accuracy == pytest.approx(right.mean())
        assert np.trace(json.loads(fit.confusion)) == right.sum()


def test_uniform_fits_are_certified(small):
    uniform = small.table().query("model != 'mse'")
    whole, restricted = uniform.query("n_dropped == 0"), uniform.query("n_dropped > 0")
    assert set(whole["verdict"]) == {"global optimum"}
    assert (whole["train_loss"] - whole["lower_bound"]).between(0, 1e-5).all()
    # GunPoint's rows are standardised, so their sum is a direction of rounding noise.
    assert set(restricted.query("train_loss > 1e-5")["verdict"]) == {"restricted optimum"}
    assert "weak direction" in small.text("tables/small_swapped.md")


def test_study_shares_resamples_and_covers_the_grid(small):
    scores = small.table("study/scores.csv")
    # Data sets × lengths × sizes × (balanced, each class rare) × noise × resamples.
    assert set(scores.groupby("model").size()) == {2 * 2 * 2 * 3 * 2 * 2}
    ours, control = (
        scores[scores["model"] == model].reset_index()
        for model in ("uniform_min_norm", "least_squares")
    )
    exact = ours["zero_loss"].eq(1)
    assert 0 < exact.sum() < len(ours)
    assert ours["confusion"][exact].equals(control["confusion"][exact])
    assert scores["minority_recall"].notna().equals(scores["minority_share"] < 0.5)


def test_the_studys_wording_follows_its_models(small, small_copy):
    assert "Does uniform_min_norm beat least_squares and mse" in small.text("study/report.html")
    small_copy.run("study", *SMALL, "--config", "study={subject: ridge, controls: [logistic]}")
    page = small_copy.text("study/report.html")
    assert "Does ridge beat logistic" in page
    assert "max-norm" not in page


def test_literal_and_extensions(extended):
    assert "uniform_literal" in extended.text("literal/tables/small_unbalanced.md")
    assert "Manhattan and uniform fits coincide" in extended.text(
        "extensions/tables/small_unbalanced.md"
    )
    summary = extended.table("extensions/summary.csv")
    fits = summary.query("scenario == 'small_unbalanced'").groupby("model").first()
    assert fits["confusion"]["manhattan"] == fits["confusion"]["uniform_min_norm"]
    assert fits["confusion"]["uniform_signed"] != fits["confusion"]["uniform_min_norm"]
    nonsmooth = fits[fits.index.str.match("uniform|manhattan")]
    assert len(nonsmooth) == 13
    assert set(nonsmooth["verdict"]) == {"global optimum"}
    for name in FUNCTIONS:
        errors = extended.table(f"extensions/tables/function_{name}.csv").set_index("model")
        assert errors["train_loss"]["uniform_network"] < errors["max_error"]["manhattan_network"]
        assert f"(figures/function_{name}.svg)" in extended.text("extensions/functions.md")
        assert "<svg" in extended.text(f"extensions/figures/function_{name}.svg")
    depths = extended.table("extensions/tables/depths_runge.csv")
    assert sorted(depths["n_weights"]) == [7, 7, 13, 13]
    assert (depths["max_error_inside"] < 3 * depths["train_loss"]).all()
