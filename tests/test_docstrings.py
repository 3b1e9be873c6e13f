"""Every public name has a true docstring, and the examples in the package's docstrings run."""

import doctest
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from inspect import cleandoc, getdoc, isfunction, ismethod, signature
from pathlib import Path
from pkgutil import resolve_name

import matplotlib
import numpy as np
import pandas as pd
import pytest

import nonsmooth
from nonsmooth.project import PACKAGE

MODULES = [
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]
ESTIMATORS = [name for name in nonsmooth.__all__ if name.endswith(("Classifier", "Regressor"))]
ROOT = Path(__file__).parents[1]
REFERENCE = "".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/reference/*.md")))
PUBLIC = {
    name: re.findall(r"\w+", members)
    for name, members in re.findall(r"^\.\. auto\w+:: (\S+)(?:\n +:members:(.*))?", REFERENCE, re.M)
}
"""The names of the API reference, and the members that it shows of each."""
DOCUMENTED = [name for name in PUBLIC if callable(resolve_name(name))]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    failed, attempted = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS)
    assert attempted and not failed


def entries(documented, section):
    """The `name : type` lines of a numpydoc section."""
    text = cleandoc(documented.__doc__).partition(f"\n{section}\n")[2].partition("\n\n")[0]
    return dict(re.findall(r"^(\w+) : (.+)$", text, re.MULTILINE))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_documents_its_parameters_and_their_defaults(name):
    estimator = getattr(nonsmooth, name)()
    stated = entries(estimator, "Parameters")
    defaults = {each: line.partition(", default=")[2] for each, line in stated.items()}
    assert defaults == {each: repr(value) for each, value in estimator.get_params().items()}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_documents_exactly_the_attributes_that_it_has(name):
    fitted = getattr(nonsmooth, name)().fit(pd.DataFrame({"x": np.arange(4.0)}), [0, 0, 1, 1])
    public = {each for each in dir(fitted) if re.fullmatch("[a-z].*_", each)}
    assert set(entries(fitted, "Attributes")) == {each for each in public if hasattr(fitted, each)}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_an_example_that_is_run(name):
    public = resolve_name(name)
    assert ">>> " in cleandoc(public.__doc__).partition("\nExamples\n--------\n")[2]
    assert public.__module__ in MODULES


def typed_names(documented):
    """The names that stand before a type, as in `X, y : ndarray`."""
    lines = re.findall(r"^(\w[\w, ]*) : \S", getdoc(documented), re.MULTILINE)
    return {name for line in lines for name in line.split(", ")}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_gives_the_type_of_each_parameter_and_field(name):
    public = resolve_name(name)
    members = [getattr(public, member) for member in PUBLIC[name]]
    assert all(map(getdoc, members))
    if is_dataclass(public) and "Parameters" not in public.__doc__:
        assert {each.name for each in fields(public) if each.name[0] != "_"} <= typed_names(public)
    for function in [public, *members]:
        if not (isfunction(function) or ismethod(function)):
            continue
        parameters = signature(function).parameters.values()
        named = {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}
        assert named - {"self"} <= typed_names(function), function


def test_the_reference_has_all_that_the_package_exports_or_the_guides_import():
    names = {f"nonsmooth.{name}" for name in nonsmooth.__all__}
    for file in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        text = file.read_text("utf-8")
        for module, imported in re.findall(r"from (nonsmooth[\w.]*) import ([\w, ]+)", text):
            names |= {f"{module}.{name}" for name in imported.split(", ")}
        names |= set(re.findall(r"`(nonsmooth(?:\.\w+){2,})`", text))
    members = {f"{name}.{member}" for name in PUBLIC for member in PUBLIC[name]}
    assert names - set(PUBLIC) - members == set()
