from pathlib import Path

import pytest

from nonsmooth.pipeline.fingerprint import fingerprint, fingerprint_of_import


def test_code_that_has_moved_is_an_error():
    with pytest.raises(FileNotFoundError):
        fingerprint("solvers/no_such_solver")


def test_a_users_classifier_is_followed_into_its_helpers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_model.py").write_text("import os, my_helper as h\n")
    prints = []
    for constant, unrelated in ((1, 1), (1, 2), (2, 2)):
        Path("my_helper.py").write_text(f"C = {constant}\n")
        Path("unrelated.py").write_text(f"C = {unrelated}\n")
        prints.append(fingerprint_of_import.__wrapped__("my_model.Classifier"))
    assert prints[0] == prints[1] != prints[2]
