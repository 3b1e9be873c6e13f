"""Reading large tables against `pandas.read_csv`, and `fit` and `predict` from the command line."""

import argparse
import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import OUTPUT, markdown_table, publish
from nonsmooth.data import read_table

REPEATS = 3
# Name, features, and the format of a value.
SHAPES = (
    ("tall", 50, "%.6f"),
    ("wide", 2709, "%.7f"),
    ("narrow", 5, "%.6f"),
    ("all digits", 50, "%r"),
)
# Name, training rows, features, and rows to predict.
JOBS = (("small", 100, 200, 100), ("large", 1000, 2709, 10_000))


def write_table(path, rows, features, style="%.7f", megabytes=0):
    """Write random rows of two classes, and repeat them until the file has `megabytes`."""
    X = np.random.default_rng(rows).normal(size=(rows, features))
    line = ",".join([style] * features) + ",%s\n"
    block = "".join(line % (*row, "yes" if row[0] > 0 else "no") for row in X.tolist())
    with path.open("w") as file:
        file.write("".join(f"x{column}," for column in range(features)) + "label\n")
        file.writelines([block] * max(1, round(megabytes * 1e6 / len(block))))


def seconds(function, path):
    start = time.perf_counter()
    function(path)
    return time.perf_counter() - start


def time_reading(folder, megabytes):
    path = folder / "large.csv"
    for name, features, style in SHAPES:
        write_table(path, 200_000 // features, features, style, megabytes)
        X, _ = read_table(path)
        if not np.array_equal(X[-50:], pd.read_csv(path).iloc[-50:, :-1].to_numpy()):
            raise RuntimeError(f"read_table and pandas read the {name} table differently")
        shape = f"{len(X):,} × {features}"
        del X
        runs = [(seconds(read_table, path), seconds(pd.read_csv, path)) for _ in range(REPEATS)]
        ours, peer = np.min(runs, axis=0)
        size = f"{path.stat().st_size / 1e6:.0f}"
        yield [name, shape, size, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}"]


def run(*arguments):
    """The shortest wall time of a command, as a whole process."""
    command = [Path(sys.executable).with_name("nonsmooth"), *map(os.fspath, arguments)]
    times = [
        seconds(lambda line: subprocess.run(line, check=True, capture_output=True), command)
        for _ in range(REPEATS)
    ]
    return f"{min(times):.2f}"


def time_commands(folder):
    yield ["`--version`", "", run("--version")]
    train, test, model = folder / "train.csv", folder / "test.csv", folder / "model.json"
    for name, rows, features, new_rows in JOBS:
        write_table(train, rows, features)
        write_table(test, rows // 2, features)
        size = f"{rows:,} + {rows // 2} × {features}"
        yield [f"`fit`, {name}", size, run("fit", train, "--test", test, "--out", model)]
        write_table(
            test, rows // 2, features, megabytes=test.stat().st_size * 2e-6 * new_rows / rows
        )
        size = f"{new_rows:,} × {features}"
        yield [f"`predict`, {name}", size, run("predict", model, test, "--out", folder / "out.csv")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    with TemporaryDirectory() as folder:
        reading = list(time_reading(Path(folder), parser.parse_args().megabytes))
        commands = list(time_commands(Path(folder)))
    header = ["Table", "Rows × features", "MB", "read_table, s", "pandas.read_csv, s", "Ratio"]
    publish(
        "reading",
        f"Reading a CSV file, with every check; best wall time of {REPEATS} alternating runs.",
        markdown_table(header, reading),
        f"The command line, from the start of the process to its end; best of {REPEATS}.",
        markdown_table(["Command", "Rows × features", "Seconds"], commands),
    )
    with (OUTPUT / "reading.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[name, shape, "", taken, "", ""] for name, shape, taken in commands]
        csv.writer(file).writerows([header, *reading, *rows])


if __name__ == "__main__":
    main()
