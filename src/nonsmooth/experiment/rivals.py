"""Classifiers that the config names by import path."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from nonsmooth.errors import InputError


def build_estimator(spec: dict[str, Any], seed: int) -> Any:
    """An unfitted scikit-learn or sktime classifier, seeded unless its `params` say otherwise."""
    # A module beside the Snakefile can be named too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    params = spec.get("params", {})
    try:
        estimator = resolve_name(spec["import"])(**params)
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"cannot build {spec['import']}: {error}. Correct `import` or `params`, or install "
            "what it needs."
        ) from error
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise InputError(f"{spec['import']} is not a scikit-learn or sktime classifier. Name one.")
    if "random_state" in estimator.get_params() and "random_state" not in params:
        estimator.set_params(random_state=seed)
    if spec.get("standardize"):
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), estimator)
    return estimator
