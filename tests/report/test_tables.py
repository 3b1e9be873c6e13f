import pytest

from nonsmooth.paper.comparison import BY_CHANCE, INSIDE, compare, findings
from nonsmooth.paper.observations import observe
from nonsmooth.paper.published import published_tables
from nonsmooth.report.escape import csv_text
from nonsmooth.report.table import build_table


def fit(right, draw=0, status="converged"):
    """A fit that gets `right` of 100 rows in each class."""
    matrix = [[right, 100 - right], [100 - right, right]]
    record = {"draw": draw, "accuracy": right / 100, "train_loss": right, "zero_loss": False}
    return record | {"status": status, "confusion": matrix, "confusion_if_sorted": matrix}


def table(name, mse, uniform):
    published = published_tables()[name] | {"replicated": True}
    scores = {"classes": ["0", "1"], "train_counts": [[5, 5]], "test_sizes": [200]}
    scores |= {"provenance": {"warnings": []}, "fits": {"mse": mse, "uniform": uniform}}
    models = [{"name": kind, "role": kind, "spec": {"kind": kind}} for kind in ("mse", "uniform")]
    about = {"name": name, "title": None, "dataset": "d", "split": published["split"]}
    return build_table(scores, about | {"published": published, "models": models})


def test_seeds_show_the_median_run_and_draws_the_mean():
    seeds = table("table_02", [fit(90), fit(10), fit(80)], [fit(60)]).rows[0]
    assert (seeds.accuracy, seeds.confusion, seeds.train_loss) == (80, [[80, 20], [20, 80]], 80)
    assert seeds.difference == pytest.approx(80 - 84.5)
    assert seeds.spread == "10.0 to 90.0 (3 seeds)"
    draws = table("table_08", [fit(90), fit(11, draw=1)], [fit(60)]).rows[0]
    assert (draws.accuracy, draws.confusion[0]) == (pytest.approx(50.5), [50.5, 49.5])


def test_published_values_are_judged_by_our_range():
    comparisons = compare([table("table_11", [fit(80), fit(85)], [fit(65), fit(71)])])
    assert findings(comparisons) == [
        "Inside our range: the uniform accuracy of Table 11.",
        "Outside our range: the baseline accuracy of Table 11.",
        "The paper has the uniform model ahead of the baseline in Table 11. "
        "With the best of our tie-breaks it is ahead in none of them.",
    ]


def test_an_untrained_fit_does_not_vouch_for_a_published_value():
    built = table("table_11", [fit(20, status="untrained"), fit(83)], [fit(65), fit(80)])
    assert [each.verdict for each in compare([built])] == [BY_CHANCE, INSIDE]
    assert "kept its random start" in built.notes[-1]


def test_observations_are_computed_from_the_published_matrices():
    independence, misprints = observe([table(f"table_{n}", [fit(80)], [fit(70)]) for n in (11, 12)])
    assert [row[3] for row in independence.rows] == ["1.00", "0.88"]
    assert misprints.rows == [["Table 11", "baseline accuracy 57.3%", "its matrix gives 57.6%"]]
    assert observe([table("table_02", [fit(80)], [fit(70)])]) == []


@pytest.mark.parametrize(
    ("text", "written"), [("=1+1", "'=1+1"), ("@a", "'@a"), ("-1+1", "'-1+1"), ("-1", "-1")]
)
def test_formulas_stay_text_and_numbers_stay_numbers(text, written):
    assert csv_text(text) == written
