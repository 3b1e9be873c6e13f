"""Running the real workflow in a folder of its own."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import yaml

from nonsmooth.project import init

RELEASED = Path(__file__).with_name("released")
"""What `nonsmooth init` of release 0.2.0 wrote. Never edit it."""
SMALL = ("--configfile", "config/small.yaml")


@dataclass
class Project:
    folder: Path
    environment: dict = field(default_factory=dict)

    @classmethod
    def create(cls, folder, **environment):
        init(folder)
        return cls(folder, environment)

    def start(self, *arguments, **options):
        # The folder is the only source, so that no test can download.
        environment = os.environ | {"UCR_SOURCES": "folder"} | self.environment
        command = [sys.executable, "-m", "snakemake", "--cores=2", *arguments]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **output | options)

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, (output or "")[-6000:]
        return output

    def pending(self, *arguments):
        """The jobs that a run would start, by the names of their logs."""
        output = self.run("--dry-run", *arguments)
        return set(re.findall(r"^ +log: results/logs/(.*)\.log$", output, re.MULTILINE))

    def edit(self, name, change):
        path = self.folder / "config" / name
        config = yaml.safe_load(path.read_text("utf-8"))
        change(config)
        path.write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")

    def text(self, name):
        return (self.folder / "results" / name).read_text("utf-8")

    def table(self, name="summary.csv"):
        return pd.read_csv(self.folder / "results" / name)
