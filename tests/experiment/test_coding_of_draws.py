"""Each draw is coded, constrained and fitted as its training rows alone would be."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint

from nonsmooth import ManhattanRegressor
from nonsmooth.data import read_table
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.splits import make_draws
from nonsmooth.experiment.training import run_task

REGRESSION = {"task": "regression"}
SPLITS = {
    "folds": {"folds": 3},
    "pooled folds": {"folds": 3, "pool": True},
    "pool": {"pool": True, "random": 30, "repeats": 2},
    "swap": {"swap": True},
    "swapped folds": {"swap": True, "folds": 2},
    "random": {"random": 24, "repeats": 2},
    "test_share": {},
    "test_share and folds": {"folds": 3},
}


def shop(rng, size=100, sites=("north", "south")):
    """Sales fall with the price and rise with advertising. Only the first row is from the east."""
    site = np.append("east", rng.choice(sites, size - 1))
    price, advert = rng.uniform(0, 5, (2, size))
    y = 3 * advert - price + (site == "north") + rng.uniform(-0.1, 0.1, size)
    return pd.DataFrame({"site": site, "price": price, "advert": advert, "y": y})


def errors(data, split, **options):
    """Each test row's error, in the data set's order."""
    draws, found = make_draws(data, "s", split), np.full(len(data.y), np.nan)
    for draw, (fit, _) in zip(
        draws, run_task(data, draws, ModelSpec("manhattan", options), 0), strict=True
    ):
        found[draw.test] = fit.predictions - data.y[draw.test]
    return found


def messy(rng, size=72):
    """Categories, a rare one, gaps, weights, subjects and copies. `row` is a measured key."""
    table = pd.DataFrame(
        {
            "site": rng.choice(
                ["a", "b", "c", "rare", None], size, p=[0.35, 0.3, 0.29, 0.03, 0.03]
            ),
            "depth": np.where(rng.random(size) < 0.06, np.nan, rng.normal(2000, 3, size)),
            "price": rng.normal(size=size),
            "key": rng.normal(size=size).round(9),
            "w": rng.choice([0.5, 1, 3], size) * rng.uniform(0.9, 1.1, size),
            "patient": rng.integers(size // 2, size=size),
        }
    )
    table["y"] = table["price"] + (table["site"] == "b") + rng.normal(size=size)
    table.iloc[-4:] = table.iloc[rng.choice(size - 4, 4)].to_numpy()
    return table


def coded_by_hand(train, rows):
    sites = sorted(train["site"].fillna("").unique())
    site = rows["site"].fillna("")
    features = {
        f"site={name}": np.where(site.isin(sites), site == name, 1 / len(sites))
        for name in (sites[1:] if len(sites) == 2 else sites)
    }
    features["depth"] = rows["depth"].fillna(train["depth"].mean())
    if train["depth"].isna().any():
        features["depth=?"] = rows["depth"].isna()
    return pd.DataFrame(features, index=rows.index).join(rows[["price", "key"]]).astype(float)


def crossed(load, table, name, grouped, seed):
    """The data set, its draws and a model whose constraint `price ≤ 0` binds."""
    settings = {"missing": "mark", "weight": "w", **REGRESSION}
    settings |= {"group": "patient"} if grouped else {"ignore": ["patient"]}
    if "test_share" in name:
        data = load(table, test_share=0.3, seed=seed, **settings)
    else:
        data = load(table[:40], table[40:], **settings)
    row = [float(feature == "price") for feature in data.inputs["feature_names"]]
    spec = ModelSpec("manhattan", {"constraints": [{"A": row, "ub": 0}]}, weighted=True)
    return data, make_draws(data, "s", SPLITS[name] | {"seed": seed}), spec


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", SPLITS)
@pytest.mark.parametrize("seed", range(3))
def test_a_draw_predicts_like_an_independent_fit_to_its_training_rows(load, seed, name, grouped):
    table = messy(np.random.default_rng(seed))
    data, draws, spec = crossed(load, table, name, grouped, seed)
    by_key = table.drop_duplicates("key").set_index("key", drop=False)
    rows = by_key.loc[data.values[:, -1].round(9)].reset_index(drop=True)
    for draw, (fit, _) in zip(draws, run_task(data, draws, spec, 0), strict=True):
        train, test = rows.loc[draw.train], rows.loc[draw.test]
        X = coded_by_hand(train, train)
        model = ManhattanRegressor(constraints=LinearConstraint(X.columns == "price", ub=0))
        model.fit(X, train["y"], sample_weight=train["w"])
        assert fit.predictions == pytest.approx(model.predict(coded_by_hand(train, test)), abs=1e-4)
        if name not in ("swap", "random"):
            for together in ["key", "patient"][: 1 + grouped]:
                assert not set(train[together]) & set(test[together])


@pytest.mark.parametrize("name", [name for name in SPLITS if "test_share" not in name])
def test_with_the_draw_fixed_a_test_row_changes_no_fit(load, name):
    table = messy(np.random.default_rng(5))
    data, draws, spec = crossed(load, table, name, True, 0)
    [(_, before)] = run_task(data, draws[:1], spec, 0)
    changed = draws[0].test
    table.loc[changed, ["site", "depth", "price", "w", "y"]] = "new", 1e6, -50.5, 99.5, 1e3
    table.loc[changed[0], "depth"] = np.nan
    data, _, spec = crossed(load, table, "swap", True, 0)
    [(_, after)] = run_task(data, draws[:1], spec, 0)
    assert after.inputs["feature_names"] == before.inputs["feature_names"]
    assert after.inputs["coding"]["means"] == before.inputs["coding"]["means"]
    fitted = [model.solutions[0].network.parameters.tolist() for model in (before, after)]
    assert fitted[0] == fitted[1]


def test_held_out_rows_change_no_fit(load):
    table = messy(np.random.default_rng(5))
    data, draws, spec = crossed(load, table, "test_share", True, 0)
    [(_, before)] = run_task(data, draws, spec, 0)
    held_out = table["key"].isin(data.values[data.n_train :, -1].round(9))
    table.loc[held_out, ["site", "depth", "y"]] = "new", 1e6, 1e3
    [(_, after)] = run_task(*crossed(load, table, "test_share", True, 0), 0)
    fitted = [model.solutions[0].network.parameters.tolist() for model in (before, after)]
    assert fitted[0] == fitted[1]


@pytest.mark.parametrize(
    "limits",
    [
        {"constraints": [{"A": [0, 0, 0, 1, 0], "ub": 0}]},
        {"constraints": [{"A": [0, 0, 0, 1, 0, 0], "ub": 0}]},
        {"bounds": [None, [None, None, None, 0, None]]},
        {"bounds": [-1e3, 1e3]},
    ],
)
def test_a_limit_that_does_not_bind_changes_no_fold(load, limits):
    data = load(shop(np.random.default_rng(0)), **REGRESSION)
    assert errors(data, {"folds": 5}, **limits) == pytest.approx(
        errors(data, {"folds": 5}), abs=1e-4
    )


def test_a_constraint_holds_for_a_category_that_the_draw_lacks(load):
    table = shop(np.random.default_rng(0))
    data = load(table, **REGRESSION)
    found = errors(data, {"folds": 5}, constraints=[{"A": [1, -1, 0, 0, 0], "lb": 7}])
    # The east is truly 1 below the north, and is now predicted 7 above it.
    assert found[0] == pytest.approx(8, abs=0.2)


def test_a_bound_on_all_weights_does_not_order_the_categories_that_are_left(load):
    table = shop(np.random.default_rng(0)).eval("price = -price")
    assert np.abs(errors(load(table, **REGRESSION), {"folds": 5}, bounds=[0, None])[1:]).max() < 0.2


def test_the_difference_of_two_categories_stays_one_when_a_third_trains(load):
    table = shop(np.random.default_rng(0))
    data = load(table[1:50], pd.concat([table[:1], table[50:]]), **REGRESSION)
    assert data.inputs["feature_names"][0] == "site=south"
    spec = ModelSpec("manhattan", {"bounds": [[2, None, None], None]})
    [(_, model)] = run_task(data, make_draws(data, "s", {"swap": True}), spec, 0)
    weights = dict(
        zip(model.inputs["feature_names"], model.solutions[0].network.weights[0], strict=True)
    )
    assert "site=north" not in weights and weights["site=south"] == pytest.approx(2)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_limits_may_be_written_for_the_whole_file_when_a_category_is_held_out(load, tmp_path):
    table = shop(np.random.default_rng(0), sites=("north", "south", "west"))
    table.to_csv(tmp_path / "shop.csv", index=False)
    assert read_table(tmp_path / "shop.csv", "y", **REGRESSION)[0].shape[1] == 6
    sets = (load(table, test_share=0.5, seed=seed, **REGRESSION) for seed in range(20))
    data = next(each for each in sets if each.X.shape[1] == 5)
    free = pytest.approx(errors(data, {}), abs=1e-4, nan_ok=True)
    for row in ([0, 0, 0, 1, 0], [0, 0, 0, 0, 1, 0, 0]):
        assert errors(data, {}, constraints=[{"A": row, "ub": 0}]) == free
    assert errors(data, {}, bounds=[None, [None, None, None, None, 0, None]]) == free
    with pytest.raises(InputError, match="may be the file's 6 features"):
        errors(data, {}, constraints=[{"A": [0, 0, 0, 0, 1, 0], "ub": 0}])


def test_marked_gaps_do_not_swamp_a_column_of_years(load):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "year"])
    table = table.assign(
        y=table["year"] > 0, year=(2000 + 5 * table["year"]).mask(table.index < 20)
    )
    data = load(table, missing="mark", test_share=0.5)
    [draw] = make_draws(data, "s", {})
    [(fit, _)] = run_task(data, [draw], ModelSpec("regularized_uniform"), 0)
    assert np.mean(fit.predictions == data.y[draw.test]) > 0.9


def test_categories_of_the_test_file_are_learnt_where_their_rows_train(load):
    table = shop(np.random.default_rng(0), sites=("north", "south", "up", "down"))[1:]
    table["y"] += 20 * (table["site"] == "up")
    later = table["site"].isin(["up", "down"])
    data = load(table[~later], table[later], **REGRESSION)
    assert np.abs(errors(data, {"pool": True, "folds": 5})).mean() < 0.1


def test_a_weighted_fit_cannot_train_on_a_file_without_weights(load):
    table = shop(np.random.default_rng(0))
    data = load(table[:50].assign(w=2), table[50:], weight="w", **REGRESSION)
    spec = ModelSpec("manhattan", weighted=True)
    assert len(list(run_task(data, make_draws(data, "s", {}), spec, 0))) == 1
    with pytest.raises(InputError, match="no `weight` column"):
        list(run_task(data, make_draws(data, "s", {"swap": True}), spec, 0))


def test_a_row_of_weight_zero_steers_no_coder_and_no_pruning(load):
    table = shop(np.random.default_rng(0)).assign(w=1.0)
    table.loc[90, "price"] = np.nan
    spoiled = pd.concat([table[:1].assign(site="odd", price=9999, y=-1e4, w=0), table])
    found = []
    for each in (table, spoiled):
        data = load(each[:-20], each[-20:], weight="w", missing="mark", **REGRESSION)
        draws = make_draws(data, "s", {"prune": {"count": 2}})
        [(fit, _)] = run_task(data, draws, ModelSpec("manhattan", weighted=True), 0)
        found.append(fit.predictions)
    assert found[1] == pytest.approx(found[0], abs=1e-3)
