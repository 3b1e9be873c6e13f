"""What the benchmarks share: real data, tables, and a record of the machine."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads the BLAS that threadpoolctl reports)
from threadpoolctl import threadpool_info

from nonsmooth.files import write_text

OUTPUT = Path("results/benchmarks")


def ucr_dataset(name):
    """A UCR data set, from the sources that the paper's config names."""
    from nonsmooth.data.loading import load_dataset

    return load_dataset(name, {"ucr": name}, {"order": ["folder", "package"]})


def markdown_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, SciPy {version('scipy')}, "
        f"{blas['internal_api']} with the {blas.get('architecture', 'default')} kernel"
    )


def publish(name, *sections):
    """Print a benchmark's Markdown and keep it in `results/benchmarks`."""
    text = "\n\n".join([*sections, f"Machine: {machine()}."]) + "\n"
    write_text(OUTPUT / f"{name}.md", text)
    print(text)
