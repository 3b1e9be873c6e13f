"""The design and the verdicts, on made-up runs."""

import csv
import io
import re

import numpy as np
import pytest
import yaml

from nonsmooth.errors import SolverError
from nonsmooth.experiment.fits import Fit
from nonsmooth.paper.design import Design
from nonsmooth.paper.reconstruction import Reconstruction, verified_optima
from nonsmooth.paper.reconstruction_page import as_config
from nonsmooth.paper.tables import p_text, verdicts_csv
from nonsmooth.paper.verdicts import under_readings
from nonsmooth.paper.worth import coin_tosses, worth
from nonsmooth.pipeline.plan import Plan
from tests.paper.test_consistency import matrices


def runs_around(case, model, offset=0):
    """Around the published number, moved by `offset` rows in each class."""
    published, rng = case.table.result(case.method), np.random.default_rng(0)
    sizes = np.array((133, 237) if case.table.number == 1 else (362, 638))
    centre = (
        np.diag(published.confusion) if published.confusion else published.accuracy / 100 * sizes
    )
    points = np.rint(centre + offset + rng.normal(scale=3, size=(case.population.runs, 2)))
    return matrices(*points.T, sizes)


@pytest.fixture(scope="module")
def misread():
    """Each number fits as stated, no reading fits, and nor does any optimum drawn by row."""

    def runs_of(case, model):
        return runs_around(
            case, model, 0 if case.reading == "stated" and model != "by_row" else -20
        )

    return Reconstruction.of(Design(), runs_of, on_paper_data=True)


def test_each_reading_applies_to_all_its_tables():
    cases = list(Design().cases())

    def applied(reading):
        return {(case.table.number, case.method) for case in cases if case.reading == reading}

    both = ("baseline", "uniform")
    assert len(cases) == 37
    assert applied("stated") == {(n, method) for n in range(1, 13) for method in both}
    assert applied("reversed_counts") == {(n, method) for n in range(4, 8) for method in both}
    assert applied("labels_out_of_order") == {(n, "baseline") for n in range(8, 13)}
    for case in cases:
        if case.reading == "reversed_counts":
            assert case.population.split.first_per_class == case.table.split.first_per_class[::-1]
        assert case.population.runs == (40 if case.table.number == 1 else 200)


def test_a_reading_counts_even_where_it_fits_worse(misread):
    counts, unexplained, ahead = misread.findings()
    assert re.findall(r"\d+", counts) == ["24", "24", "11", "12", "3"]
    assert "baseline number of Tables 4, 5, 6, 7, 8, 9, 10, 11 and 12;" in unexplained
    assert "uniform number of Tables 4, 5, 6 and 7." in unexplained
    assert ahead.count("Tables 5, 7, 8, 9, 10, 11 and 12") == 2


def test_our_result_is_the_typical_run_and_not_the_nearest():
    def runs_of(case, model):
        published = np.diag(case.table.result(case.method).confusion)
        return matrices(published[0] + np.arange(41), published[1])

    verdicts = Reconstruction.of(Design(tables=(6,)), runs_of, on_paper_data=True).verdicts
    row = list(csv.DictReader(io.StringIO(verdicts_csv(verdicts))))[1]
    assert (row["table"], row["method"], row["reading"]) == ("table_06", "uniform", "stated")
    assert (row["typical_confusion"], row["typical"]) == ("[[111, 251], [96, 542]]", "65.3")
    assert (row["range_low"], row["range_high"]) == ("63.4", "67.2")
    assert (row["nearest_confusion"], row["nearest_rows_away"]) == ("[[91, 271], [96, 542]]", "0")


def test_the_worth_of_a_test_on_tight_clouds():
    verdicts = under_readings(Reconstruction.of(Design(), runs_around, True).verdicts)
    found = worth(verdicts)
    assert found.own_rejected.total == 2 * 40 + 16 * 200 + 6 * 20
    assert 0.02 < found.own_rejected.count / found.own_rejected.total < 0.05
    # Eight uniform and six baseline matrices share their test rows.
    assert found.other_table_accepted.total == 8 * 7 + 6 * 5
    assert found.other_method_accepted.total == 2 * 8 * 6
    assert found.other_table_accepted.count == found.other_method_accepted.count == 0


def test_the_worth_of_a_test_on_clouds_that_fill_the_plane():
    def runs_of(case, model):
        return matrices(*np.random.default_rng(0).integers([362, 638], size=(200, 2)).T)

    found = worth(under_readings(Reconstruction.of(Design(tables=(4, 11)), runs_of, True).verdicts))
    assert found.other_method_accepted.count >= 6


def test_a_coin_is_right_by_chance_alone(misread):
    coin = coin_tosses(misread.with_labels_out_of_order()[-1].ours)
    assert coin.accuracy == pytest.approx(0.25 * 36.2 + 0.75 * 63.8, abs=0.5)


def test_a_p_value_is_not_rounded_up_to_the_level():
    assert (p_text(10 / 201), p_text(0.05)) == ("0.049", "0.050")


def test_the_misprints_are_noted(misread):
    notes = {table.published.number: table.notes()[-1] for table in misread.tables()}
    assert [n for n, note in notes.items() if "matrix gives" in note] == [7, 11]
    assert "caption says 100" in notes[10]


def test_a_user_can_type_each_population(misread):
    verdicts = misread.verdicts + misread.ranked
    for verdict in (each for each in verdicts if each.case.table.number in (1, 6, 8, 12)):
        case, population = verdict.case, verdict.case.population
        written = yaml.safe_load(as_config([verdict], "d", seed=3))
        plan = Plan(written | {"datasets": {"d": {"ucr": "d"}}, "default_models": ["by_column"]})
        scenario = plan.scenario("", population.name)
        assert scenario.split == population.seeded_split(3)
        assert scenario.sort_test_labels == (case.reading == "labels_out_of_order")
        assert [each.spec for each in scenario.models] == [*map(population.spec, population.models)]


def test_a_uniform_run_that_is_no_optimum_stops_the_reconstruction():
    def fit(loss, verdict):
        record = {"seed": 7, "train_loss": loss, "zero_loss": loss < 1e-5, "verdict": verdict}
        return Fit(record, np.zeros(0))

    fits = {("t", "baseline"): [fit(0.3, "")], ("t", "by_row"): [fit(1e-9, "global optimum")] * 2}
    assert re.search("All 2 uniform.*1e-09", verified_optima(fits))
    with pytest.raises(SolverError, match="t, by_column: seed 7"):
        verified_optima(fits | {("t", "by_column"): [fit(0.1, "not optimal")]})
