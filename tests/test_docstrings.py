"""The examples in the package's docstrings run, and the estimators' docstrings are true."""

import doctest
import re
from importlib import import_module
from inspect import cleandoc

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
