import shutil

import pytest

from nonsmooth.pipeline import fingerprint as hashing
from nonsmooth.pipeline.fingerprint import TRAINING, fingerprint, fingerprint_of_import
from nonsmooth.project import PACKAGE


def test_code_that_has_moved_is_an_error():
    with pytest.raises(FileNotFoundError):
        fingerprint("solvers/no_such_solver")


@pytest.mark.slow
def test_an_edit_to_any_solver_changes_the_code_of_the_fits(tmp_path, monkeypatch):
    """tests/workflow shows that a change of this hash reruns the fits."""
    package = shutil.copytree(PACKAGE, tmp_path / "nonsmooth")
    monkeypatch.setattr(hashing, "PACKAGE", package)
    solvers = [file for part in ("core", "solvers") for file in (package / part).rglob("*.py")]
    assert len(solvers) > 30
    hashes = {fingerprint.__wrapped__(*TRAINING)}
    for file in solvers:
        file.write_bytes(file.read_bytes() + b"\n")
        hashes.add(fingerprint.__wrapped__(*TRAINING))
    assert len(hashes) == 1 + len(solvers)


@pytest.mark.parametrize("place", ["beside the Snakefile", "on PYTHONPATH"])
def test_a_users_estimator_is_followed_into_its_helpers(tmp_path, monkeypatch, place):
    if place == "on PYTHONPATH":
        monkeypatch.syspath_prepend(tmp_path)
    else:
        monkeypatch.chdir(tmp_path)
    (tmp_path / "mylib").mkdir()
    (tmp_path / "mylib/__init__.py").touch()
    hashes = []
    for own, helper, unrelated in ((1, 1, 1), (1, 1, 2), (1, 2, 2), (2, 2, 2)):
        (tmp_path / "mylib/rival.py").write_text(f"import os, numpy, my_helper as h\nC = {own}\n")
        (tmp_path / "my_helper.py").write_text(f"C = {helper}\n")
        (tmp_path / "unrelated.py").write_text(f"C = {unrelated}\n")
        hashes.append(fingerprint_of_import.__wrapped__("mylib.rival.make"))
    assert hashes[0] == hashes[1] != hashes[2] != hashes[3]
