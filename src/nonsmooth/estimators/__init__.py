"""scikit-learn's interface over the models."""

from nonsmooth.estimators.base import CollapseWarning, DroppedDirectionWarning
from nonsmooth.estimators.display import ErrorBandDisplay
from nonsmooth.estimators.plain import (
    ManhattanClassifier,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
)
from nonsmooth.estimators.regularized import RegularizedUniformClassifier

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
