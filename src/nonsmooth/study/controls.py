"""A control for the regularised model: the same balance, scaling and care, with squared errors."""

from typing import Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nonsmooth.arrays import Floats, Labels


class TunedRidge(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimise the class-balanced mean of `r_i²` plus `penalty · p Σ_j v_j w_j²`.

    As in the regularised model, `v_j` is the variance of column `j`, of `p` columns. The study
    imports this scikit-learn classifier as `ridge_tuned`.

    Parameters
    ----------
    penalty : float, default=0.003
        The factor on the squared weights.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[0.0], [1.0], [2.0], [9.0]])
    >>> TunedRidge().fit(X, ["a", "a", "a", "b"]).predict([[8.0]]).tolist()
    ['b']
    """

    def __init__(self, penalty: float = 0.003) -> None:
        self.penalty = penalty

    def fit(self, X: Floats, y: Labels) -> Self:
        # RidgeClassifier sums over the N rows, and its `alpha` is on the standardised weights.
        n_rows, n_features = X.shape
        ridge = RidgeClassifier(self.penalty * n_features * n_rows, class_weight="balanced")
        self.pipeline_ = make_pipeline(StandardScaler(), ridge).fit(X, y)
        self.classes_ = ridge.classes_
        return self

    def predict(self, X: Floats) -> Labels:
        labels: Labels = self.pipeline_.predict(X)
        return labels
