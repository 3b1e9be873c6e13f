import numpy as np
import pandas as pd
import pytest
from scikit_posthocs import posthoc_wilcoxon
from scipy import stats
from sklearn import metrics

from nonsmooth.experiment import scores
from nonsmooth.experiment.comparisons import holm
from nonsmooth.experiment.statistics import Ranking, difference, rank_models
from nonsmooth.report.columns import p_text
from nonsmooth.report.rank_figures import ranking_figure


def means(*levels):
    noise = np.random.default_rng(0).normal(0, 0.01, (20, len(levels)))
    return pd.DataFrame(noise + levels, columns=list("abcd")[: len(levels)])


def test_scores_agree_with_scikit_learn():
    actual, predicted = np.random.default_rng(0).choice(["a", "b", "c"], (2, 200))
    matrix = scores.confusion(actual, predicted, np.array(["a", "b", "c"]))
    assert matrix.tolist() == metrics.confusion_matrix(actual, predicted).tolist()
    assert scores.accuracy(matrix) == metrics.accuracy_score(actual, predicted)
    expected = metrics.balanced_accuracy_score(actual, predicted)
    assert scores.balanced_accuracy(matrix) == pytest.approx(expected)


def test_holm_on_paper():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_interval_and_pairwise_tests_agree_with_libraries():
    table = means(0.7, 0.705, 0.71)
    found = difference((table["a"] - table["b"]).to_numpy())
    expected = stats.ttest_rel(table["a"], table["b"]).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)
    theirs = posthoc_wilcoxon(table.to_numpy().T, p_adjust="holm")
    np.testing.assert_allclose(rank_models(table).p_values, theirs)


@pytest.mark.parametrize(("levels", "bars"), [((0.6, 0.7, 0.8, 0.9), 0), ((0.6, 0.8, 0.8, 0.9), 1)])
def test_a_bar_joins_only_models_that_do_not_differ(levels, bars):
    ranking = rank_models(means(*levels))
    assert ranking.ranks["d"] == 1
    assert ranking.friedman_p < 1e-6
    lines = ranking_figure(ranking).axes[1].lines
    assert sum(line.get_gid() == "bar" for line in lines) == bars


def test_no_bar_spans_a_model_that_differs_from_its_ends():
    """The middle model differs from the first; the first and the last do not differ."""
    p_values = pd.DataFrame([[1, 0.02, 0.5], [0.02, 1, 0.5], [0.5, 0.5, 1]], [*"abc"], [*"abc"])
    figure = ranking_figure(
        Ranking(pd.DataFrame([[1.5, 2.0, 2.5]], columns=[*"abc"]), 0.01, p_values)
    )
    names = [label.get_text()[0] for label in figure.axes[0].get_yticklabels()]
    bars = [line for axes in figure.axes for line in axes.lines if line.get_gid() == "bar"]
    assert [[names[row] for row in bar.get_ydata()] for bar in bars] == [["b", "c"]]


def test_rounding_does_not_break_the_ties_of_wilcoxons_test():
    before = np.array([0.1, 0.2, 0.3, 0.7, 0.6, 0.8, 0.4, 0.5])
    tenths = np.array([1, 1, 1, 1, -1, 1, 2, 1])
    gains = (before + tenths / 10) - before
    assert difference(gains).p_value == stats.wilcoxon(tenths).pvalue
    assert difference(gains).p_value != stats.wilcoxon(gains).pvalue


@pytest.mark.parametrize("unit", [1, 1e-14, 1e9])
@pytest.mark.parametrize("higher_is_better", [True, False])
def test_ranks_and_tests_equal_scipys_in_any_unit(unit, higher_is_better):
    counts = np.random.default_rng(0).integers(1, 8, (25, 3)) + np.arange(3)
    table = pd.DataFrame(counts / 10 * unit, columns=[*"abc"])
    ranking = rank_models(table, higher_is_better=higher_is_better)
    merits = counts if higher_is_better else -counts
    assert (ranking.by_dataset.to_numpy() == stats.rankdata(-merits, axis=1)).all()
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*counts.T).pvalue)
    gains = [merits[:, i] - merits[:, j] for i, j in ((0, 1), (0, 2), (1, 2))]
    expected = holm([stats.wilcoxon(gain[gain != 0]).pvalue for gain in gains])
    assert ranking.p_values.to_numpy()[np.triu_indices(3, 1)] == pytest.approx(expected)
    signs = np.sign(gains[0]).tolist()
    assert ranking.wins_ties_losses("a", "b") == tuple(map(signs.count, (1, 0, -1)))


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_failed_fit_ranks_last(higher_is_better):
    table = pd.DataFrame({"a": [np.nan] * 8, "b": [np.nan, *range(7)], "c": 0.5})
    ranking = rank_models(table, higher_is_better=higher_is_better)
    assert ranking.by_dataset["a"].tolist() == [2.5] + [3] * 7
    assert ranking.wins_ties_losses("a", "b") == (0, 1, 7)
    assert ranking.p_values.loc["a", "c"] == pytest.approx(3 * 2 / 2**8)


def test_one_model_on_one_data_set_gets_a_rank_and_no_test():
    ranking = rank_models(pd.DataFrame({"a": [0.5]}))
    assert ranking.ranks.tolist() == [1]
    assert np.isnan(ranking.friedman_p)


def test_a_p_value_is_never_rounded_up_to_the_level():
    shown = [p_text(p) for p in (1e-9, 0.0496, 0.05, 0.5, np.nan, None)]
    assert shown == ["<0.001", "0.049", "0.050", "0.500", "", ""]
