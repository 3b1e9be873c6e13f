"""Certified max-norm and L1 fitting: a fit comes with a proven bound on the best possible loss.

The estimators follow scikit-learn. `approximate` and `fit_function` fit functions, not data, and
`check_optimality` judges any weights.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# The module that defines each public name. `__getattr__` imports it on first use (PEP 562), so that
# the pipeline's jobs need not import scikit-learn.
_HOMES = {
    "Activation": "core.activations",
    "ErrorBandDisplay": "estimators",
    "ManhattanClassifier": "estimators",
    "ManhattanRegressor": "estimators",
    "Network": "core.network",
    "RegularizedUniformClassifier": "estimators",
    "UniformClassifier": "estimators",
    "UniformRegressor": "estimators",
    "approximate": "approximation.univariate",
    "check_optimality": "optimality",
    "fit_function": "approximation.box",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
