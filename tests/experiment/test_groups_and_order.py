"""Subjects and copies stay on one side of a split, and rows in time order train on the past."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.groups import joined, originals
from nonsmooth.errors import InputError
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Sweep
from nonsmooth.experiment.training import run_task

RNG = np.random.default_rng(0)


def scans(rng, subjects=24, jitter=0.01):
    """Three nearly equal scans of each subject, with a label that is pure noise."""
    X = rng.normal(size=(subjects, 30)).repeat(3, axis=0)
    table = pd.DataFrame(X + jitter * rng.normal(size=X.shape)).add_prefix("b")
    return table.assign(y=rng.permutation(np.arange(subjects) % 2).repeat(3))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "settings"),
    [("who", {"group": "who"}), ("who", {"identifier": "who"}), ("patient_id", {}), (None, {})],
)
@pytest.mark.parametrize("split", [{"folds": 4}, {"pool": True, "random": 12}, {}], ids=str)
def test_labels_of_pure_noise_score_chance(load, column, settings, split):
    right = []
    for seed in range(30):
        table = scans(np.random.default_rng(seed), jitter=0.01 if column else 0)
        table = table.assign(**{column: table.index // 3}) if column else table
        data = load(table, **settings, **({} if split else {"test_share": 0.4, "seed": seed}))
        draws = make_draws(data, "s", split | {"seed": seed})
        for fit, _ in run_task(data, draws, ModelSpec("least_squares"), 0):
            right.append(np.mean(fit.predictions == data.y[draws[fit.record["draw"]].test]))
    assert np.mean(right) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    "split",
    [
        {"folds": 24},
        {"folds": 4, "repeats": 3},
        {"pool": True, "random": 20, "repeats": 3},
        {"pool": True, "random_per_class": [7, 9], "repeats": 3},
        {"pool": True, "first_per_class": [4, 4]},
    ],
    ids=str,
)
def test_no_subject_lies_on_both_sides_and_few_rows_are_lost(load, split):
    data = load(scans(RNG).assign(who=lambda t: t.index // 3), group="who")
    draws = make_draws(data, "s", split)
    for draw in draws:
        assert not set(draw.train // 3) & set(draw.test // 3)
        assert len(draw.train) + len(draw.test) >= 72 - 4 * split.get("pool", 0)
    assert len({tuple(draw.test) for draw in draws}) == len(draws)


def test_grouped_folds_are_stratified(load):
    data = load(scans(RNG).assign(who=lambda t: t.index // 3), group="who")
    draws = make_draws(data, "s", {"folds": 4})
    assert [np.bincount(data.y[draw.test]).tolist() for draw in draws] == [[9, 9]] * 4


def test_an_identifier_that_never_repeats_changes_no_fold(load):
    table = scans(RNG)
    plain, named = (
        [draw.test.tolist() for draw in make_draws(load(each), "s", {"folds": 5})]
        for each in (table, table.assign(id=table.index))
    )
    assert plain == named


def test_a_subject_may_be_named_in_its_first_row_alone(load):
    table = scans(RNG).assign(id=lambda t: [f"S{row}" * (row % 3 == 0) for row in t.index])
    for draw in make_draws(load(table), "s", {"folds": 5}):
        assert not set(draw.train // 3) & set(draw.test // 3)


def test_too_few_groups_name_the_remedy(load):
    table = scans(RNG).assign(site_id=lambda t: t.index % 2)
    with pytest.raises(InputError, match=r"5 folds of 2 groups.*'site_id'.*`ignore`"):
        make_draws(load(table), "s", {"folds": 5})
    assert len(make_draws(load(table, ignore=["site_id"]), "s", {"folds": 5})) == 5


def test_two_files_stay_as_given_with_a_warning(load):
    table = scans(RNG).assign(who=lambda t: t.index // 3)
    data = load(table[:40], table[40:], group="who")
    [draw] = make_draws(data, "s", {})
    assert (len(draw.train), len(draw.test)) == (40, 32)
    assert "2 of the 32 test rows share their column 'who'" in data.provenance["warnings"][-1]


def test_subjects_and_copies_link_into_one_group():
    groups = joined(np.array([0, 0, 1, 2, 2, 3]), np.array([0, 1, 1, 3, 4, 5]))
    assert groups.tolist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    "rows",
    [
        RNG.integers(3, size=(2000, 3)),
        RNG.integers(4, size=(2000, 8)),
        np.eye(30)[RNG.integers(30, size=(500, 2))].reshape(500, -1),
        RNG.normal(size=(2000, 1)).round(2),
        np.vander(np.log([2, 3, 5, 7, 11]), 3).repeat(20, axis=0),
        RNG.normal(size=(500, 1)).clip(0),
    ],
    ids=["categories", "sparsely filled", "one-hot", "rounded", "doses", "zeros"],
)
def test_rows_that_are_equal_by_chance_are_no_copies(rows):
    assert len(np.unique(rows, axis=0)) < len(rows)
    assert originals(rows.astype(float)).tolist() == list(range(len(rows)))


@pytest.mark.parametrize(
    "rows",
    [
        RNG.normal(size=(40, 60)),
        RNG.normal(size=(40, 1)),
        RNG.normal(size=(40, 3)).round(2),
        RNG.integers(2, size=(40, 100)).astype(float),
        np.where(np.eye(40, 5), np.nan, RNG.normal(size=(40, 5))),
    ],
    ids=["wide", "narrow", "rounded", "binary", "gaps"],
)
def test_measured_rows_that_recur_are_copies(rows):
    assert originals(np.tile(rows, (2, 1))).tolist() == [*range(40)] * 2


@pytest.mark.parametrize(("copied", "times"), [(100, 10), (5, 20)])
def test_many_copies_of_rounded_rows_do_not_pass_for_chance(copied, times):
    rows = np.unique(np.random.default_rng(0).normal(50, 10, (100, 2)).round(1), axis=0)
    found = originals(np.vstack([rows, np.tile(rows[:copied], (times, 1))]))
    assert found.tolist() == [*range(100), *[*range(copied)] * times]


@pytest.mark.parametrize(("inputs", "groups"), [(60, 40), (1, None)])
def test_repeated_readings_are_one_group_unless_a_design_may_have_set_them(inputs, groups):
    X = np.tile(RNG.normal(size=(40, inputs)), (2, 1))
    data = Dataset(X, RNG.normal(size=80), 80, {}, {"task": "regression"})
    assert (None if data.groups is None else data.groups.max() + 1) == groups
    assert len(make_draws(data, "s", {"pool": True, "folds": 2})[0].test) == 40


def test_a_pool_of_discrete_rows_keeps_them_all(load):
    table = pd.DataFrame(RNG.choice(["low", "mid", "high"], (2000, 3)), columns=list("abc"))
    data = load(table.assign(y=RNG.integers(2, size=2000)))
    [draw] = make_draws(data, "s", {"pool": True, "random": 500})
    assert (len(draw.train), len(draw.test)) == (500, 1500)


def test_a_pool_keeps_copies_that_disagree_in_their_label():
    X = np.tile(RNG.normal(size=(10, 20)), (2, 1))
    draws = make_draws(Dataset(X, np.arange(20) // 10, 20, {}), "s", {"pool": True, "folds": 2})
    assert [(len(draw.test), len(set(draw.test % 10))) for draw in draws] == [(10, 5)] * 2


def prices(load, table=None, **settings):
    day = np.arange(60) + 0.5
    series = pd.DataFrame({"day": day, "y": np.cumsum(RNG.normal(size=60))})
    return load(series.assign(**table or {}), task="regression", ordered=True, **settings)


def test_ordered_rows_train_on_the_past_and_claim_no_interval(load):
    data, split = prices(load, test_share=0.2), Split(folds=3)
    assert data.X[:, 0].tolist() == sorted(data.X[:, 0]) and data.n_train == 48
    draws = make_draws(data, "s", split)
    expected = [[part.tolist() for part in pair] for pair in TimeSeriesSplit(3).split(range(48))]
    assert [[draw.train.tolist(), draw.test.tolist()] for draw in draws] == expected
    fits = {
        kind: [fit for fit, _ in run_task(data, draws, ModelSpec(kind), 0)]
        for kind in ("uniform", "manhattan")
    }
    scores = evaluate(data, draws, fits, split, Sweep(), score="rmse")
    found = scores.comparisons[0]["manhattan"]
    assert found.means["rmse"].low is found.difference.low is found.difference.p_value is None
    assert "time order" in scores.notes[0]


@pytest.mark.parametrize(
    ("split", "key"),
    [
        ({"swap": True}, "swap"),
        ({"pool": True, "random": 9}, "pool"),
        ({"folds": 3, "repeats": 2}, "repeats"),
    ],
)
def test_keys_that_break_the_order_are_refused(load, split, key):
    with pytest.raises(InputError, match=f"^{key}: .*`ordered`"):
        make_draws(prices(load, test_share=0.2), "s", split)


def test_dates_must_be_in_the_order_that_is_claimed(load):
    days = pd.date_range("2024-01-01", periods=60).astype(str)
    assert prices(load, {"day": days, "born": days[::-1]}, dates=["day", "born"]).ordered
    with pytest.raises(InputError, match="row 3, column 'day' is earlier than a row before it"):
        prices(load, {"day": days[::-1]}, dates=["day"])


def test_order_and_groups_hold_together(load):
    data = prices(load, {"who": np.arange(60) // 7}, group="who", test_share=0.2)
    assert (data.n_train, data.X[48, 0]) == (48, 49.5)
    assert "left out 1 of the last rows" in data.provenance["warnings"][-1]
    for draw in make_draws(data, "s", {"folds": 3}):
        assert draw.train.max() // 7 < draw.test.min() // 7
    with pytest.raises(InputError, match=r"no test rows.*`ignore`"):
        prices(load, {"shop_id": np.arange(60) % 3}, test_share=0.2)


def test_draws_that_would_fill_the_memory_are_refused_at_once():
    data = Dataset(RNG.normal(size=(10_000, 2)), np.arange(10_000) % 2, 10_000, {})
    with pytest.raises(InputError, match="repeats: 100,000 draws hold 1,000,000,000 rows"):
        make_draws(data, "s", {"folds": 10, "repeats": 10_000})
