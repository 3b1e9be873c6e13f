import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from nonsmooth.project import ROOT
from tests.workflow.projects import SMALL


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def test_the_installed_wheel_runs_away_from_the_checkout(small, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    python, (wheel,) = home / "bin/python", tmp_path.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-index", "--no-deps", wheel, cwd=tmp_path)
    # The dependencies are borrowed, to spare a download. Their own .pth files are not read, so
    # the checkout stays out of sight.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = run(python, "-c", "import nonsmooth.project as p; print(p.WORKFLOW)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(home.resolve())

    run(home / "bin/nonsmooth", "init", "project", cwd=tmp_path)
    run(python, "-m", "snakemake", "--cores", "2", *SMALL, cwd=tmp_path / "project")
    assert (tmp_path / "project/results/summary.csv").read_text() == small.text("summary.csv")
