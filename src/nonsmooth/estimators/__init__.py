"""scikit-learn's interface over the models."""

from nonsmooth.estimators.base import CollapseWarning, DroppedDirectionWarning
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
    "ManhattanClassifier",
    "ManhattanRegressor",
    "RegularizedUniformClassifier",
    "UniformClassifier",
    "UniformRegressor",
]
