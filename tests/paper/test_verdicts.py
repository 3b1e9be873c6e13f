"""The design, the verdicts and their wording, on made-up runs."""

import csv
import io

import numpy as np
import pytest
import yaml

from nonsmooth.errors import SolverError
from nonsmooth.experiment.fits import Fit
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance, Scores
from nonsmooth.paper.design import Design, Population
from nonsmooth.paper.findings import Findings
from nonsmooth.paper.page import as_config
from nonsmooth.paper.populations import Runs, require_optima
from nonsmooth.paper.published import published_tables
from nonsmooth.paper.tables import paper_table, verdicts_csv
from nonsmooth.paper.verdicts import Replication, coin_tosses, error_rates
from nonsmooth.pipeline.plan import Plan
from nonsmooth.report.scenario import NamedModel, Scenario
from nonsmooth.report.table import build_table
from tests.paper.test_consistency import matrices

ALL = range(1, 13)


def design(numbers=ALL):
    return Design.of_tables(numbers, lambda t: Population.of_table(t, t.name, "d", 3, 200))


def around(table, method, offset=0):
    """Around the published number, moved by `offset` rows in each class."""
    published, rng = table.result(method), np.random.default_rng(0)
    sizes = np.array((133, 237) if table.number == 1 else (362, 638))
    matrix = published.confusion
    centre = np.diag(matrix) if matrix else published.accuracy / 100 * sizes
    spread = rng.normal(scale=3, size=(40 if table.number == 1 else 200, 2))
    return matrices(*np.rint(centre + offset + spread).T, sizes)


def replication(runs_of=around, numbers=ALL, sorted_runs_of=None):
    """`runs_of` takes the table that a population trains on, and a method."""
    planned, runs = design(numbers), {}
    for name, model in planned.runs():
        of = published_tables()[name], "baseline" if model == "baseline" else "uniform"
        both = (make(*of).tolist() for make in (runs_of, sorted_runs_of or runs_of))
        runs[name, model] = Runs(*both, 0.0, 0, Provenance("", "", []))
    return Replication.of(planned, runs)


@pytest.fixture(scope="module")
def faithful():
    """Each number fits as stated, and no reading fits."""
    return replication(sorted_runs_of=lambda table, method: around(table, method, -20))


def test_each_reading_applies_to_all_its_tables():
    cases = list(design().cases())

    def applied(reading):
        return {(case.table.number, case.method) for case in cases if case.reading == reading}

    both = ("baseline", "uniform")
    assert len(cases) == 37
    assert applied("stated") == {(n, method) for n in ALL for method in both}
    assert applied("reversed_counts") == {(n, method) for n in range(4, 8) for method in both}
    assert applied("labels_out_of_order") == {(n, "baseline") for n in range(8, 13)}
    for case in cases:
        if case.reading == "reversed_counts":
            assert case.population.split.first_per_class == case.table.split.first_per_class[::-1]
        assert case.population.runs == (40 if case.table.number == 1 else 200)


def test_a_reading_counts_even_where_it_fits_worse(faithful):
    findings = Findings.of(faithful)
    text = " ".join(findings.reasons)
    assert "24 of the 24 published numbers are consistent with our runs as stated, and 11" in text
    assert "unexplained: the baseline in Tables 4–12; uniform approximation in Tables 4–7." in text
    assert text.count("ahead in Tables 5 and 7–12.") == 2
    assert findings.answer.endswith("in every table that reports it.")


@pytest.mark.parametrize(
    ("numbers", "ending"),
    [
        ((9,), "in none of the tables that report it."),
        ((9, 10), "in only some of the tables that report it: Table 10."),
        ((2,), "does not rest that claim on the tables of this run."),
    ],
)
def test_the_answer_follows_the_runs(numbers, ending):
    def runs_of(table, method):
        return around(table, method, 100 * ((table.number, method) == (9, "baseline")))

    assert Findings.of(replication(runs_of, numbers)).answer.endswith(ending)


def test_our_result_is_the_typical_run_and_not_the_nearest():
    def runs_of(table, method):
        published = np.diag(table.result(method).confusion)
        return matrices(published[0] + np.arange(41) * (table.number == 6), published[1])

    judged = replication(runs_of, [6])
    row = list(csv.DictReader(io.StringIO(verdicts_csv(judged.verdicts))))[1]
    assert (row["table"], row["method"], row["reading"]) == ("table_06", "uniform", "stated")
    assert (row["typical_confusion"], row["typical"]) == ("[[111, 251], [96, 542]]", "65.3")
    assert (row["range_low"], row["range_high"]) == ("63.4", "67.2")
    assert (row["nearest_confusion"], row["nearest_rows_away"]) == ("[[91, 271], [96, 542]]", "0")
    line = paper_table(judged, 6).markdown().splitlines()[5]
    assert [cell.strip() for cell in line.split("|")[1:7]] == [
        *("Uniform approximation", "63.3", "91 271<br>96 542"),
        *("65.3", "111 251<br>96 542", "63.4 to 67.2"),
    ]


def test_the_error_rates_on_tight_clouds():
    found = error_rates(replication().as_stated)
    assert found.own_rejected.total == 2 * 40 + 16 * 200 + 6 * 20
    assert 0.02 < found.own_rejected.count / found.own_rejected.total < 0.05
    # Eight uniform and six baseline matrices share their test rows.
    assert found.other_table_accepted.total == 8 * 7 + 6 * 5
    assert found.other_method_accepted.total == 2 * 8 * 6
    assert found.other_table_accepted.count == found.other_method_accepted.count == 0


def test_the_error_rates_on_clouds_that_fill_the_plane():
    def runs_of(table, method):
        return matrices(*np.random.default_rng(0).integers([362, 638], size=(200, 2)).T)

    assert error_rates(replication(runs_of, (4, 11)).as_stated).other_method_accepted.count >= 6


def test_a_coin_is_right_by_chance_alone(faithful):
    coin = coin_tosses(faithful.under("labels_out_of_order")[-1].ours)
    assert coin.accuracy == pytest.approx(0.25 * 36.2 + 0.75 * 63.8, abs=0.5)


def test_the_misprints_are_noted(faithful):
    notes = {number: paper_table(faithful, number).notes[-1] for number in ALL}
    assert [n for n, note in notes.items() if "matrix gives" in note] == [7, 11]
    assert "caption says 100" in notes[10]


@pytest.mark.parametrize("number", [1, 6, 12])
def test_a_user_can_type_each_population(faithful, number):
    for verdict in faithful.of_table(number):
        case, population = verdict.case, verdict.case.population
        written = yaml.safe_load(as_config([verdict]))
        plan = Plan(written | {"datasets": {"d": {"ucr": "d"}}, "default_models": [case.models[0]]})
        scenario = plan.scenario("", population.table)
        assert (scenario.split, plan.seed(scenario.name)) == (population.split, 3)
        assert scenario.sort_test_labels == (case.reading == "labels_out_of_order")
        assert [each.spec for each in scenario.models] == [*map(population.spec, case.models)]


def test_a_uniform_run_that_is_no_optimum_stops_the_run():
    def fit(seed, zero_loss, verdict):
        return Fit({"seed": seed, "zero_loss": zero_loss, "verdict": verdict}, np.zeros(0))

    with pytest.raises(SolverError, match="t, by_column: seed 7"):
        require_optima("t, by_column", [fit(6, True, "global optimum"), fit(7, False, "")])


def test_the_papers_layout_leaves_out_notes_by_topic_and_not_by_wording(faithful):
    fit = {"draw": 0, "accuracy": 0.5, "status": "untrained", "confusion": [[1, 1], [1, 1]]}
    fits = {"usual": [fit], "wide": [fit]}
    scores = Scores(Provenance("", "", []), ["0", "1"], [[5, 5]], [4], fits)
    titles = {"usual": "The baseline", "wide": "Confusion matrices have"}
    models = [NamedModel(name, title, ModelSpec("mse")) for name, title in titles.items()]
    split = published_tables()["table_02"].split
    table = build_table(scores, Scenario("table_02", "d", split, models, baseline="usual"))
    notes = " ".join(paper_table(faithful, 2, table).notes)
    assert "Confusion matrices have kept its random start" in notes
    assert "The baseline kept" not in notes
    assert "in the order of labels" not in notes
