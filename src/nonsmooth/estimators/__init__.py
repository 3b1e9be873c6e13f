"""The scikit-learn estimators: thin wrappers around the fits of `nonsmooth.models`."""

from nonsmooth.estimators.base import CollapseWarning, DroppedDirectionWarning
from nonsmooth.estimators.classifiers import (
    ManhattanClassifier,
    RegularizedUniformClassifier,
    UniformClassifier,
)
from nonsmooth.estimators.display import ErrorBandDisplay
from nonsmooth.estimators.regressors import ManhattanRegressor, UniformRegressor

__all__ = [
    "CollapseWarning",
    "DroppedDirectionWarning",
    "ErrorBandDisplay",
    "ManhattanClassifier",
    "ManhattanRegressor",
    "RegularizedUniformClassifier",
    "UniformClassifier",
    "UniformRegressor",
]
