"""Kill the pipeline at random moments, and check that it ends in the scores of a calm run.

    python -m benchmarks.kills [--kills 20] [--seed 0] [Snakemake's arguments...]

It runs the small config by default. Every other kill hits Snakemake alone; its jobs must end too.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.common import publish
from nonsmooth.project import init

SNAKEMAKE = (sys.executable, "-m", "snakemake", "--cores=2")
GRACE_SECONDS = 10


def run(folder, arguments, kill_after=None, whole_group=False):
    """True if the run finished, and False if it was killed first."""
    with (folder / "printed.txt").open("w") as printed:
        process = subprocess.Popen(
            [*SNAKEMAKE, *arguments],
            cwd=folder,
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        )
    try:
        if process.wait(kill_after):
            sys.exit((folder / "printed.txt").read_text()[-3000:])
        return True
    except subprocess.TimeoutExpired:
        jobs = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
        if left := outliving(jobs):
            sys.exit(f"Jobs outlived Snakemake: {left}")
        return False


def outliving(jobs):
    def alive(job):
        try:
            return job.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + GRACE_SECONDS
    while (jobs := list(filter(alive, jobs))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return jobs


def scores(folder):
    files = [folder / "results/summary.csv", *sorted(folder.glob("results/tables/*"))]
    return {file.name: file.read_bytes() for file in files}


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, arguments = parser.parse_known_args()
    arguments = arguments or ["--configfile", "config/small.yaml"]
    moments = random.Random(options.seed)
    with TemporaryDirectory() as scratch:
        init(calm := Path(scratch, "calm"))
        start = time.perf_counter()
        run(calm, arguments)
        seconds = time.perf_counter() - start
        kills = 0
        # A run that finishes before the kills are used up is followed by another from nothing.
        for runs in count(1):
            init(folder := Path(scratch, str(runs)))
            while True:
                moment = moments.uniform(0, seconds / 2) if kills < options.kills else None
                if run(folder, arguments, moment, whole_group=kills % 2):
                    break
                kills += 1
                run(folder, ["--unlock", *arguments])
            if scores(folder) != scores(calm):
                sys.exit(f"The scores differ after {kills} kills.")
            if kills == options.kills:
                break
    publish(
        "kills",
        f"Kills at random moments: {kills}. Runs resumed to their end: {runs}. Each gave the "
        "summary and tables of a calm run, byte for byte, and no job outlived Snakemake.",
    )


if __name__ == "__main__":
    main()
