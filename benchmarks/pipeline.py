"""The whole pipeline against the literal procedure, and its growth with the number of scenarios."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish, ucr_dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.project import init

# A fresh parent, since Linux counts a parent's memory at the time of the fork as the child's.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def snakemake(folder, *arguments):
    """Seconds, the largest process in MiB, and what was printed."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "snakemake", "--cores=2"]
    environment = {"UCR_SOURCES": "folder,package"} | os.environ
    if "UCR_DIR" in environment:
        environment["UCR_DIR"] = str(Path(environment["UCR_DIR"]).resolve())
    start = time.perf_counter()
    result = subprocess.run(
        [*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(result.stderr[-3000:])
    mebibytes = int(result.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, mebibytes, result.stderr


def table_2_seconds(data, tie_break, repeats):
    X, y = data.X[data.n_train :], data.y[data.n_train :]
    settings = ModelSpec("uniform", {"tie_break": tie_break}).settings()
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            model = fit_classifier(X, y, settings)
            times.append(time.perf_counter() - start)
            assert model.loss <= settings.atol
    return sorted(times)[repeats // 2]


def scenario_seconds(folder, count):
    init(folder)
    scenarios = {f"s{i}": {"dataset": "GunPoint", "random": 20, "repeats": 3} for i in range(count)}
    config = {"datasets": {"GunPoint": {"sktime": "GunPoint"}}, "scenarios": scenarios}
    (folder / "many.json").write_text(json.dumps(config | {"only": list(scenarios)}))
    return snakemake(folder, "--configfile", "many.json")[0]


def main():
    data = ucr_dataset("HandOutlines")
    literal = table_2_seconds(data, "solver", 1)
    fast = {name: table_2_seconds(data, name, 9) for name in ("basic", "min_norm")}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "paper")
        init(folder)
        whole, memory, _ = snakemake(folder)
        again, _, printed = snakemake(folder)
        few, many = (scenario_seconds(Path(scratch, str(count)), count) for count in (20, 200))

    idle = "Nothing to be done" in printed
    checks = [
        (
            "Whole pipeline, two cores",
            f"{whole:.1f} s, {whole / literal:.2f} of the literal Table 2 fit ({literal:.1f} s)",
            "at most 1.5",
            whole <= 1.5 * literal,
        ),
        *(
            (
                f"Table 2 fit, `{name}`, one thread",
                f"{1000 * seconds:.0f} ms, {literal / seconds:.0f}× the literal speed",
                "200×",
                literal >= 200 * seconds,
            )
            for name, seconds in fast.items()
        ),
        ("Largest process", f"{memory:.0f} MiB", "1 GiB", memory <= 1024),
        ("Second run", f"{again:.1f} s, {'no jobs' if idle else 'jobs ran'}", "no jobs", idle),
        (
            "20 and 200 scenarios",
            f"{few:.0f} s and {many:.0f} s, {many / few:.1f}×",
            "linear: at most 11×",
            many <= 11 * few,
        ),
    ]
    rows = [[*cells, "yes" if met else "**no**"] for *cells, met in checks]
    publish("pipeline", markdown_table(["What", "Measured", "Target", "Met"], rows))


if __name__ == "__main__":
    main()
