"""The import rule of docs/contributing.md."""

import ast

import pytest

from nonsmooth.project import PACKAGE

BASE = {"arrays", "errors", "files"}
LIBRARY = ["core", "solvers", "optimality", "models"]
EXPERIMENT = [*LIBRARY, "data", "project", "experiment"]
MAY_IMPORT = {
    **{name: {"errors"} for name in BASE},
    **{name: {*BASE, *LIBRARY[:depth]} for depth, name in enumerate(LIBRARY)},
    "estimators": {*BASE, *LIBRARY},
    "approximation": {*BASE, *LIBRARY, "estimators"},
    "data": {*BASE, "core"},
    "project": BASE,
    "experiment": {*BASE, *EXPERIMENT},
    "report": {*BASE, *EXPERIMENT},
    "paper": {*BASE, *EXPERIMENT, "report"},
    "study": {*BASE, *EXPERIMENT, "report"},
    "cli": {*BASE, *EXPERIMENT, "report"},
    "pipeline": {*BASE, *EXPERIMENT, "report", "paper", "study"},
}
LAYERS = sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")})


def imported_layers(source):
    """Imports inside functions count too."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name.split(".")[1] for name in names if name.startswith("nonsmooth.")} - {"__version__"}


@pytest.mark.parametrize("entry", [entry for entry in LAYERS if entry != "__init__.py"])
def test_a_layer_imports_only_from_below(entry):
    layer, path = entry.removesuffix(".py"), PACKAGE / entry
    for file in [path] if path.is_file() else path.rglob("*.py"):
        assert imported_layers(file.read_bytes()) <= {layer, *MAY_IMPORT[layer]}, file


def test_every_form_of_import_is_seen():
    source = (
        "import nonsmooth.paper.page\n"
        "from nonsmooth import study\n"
        "def late():\n"
        "    from nonsmooth.cli.parser import main\n"
    )
    assert imported_layers(source) == {"paper", "study", "cli"}
