"""A change reruns exactly what depends on it."""

import os
import shutil

import pytest

from nonsmooth.project import ROOT
from tests.workflow.projects import SMALL

pytestmark = pytest.mark.slow


def fits(jobs):
    return {job.removeprefix("fit/") for job in jobs if job.startswith("fit/")}


def test_a_second_run_does_nothing(small_copy):
    assert "Nothing to be done" in small_copy.run("all", "study", *SMALL)


def test_a_new_scenario_trains_alone(small_copy):
    def add(config):
        config["scenarios"] = {"new": {"dataset": "GunPoint", "random": 12}} | config["scenarios"]
        config["only"].insert(0, "new")

    before = small_copy.table()
    small_copy.edit("small.yaml", add)
    assert fits(small_copy.pending(*SMALL)) == {
        "new/mse",
        "new/uniform_basic",
        "new/uniform_min_norm",
    }
    small_copy.run(*SMALL)
    assert small_copy.table().query("scenario != 'new'").reset_index(drop=True).equals(before)


def test_a_setting_reruns_its_model(small_copy):
    small_copy.edit(
        "config.yaml", lambda c: c["models"]["uniform_literal"].update(tolerance="1e-3")
    )
    assert small_copy.pending(*SMALL) == {
        *("fit/small_balanced/uniform_literal", "table/small_balanced"),
        *("summary", "report_figures", "report"),
    }


def test_titles_and_time_outs_train_nothing(small_copy):
    small_copy.edit("config.yaml", lambda config: config["models"]["mse"].update(title="Baseline"))
    small_copy.edit("config.yaml", lambda config: config["sources"].update(timeout=99))
    jobs = small_copy.pending(*SMALL)
    assert {job.partition("/")[0] for job in jobs} == {"table", "summary", "report"}


def test_the_seed_reruns_only_what_is_random(small_copy):
    retrained = fits(small_copy.pending(*SMALL, "--config", "seed=1"))
    assert {job for job in retrained if not job.endswith("/mse")} == {
        "small_random/uniform_basic",
        "small_random/uniform_min_norm",
    }
    assert "small_original/mse" in retrained


def test_a_changed_file_reruns_even_if_it_is_older(own_copy):
    assert not own_copy.pending()
    path = own_copy.folder / "b.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    os.utime(path, (1e9, 1e9))
    own_copy.run()
    assert set(own_copy.table()["n_test"]) == {39}


def test_results_without_their_records_are_not_trusted(own_copy):
    shutil.rmtree(own_copy.folder / ".snakemake")
    assert "fit/mine/mse" in own_copy.pending()


def test_touch_vouches_for_results_without_records(own, own_copy):
    shutil.rmtree(own_copy.folder / ".snakemake")
    own_copy.run("--touch")
    assert own_copy.text("tables/mine.md") == own.text("tables/mine.md")
    assert not own_copy.pending()


@pytest.mark.parametrize(
    ("source", "models"),
    [
        (
            "solvers/uniform/bisection.py",
            {"mse", "uniform_basic", "uniform_min_norm", "regularized_uniform"},
        ),
        ("report/templates/table.tex", set()),
    ],
)
def test_changed_source_reruns_what_uses_it(own_copy, tmp_path, source, models):
    checkout = tmp_path / "checkout"
    for part in ("src", "config"):
        shutil.copytree(ROOT / part, checkout / part)
    (checkout / "workflow").symlink_to(ROOT / "workflow")
    own_copy.environment = {"PYTHONPATH": str(checkout / "src")}
    assert not own_copy.pending()
    with (checkout / "src/nonsmooth" / source).open("a") as file:
        file.write("\n")
    jobs = own_copy.pending()
    assert fits(jobs) == {f"mine/{model}" for model in models}
    assert "table/mine" in jobs


def test_the_study_runs_only_what_is_new(small_copy):
    small_copy.edit("study.yaml", lambda c: c["study"]["models"].append("uniform_basic"))
    jobs = small_copy.pending("study", *SMALL)
    assert {job for job in jobs if "/real/" in job} == {
        "study/hypothesis/real/GunPoint/uniform_basic",
        "study/hypothesis/real/ItalyPowerDemand/uniform_basic",
    }
    small_copy.edit("study.yaml", lambda c: c["study"]["models"].pop())
    small_copy.edit("small.yaml", lambda c: c["study"]["datasets"].append("Coffee"))
    jobs = small_copy.pending("study", *SMALL)
    assert {job for job in jobs if "Coffee" not in job} == {"study/report", "study/summary"}


@pytest.mark.parametrize(
    ("options", "timers"), [([], False), (["--max-jobs-per-timespan=5/1s"], True)]
)
def test_a_local_run_starts_no_timers_unless_a_rate_is_asked_for(own_copy, options, timers):
    with (own_copy.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(
            "rule timers:\n"
            "    run:\n"
            "        import threading, time\n"
            "        time.sleep(0.3)\n"
            "        print([type(thread).__name__ for thread in threading.enumerate()])\n"
        )
    printed = own_copy.run("timers", "--force-use-threads", *options)
    assert "_MainThread" in printed
    assert ("'Timer'" in printed) == timers
