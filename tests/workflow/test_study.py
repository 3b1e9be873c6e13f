import shutil
import time

import pytest

from tests.workflow.projects import RELEASED, SMALL, Project

pytestmark = pytest.mark.slow

QUESTIONS = ("rare_groups", "measurements")


def test_the_further_questions_cover_their_grids(small):
    rare, measured = (small.table(f"study/{name}/scores.csv") for name in QUESTIONS)
    # Lengths × resamples, and every model on the same groups.
    assert set(rare.groupby("model").size()) == {2 * 4}
    assert set(rare.groupby(["values", "draw"])["groups"].nunique()) == {1}
    # (Two sources × noises + a simulator) × sizes × resamples.
    assert set(measured.groupby("model").size()) == {(2 * 5 + 1) * 2 * 3}
    assert set(measured["verdict"][measured["model"] != "least_squares"]) == {"global optimum"}
    assert "Rare groups: gain of" in small.printed
    assert "Reliable measurements: test error" in small.printed


def test_every_figure_is_a_pdf_and_an_svg(small):
    folder = small.folder / "results/study"
    pages = [path.read_text("utf-8") for path in folder.rglob("report.html")]
    drawings = list(folder.rglob("*.svg"))
    # The summary is on no page.
    assert len(drawings) == sum(page.count("<figure>") for page in pages) + 1
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in drawings)


def test_a_new_source_or_control_refits_nothing_else(small_copy):
    def change(config):
        config["study"]["measurements"]["simulators"].append("enzyme")
        config["study"]["rare_groups"]["controls"] = ["logistic"]

    small_copy.edit("small.yaml", change)
    pages = {f"study/{name}" for name in (*QUESTIONS, "report", "summary")}
    assert small_copy.pending("study", *SMALL) == {
        *pages,
        "study/measurements/simulator/enzyme/models",
    }


def test_a_killed_study_resumes(small, small_copy):
    folder = small_copy.folder / "results/study"
    for name in QUESTIONS:
        shutil.rmtree(folder / name)
        shutil.rmtree(folder / "trials" / name)
    process = small_copy.start("study", *SMALL)
    while len(list(folder.glob("trials/measurements/*/*/*.json"))) < 2:
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.communicate()
    small_copy.run("--unlock", *SMALL)
    small_copy.run("study", *SMALL)
    for name in QUESTIONS:
        assert small_copy.text(f"study/{name}/scores.csv") == small.text(f"study/{name}/scores.csv")


def test_the_first_question_can_be_asked_alone(tmp_path):
    project = Project(shutil.copytree(RELEASED, tmp_path / "old"))

    def first_alone(config):
        for name in QUESTIONS:
            del config["study"][name]
        config["study"].update(datasets=["GunPoint"], models=["uniform_min_norm", "logistic"])
        config["study"].update(controls=["logistic"])

    project.edit("small.yaml", first_alone)
    project.edit("study.yaml", first_alone)
    project.run("study", *SMALL)
    assert "rare_groups" not in project.text("study/report.html")
    assert "<svg" in project.text("study/hypothesis.svg")
    assert project.table("study/scores.csv")["model"].nunique() == 2
