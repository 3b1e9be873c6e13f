import os
import resource
import signal
import time

import psutil

from tests.workflow.projects import SMALL, Project


def test_a_bad_config_gets_one_line_before_any_job(tmp_path):
    project = Project.create(tmp_path)
    project.edit("config.yaml", lambda config: config["scenarios"]["table_02"].update(swpa=True))
    output = project.run(succeeds=False)
    assert output.splitlines()[-1] == (
        "Error in the config. scenarios.table_02.swpa: unknown key. Did you mean 'swap'?"
    )
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_too_many_rows_names_both_numbers(own_copy):
    own_copy.edit("config.yaml", lambda c: c["scenarios"]["mine"].update(first_per_class=[500, 2]))
    output = own_copy.run(succeeds=False)
    assert "Error: scenarios.mine.first_per_class: asks for 500 rows of class" in output[-600:]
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
        config["scenarios"]["good"] = {"dataset": "mine", "swap": True}
        config["only"] = ["bad", "good"]

    own_copy.edit("config.yaml", change)
    output = own_copy.run("--keep-going", succeeds=False)
    assert "Error: scenario bad, model broken: " in output[-1000:]
    assert "uniform_basic" in own_copy.text("tables/good.csv")
    assert not (own_copy.folder / "results/tables/bad.md").exists()


def test_a_write_that_runs_out_of_room_leaves_nothing_trusted(own, own_copy):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (own_copy.folder / "results/report.html").unlink()
    assert "File too large" in own_copy.run(succeeds=False, preexec_fn=limit_files)
    assert not (own_copy.folder / "results/report.html").exists()
    own_copy.run()
    assert own_copy.text("report.html").endswith("</html>\n")


def test_jobs_end_with_snakemake(own_copy):
    (own_copy.folder / "slow.py").write_text(
        "import os, pathlib, time\n"
        "pathlib.Path('pid.new').write_text(str(os.getpid()))\n"
        "os.rename('pid.new', 'pid')\n"
        "time.sleep(300)\n"
    )
    slow = {"kind": "estimator", "import": "slow.Classifier"}
    own_copy.edit("config.yaml", lambda config: config["models"].update(mse=slow))
    process = own_copy.start()
    while process.poll() is None and not (own_copy.folder / "pid").exists():
        time.sleep(0.1)
    job = psutil.Process(int((own_copy.folder / "pid").read_text()))
    process.kill()
    process.communicate(timeout=100)  # Returns when the job has let go of the output too.
    assert not psutil.wait_procs([job], timeout=5)[1] or job.status() == psutil.STATUS_ZOMBIE


def test_a_killed_run_ends_the_same(small, tmp_path):
    project = Project.create(tmp_path)
    for jobs in (1, 12, 20):
        process = project.start(*SMALL, start_new_session=True)
        finished = (line for line in process.stdout if line.startswith("Finished job"))
        for _ in range(jobs):
            next(finished)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        project.run("--unlock", *SMALL)
    project.run(*SMALL)
    assert project.text("summary.csv") == small.text("summary.csv")
