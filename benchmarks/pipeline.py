"""The whole pipeline against the literal procedure, and its growth with the number of scenarios."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish, ucr_dataset
from nonsmooth.data.loading import load_dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.project import init

SMALL_JOBS = 40
BOTH_WAYS = """
import sys
from nonsmooth.pipeline.commands import RUN, command, settings

rule runner:
    input: dataset="data.npz"
    output: split="runner/{n}.npz"
    log: "runner/{n}.log"
    params:
        run=command(sys.executable, "training:divide"),
        settings=lambda w: settings(name="s", recipe={})
    shell: RUN

rule script:
    input: "data.npz"
    output: "script/{n}.npz"
    script: "split.py"
"""
SCRIPT = """
from nonsmooth.pipeline.steps.training import Split, divide

divide(snakemake.input[0], snakemake.output[0], "s", Split())
"""


def snakemake(folder, *arguments):
    """Seconds, the largest process in MiB, and what was printed.

    Memory is sampled twice a second, since no process waits for the job server's forks.
    """
    command = [sys.executable, "-m", "snakemake", "--cores=2", *arguments]
    environment = {"UCR_SOURCES": "folder,package"} | os.environ
    if "UCR_DIR" in environment:
        environment["UCR_DIR"] = str(Path(environment["UCR_DIR"]).resolve())
    start, largest, printed = time.perf_counter(), 0, None
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **output) as run:
        while printed is None:
            with suppress(psutil.Error):
                for process in psutil.Process().children(recursive=True):
                    largest = max(largest, process.memory_info().rss)
            with suppress(subprocess.TimeoutExpired):
                printed = run.communicate(timeout=0.5)[0]
    if run.returncode:
        sys.exit(printed[-3000:])
    return time.perf_counter() - start, largest / 2**20, printed


def table_2_seconds(data, tie_break, repeats):
    X, y = data.X[data.n_train :], data.y[data.n_train :]
    settings = ModelSpec("uniform", {"tie_break": tie_break}).settings()
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            model = fit_classifier(X, y, settings)
            times.append(time.perf_counter() - start)
            assert model.loss <= settings.tolerance
    return sorted(times)[repeats // 2]


def scenario_seconds(folder, count):
    init(folder)
    scenarios = {f"s{i}": {"dataset": "GunPoint", "random": 20, "repeats": 3} for i in range(count)}
    config = {"datasets": {"GunPoint": {"sktime": "GunPoint"}}, "scenarios": scenarios}
    config["default_models"] = ["uniform_min_norm"]
    (folder / "many.json").write_text(json.dumps(config | {"only": list(scenarios)}))
    return snakemake(folder, "--configfile", "many.json")[0]


def start_up_seconds(folder):
    """Processor seconds for each job of one small split: by the job runner, and by `script:`."""
    folder.mkdir()
    load_dataset("GunPoint", {"sktime": "GunPoint"}, {}).save(folder / "data.npz")
    (folder / "split.py").write_text(SCRIPT)
    (folder / "Snakefile").write_text(BOTH_WAYS)
    seconds = []
    for way in ("runner", "script"):
        before = os.times()
        snakemake(folder, "--scheduler=greedy", *(f"{way}/{n}.npz" for n in range(SMALL_JOBS)))
        after = os.times()
        used = after.children_user + after.children_system
        seconds.append((used - before.children_user - before.children_system) / SMALL_JOBS)
    return seconds


def main():
    data = ucr_dataset("HandOutlines")
    literal = table_2_seconds(data, "solver", 1)
    fast = {name: table_2_seconds(data, name, 9) for name in ("basic", "min_norm")}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "paper")
        init(folder)
        whole, memory, printed = snakemake(folder)
        again, _, printed_again = snakemake(folder)
        assert "Nothing to be done" in printed_again
        assert (folder / "results" / "reconstruction" / "verdicts.csv").exists()
        few, many = (scenario_seconds(Path(scratch, str(count)), count) for count in (10, 100))
        runner, script = start_up_seconds(Path(scratch, "starts"))

    rows = [
        ("Table 2 fit, the literal procedure, one thread", f"{literal:.1f} s"),
        *(
            (
                f"Table 2 fit, `{name}`, one thread",
                f"{1000 * seconds:.0f} ms, {literal / seconds:.0f}× the literal speed",
            )
            for name, seconds in fast.items()
        ),
        (
            "Default run with its verdicts, two cores",
            f"{whole:.1f} s, {whole / literal:.2f} times the literal fit",
        ),
        ("Its largest process", f"{memory:.0f} MiB"),
        ("Its lines, when piped", len(printed.splitlines())),
        ("A second run, with nothing to do", f"{again:.1f} s"),
        ("10 and 100 scenarios of one model", f"{few:.0f} s and {many:.0f} s"),
        (
            "A small job, by the job runner and by `script:`",
            f"{1000 * runner:.0f} ms and {1000 * script:.0f} ms",
        ),
    ]
    publish("pipeline", markdown_table(["What", "Measured"], rows))


if __name__ == "__main__":
    main()
