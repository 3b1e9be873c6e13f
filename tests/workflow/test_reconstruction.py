"""The reconstruction on small data, in a folder that the first release made."""

import shutil

import pytest

from tests.workflow.projects import Project

pytestmark = pytest.mark.slow


def test_there_is_a_verdict_for_each_table_method_and_reading(reconstructed):
    verdicts = reconstructed.table("reconstruction/verdicts.csv")
    assert verdicts[["table", "method", "reading"]].to_numpy().tolist() == [
        ["table_06", "baseline", "stated"],
        ["table_06", "uniform", "stated"],
        ["table_06", "baseline", "reversed_counts"],
        ["table_06", "uniform", "reversed_counts"],
        ["table_11", "baseline", "stated"],
        ["table_11", "uniform", "stated"],
        ["table_11", "baseline", "labels_out_of_order"],
    ]
    # The paper's matrices have 1,000 rows, and these runs 50.
    assert verdicts["p"].tolist() == pytest.approx([1 / 41] * 7)
    assert verdicts["typical"][4] > 80 > 65 > verdicts["typical"][6]
    for name in ("overview.md", "report.html", "tables/table_06.md", "tables/table_06.tex"):
        assert "say nothing about the paper" in reconstructed.text(f"reconstruction/{name}")
    assert "All 320 uniform runs" in reconstructed.text("reconstruction/report.html")
    assert not (reconstructed.folder / "results" / "models").exists()


def test_a_typed_scenario_gives_the_same_runs_and_one_core_the_same_verdicts(
    reconstructed, tmp_path
):
    project = Project(shutil.copytree(reconstructed.folder, tmp_path / "copy", symlinks=True))
    before = project.table("reconstruction/verdicts.csv").query("table == 'table_11'")

    def change(config):
        scenario = {"dataset": "GunPoint", "swap": True, "prune": {"random": 46}, "repeats": 40}
        config["scenarios"]["table_11"] = scenario | {"sort_test_labels": True, "models": ["mse"]}
        config["only"], config["reconstruction"]["tables"] = ["table_11"], [11]

    project.edit("config.yaml", change)
    shutil.rmtree(project.folder / "results" / "reconstruction" / "fits")
    project.run("reconstruction", "results/summary.csv", "--cores=1")
    after = project.table("reconstruction/verdicts.csv")
    assert after.to_csv(index=False) == before.to_csv(index=False)
    assert not list(project.folder.glob("results/reconstruction/*/table_06.[mctps]*"))
    typed = 100 * project.table()["accuracy"]
    ends = after.iloc[-1][["range_low", "typical", "range_high"]].tolist()
    assert ends == pytest.approx([typed.quantile(0.025), sorted(typed)[19], typed.quantile(0.975)])
