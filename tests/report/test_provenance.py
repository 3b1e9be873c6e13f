import shutil
import subprocess

import pytest
import yaml

from nonsmooth import __version__
from nonsmooth.project import ROOT
from nonsmooth.report.provenance import software


def git(*arguments):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", *author, *arguments], text=True).strip()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_of_the_users_project_is_recorded(tmp_path, monkeypatch):
    def recorded():
        return dict(software()).get("Project's commit")

    monkeypatch.chdir(tmp_path)
    assert recorded() is None
    for name in ("config/config.yaml", "results/summary.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("seed: 0")
    git("init")
    git("add", "config")
    git("commit", "--message", "Start")
    commit = git("rev-parse", "HEAD")
    assert recorded() == commit

    (tmp_path / "config/more.yaml").touch()
    assert recorded() == f"{commit} with local changes"
    (tmp_path / "config/more.yaml").unlink()
    (tmp_path / "config/config.yaml").write_text("seed: 1")
    assert recorded() == f"{commit} with local changes"

    # A folder that git knows nothing of is no part of that commit.
    monkeypatch.chdir(tmp_path / "results")
    assert recorded() is None


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == __version__
