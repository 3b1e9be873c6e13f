import json
import os
import resource
import shutil
import signal
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.workflow.projects import SMALL, Project

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--config", "scenarios={table_02: {swpa: true}}"],
            "scenarios.table_02.swpa: unknown key. Did you mean 'swap'?",
        ),
        (
            ["study", "--config", "study={controls: [msee]}"],
            "study.controls: there is no entry in study.models called 'msee'. Did you mean 'mse'?",
        ),
    ],
)
def test_a_bad_config_gets_one_line_before_any_job(tmp_path, arguments, message):
    output = Project.create(tmp_path).run(*arguments, succeeds=False)
    assert output.splitlines()[-1] == f"Error in the config. {message}"
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_too_many_rows_names_both_numbers(own_copy):
    own_copy.edit("config.yaml", lambda c: c["scenarios"]["mine"].update(first_per_class=[500, 2]))
    output = own_copy.run(succeeds=False)
    assert "scenarios.mine.first_per_class: asks for 500 rows of class" in output.splitlines()[-1]
    assert "Error in rule split:" in output
    assert "Traceback" not in output
    assert not (own_copy.folder / "results/tables/mine.md").exists()
    assert not (own_copy.folder / "results/summary.csv").exists()


def test_a_bad_new_scenario_costs_no_earlier_result(own, own_copy):
    def add(config):
        config["scenarios"]["new"] = {"dataset": "mine", "random": 500}
        config["only"].append("new")

    own_copy.edit("config.yaml", add)
    own_copy.run(succeeds=False)
    for name in ("tables/mine.md", "summary.csv"):
        assert own_copy.text(name) == own.text(name)


def test_one_failed_fit_leaves_the_other_tables(own_copy):
    def change(config):
        broken = {"kind": "estimator", "import": "sklearn.svm.SVC", "params": {"C": -1}}
        config["models"]["broken"] = broken
        config["scenarios"]["bad"] = {"dataset": "mine", "models": ["broken"]}
        config["scenarios"]["good"] = {"dataset": "mine", "models": ["uniform_basic"]}
        config["only"] = ["bad", "good"]
        del config["scenarios"]["mine"]

    own_copy.edit("config.yaml", change)
    output = own_copy.run("--keep-going", succeeds=False)
    assert output.splitlines()[-1].startswith("Error: scenario bad, model broken: ")
    assert "uniform_basic" in own_copy.text("tables/good.csv")
    assert not (own_copy.folder / "results/tables/bad.md").exists()
    # The scenario that was removed is neither on show nor lost.
    assert not (own_copy.folder / "results/tables/mine.md").exists()
    assert "uniform_basic" in own_copy.text("removed/mine.csv")


def test_settings_may_be_longer_than_one_argument(tmp_path):
    project = Project.create(tmp_path)
    rows = np.random.default_rng(0).normal(size=(20, 221))
    pd.DataFrame(rows).add_prefix("x").to_csv(tmp_path / "wide.csv", index=False)
    rising = {"A": np.diff(np.eye(220, dtype=int), axis=0).tolist(), "lb": 0}
    config = {
        "datasets": {"d": {"file": "wide.csv", "label": "x220", "task": "regression"}},
        "models": {"rising": {"kind": "uniform", "constraints": [rising]}},
        "scenarios": {"s": {"dataset": "d", "folds": 2, "models": ["rising"]}},
    }
    assert len(json.dumps(config)) > 128 * 1024
    (tmp_path / "wide.json").write_text(json.dumps(config))
    project.run("results/tables/s.csv", "--configfile", "wide.json")
    assert project.table("tables/s.csv")["model"].tolist() == ["rising"]


def test_a_job_that_dies_without_a_cause_has_its_log_quoted(own_copy):
    (own_copy.folder / "crash.py").write_text("import os\nos.write(2, b'last words')\nos._exit(3)")
    crash = {"kind": "estimator", "import": "crash.Classifier"}
    own_copy.edit("config.yaml", lambda config: config["models"].update(mse=crash))
    output = own_copy.run(succeeds=False)
    assert output.splitlines()[-1].strip() == "last words"


def test_a_failed_study_leaves_no_outdated_report(small_copy):
    small_copy.edit("small.yaml", lambda config: config["study"].update(datasets=["ArrowHead"]))
    assert "the study needs two" in small_copy.run("study", *SMALL, succeeds=False)
    assert not [path for path in (small_copy.folder / "results/study").iterdir() if path.is_file()]
    assert (small_copy.folder / "results/report.html").exists()


def test_results_survive_a_source_that_is_gone(tmp_path):
    for part in ("TRAIN", "TEST"):
        (tmp_path / f"Tiny_{part}.tsv").write_text(f"1\t0\t{len(part)}\n2\t1\t0\n" * 3)
    project = Project.create(tmp_path / "project", UCR_DIR=str(tmp_path))
    tiny = {"datasets": {"d": {"ucr": "Tiny"}}, "scenarios": {"s": {"dataset": "d"}}}
    project.edit("config.yaml", lambda c: c.update(tiny, default_models=["uniform_basic"]))
    project.run("results/summary.csv")
    kept = [project.folder / name for name in ("data/datasets/d.npz", "results/tables/s.md")]
    before = [path.read_bytes() for path in kept]

    project.environment["UCR_DIR"] = str(tmp_path / "unmounted")
    project.run(succeeds=False)
    assert [path.read_bytes() for path in kept] == before
    assert "uniform_basic" in project.text("summary.csv")

    # But the stored rows do not stand in for another data set.
    project.edit("config.yaml", lambda config: config["datasets"]["d"].update(ucr="Other"))
    project.run(succeeds=False)
    assert not kept[1].exists()
    assert "dataset/d" in project.pending()


def test_a_write_that_runs_out_of_room_leaves_nothing_trusted(own, own_copy):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (own_copy.folder / "results/report.html").unlink()
    assert "File too large" in own_copy.run(succeeds=False, preexec_fn=limit_files)
    assert not (own_copy.folder / "results/report.html").exists()
    own_copy.run()
    assert own_copy.text("report.html").endswith("</html>\n")


def test_jobs_do_without_a_job_server_that_fails_to_start(own, own_copy, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "if 'nonsmooth.pipeline.job_server' in sys.orig_argv:\n"
        "    open('server started', 'w')\n"
        "    time.sleep(1)\n"
        "    os._exit(1)\n"
    )
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    own_copy.environment = {"PYTHONPATH": os.pathsep.join(paths)}
    own_copy.run("--forceall", "results/summary.csv")
    assert (own_copy.folder / "server started").exists()
    assert own_copy.text("summary.csv") == own.text("summary.csv")


@pytest.mark.parametrize("forked", [False, True])
def test_jobs_end_with_snakemake(own_copy, forked):
    (own_copy.folder / "slow.py").write_text(
        "import os, pathlib, time\n"
        "pathlib.Path('pid.new').write_text(str(os.getpid()))\n"
        "os.rename('pid.new', 'pid')\n"
        "time.sleep(300)\n"
    )
    slow = {"kind": "estimator", "import": "slow.Classifier"}
    own_copy.edit("config.yaml", lambda config: config["models"].update(mse=slow))
    # Only a run of many jobs has a job server.
    process = own_copy.start(*["--forceall"] * forked, "results/summary.csv")
    while process.poll() is None and not (own_copy.folder / "pid").exists():
        time.sleep(0.1)
    job = psutil.Process(int((own_copy.folder / "pid").read_text()))
    assert ("nonsmooth.pipeline.job_server" in job.cmdline()) == forked
    process.kill()
    process.communicate(timeout=100)
    assert not psutil.wait_procs([job], timeout=5)[1] or job.status() == psutil.STATUS_ZOMBIE


def test_a_killed_run_ends_the_same(own, own_copy):
    shutil.rmtree(own_copy.folder / "results")
    process = own_copy.start(start_new_session=True)
    next(line for line in process.stdout if line.endswith("jobs done\n"))
    time.sleep(0.2)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    own_copy.run("--unlock")
    own_copy.run()
    assert own_copy.text("summary.csv") == own.text("summary.csv")
