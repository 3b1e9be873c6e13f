import ast
from pathlib import Path

from nonsmooth.pipeline.fingerprint import fingerprint_of_import, imports
from nonsmooth.project import PACKAGE


def test_every_import_of_the_package_is_seen():
    for path in PACKAGE.rglob("*.py"):
        parsed = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                parsed |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                parsed |= {alias.name for alias in node.names}
        assert parsed <= set(imports(path, lazy_too=True)), path


def test_a_users_classifier_is_followed_into_its_helpers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_model.py").write_text("import os, my_helper as h\n")
    prints = []
    for constant, unrelated in ((1, 1), (1, 2), (2, 2)):
        Path("my_helper.py").write_text(f"C = {constant}\n")
        Path("unrelated.py").write_text(f"C = {unrelated}\n")
        prints.append(fingerprint_of_import.__wrapped__("my_model.Classifier"))
    assert prints[0] == prints[1] != prints[2]
