from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import load_draws, save_draws
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.pruning import kept_rows
from nonsmooth.experiment.splits import make_draws
from nonsmooth.experiment.training import run_task

# Rows 0-29 are the training part and 30-49 the test part; every third row is of class "a".
DATA = Dataset(
    np.random.default_rng(0).normal(size=(50, 60)),
    np.where(np.arange(50) % 3, "b", "a"),
    30,
    {},
)
splits = st.builds(
    lambda *parts: {key: value for part in parts for key, value in part.items()},
    st.fixed_dictionaries(
        {"seed": st.integers(0, 99)},
        optional={"swap": st.booleans(), "pool": st.booleans(), "label_noise": st.just(0.1)},
    ),
    st.sampled_from([{"random": 18}, {"random_per_class": [6, 9]}, {"first_per_class": [6, 7]}]),
    st.sampled_from([{}, {"prune": {"count": 1}}, {"prune": {"random": 2}}]),
)


def test_swap_then_first_rows_in_file_order():
    (draw,) = make_draws(DATA, "s", {"swap": True, "first_per_class": [3, 1]})
    assert draw.train.tolist() == [30, 31, 33, 36]
    assert draw.test.tolist() == list(range(30))
    assert draw.train_classes.tolist() == [0, 1, 0, 0]


@given(splits)
def test_test_rows_reach_neither_training_nor_pruning(split):
    (draw,) = make_draws(DATA, "s", split)
    assert not set(draw.train) & set(draw.test)
    X = DATA.X.copy()
    X[draw.test] = 1000 * X[draw.test] + 7
    (again,) = make_draws(replace(DATA, values=X), "s", split)
    assert again.train.tolist() == draw.train.tolist()


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "mse", "seeds": 2},
        {"kind": "uniform"},
        {"kind": "regularized_uniform"},
        {"kind": "estimator", "import": "sklearn.svm.SVC", "standardize": True},
    ],
)
def test_a_prediction_does_not_depend_on_other_test_rows(spec):
    draws = make_draws(DATA, "s", {})
    X = DATA.X.copy()
    X[40:] = 1000 * X[40:] + 7
    first, second = (
        [
            fit.predictions[:10].tolist()
            for fit, _ in run_task(
                replace(DATA, values=rows), draws, ModelSpec.from_config(spec), 0
            )
        ]
        for rows in (DATA.X, X)
    )
    assert first == second


def test_draws_depend_on_seed_name_and_number_alone():
    def rows(name, **split):
        return [draw.train.tolist() for draw in make_draws(DATA, name, {"random": 8} | split)]

    assert rows("s", repeats=5)[:2] == rows("s", repeats=2)
    assert len({tuple(draw) for draw in rows("s", repeats=5)}) == 5
    assert rows("s") != rows("t")
    assert rows("s") != rows("s", seed=1)


def test_label_noise_flips_its_share_and_keeps_both_classes():
    split = {"random_per_class": [2, 18], "label_noise": 0.1, "repeats": 600}
    for draw in make_draws(DATA, "s", split):
        assert (draw.train_classes != (DATA.y[draw.train] == "b")).sum() == 2
        assert set(draw.train_classes) == {0, 1}


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"first_per_class": [11, 2]}, "asks for 11 rows of class a, which has 10"),
        ({"first_per_class": [1, 1, 1]}, "3 counts for the 2 classes"),
        ({"random": 31}, "asks for 31 rows of 30"),
        ({"prune": {"count": 30}}, "removes 30 rows of 30"),
        ({"prune": {"count": 29}}, "among them all of class"),
        ({"prune": {"tolerance": 1e-7}}, "all 30 deviations tie"),
        ({"prune": {"random": 29}}, "removes 29 rows of 30"),
        ({"pool": True, "random": 50}, "leaves no test rows"),
    ],
)
def test_impossible_splits_say_why(split, message):
    with pytest.raises(InputError, match=message):
        make_draws(DATA, "s", split)


@pytest.mark.parametrize("rule", [{"tolerance": 1e-7}, {"count": 4}])
def test_pruning_removes_the_extreme_points(rule):
    # The best line misses the inner and outer row of each class by as much.
    x = np.array([-3, -2, -1.9, -1, 1, 2, 2.1, 3])
    assert kept_rows(x[:, None], x > 0, **rule).tolist() == [1, 2, 5, 6]


def test_random_pruning_removes_other_rows_in_each_draw():
    draws = make_draws(DATA, "s", {"prune": {"random": 4}, "repeats": 3})
    assert [len(draw.train) for draw in draws] == [26] * 3
    assert len({tuple(draw.train) for draw in draws}) == 3


def test_draws_read_back(tmp_path):
    draws = make_draws(DATA, "s", {"random": 9, "repeats": 3, "pool": True})
    save_draws(draws, tmp_path / "draws.npz")
    for before, after in zip(draws, load_draws(tmp_path / "draws.npz"), strict=True):
        np.testing.assert_equal(vars(before), vars(after))


def test_pooling_never_tests_on_a_copy_of_a_training_row():
    doubled = replace(DATA, values=np.tile(DATA.X, (2, 1)), y=np.tile(DATA.y, 2))
    (draw,) = make_draws(doubled, "s", {"pool": True, "random": 20})
    assert len(draw.test) == 30
    assert not set(doubled.X[draw.train, 0]) & set(doubled.X[draw.test, 0])
