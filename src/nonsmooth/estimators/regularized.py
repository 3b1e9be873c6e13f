"""The regularised uniform model as an estimator."""

from typing import Any, NoReturn

from nonsmooth.errors import InputError
from nonsmooth.estimators.base import Classifier
from nonsmooth.models.settings import Settings


class RegularizedUniformClassifier(Classifier):
    """The smallest weights that keep each class's largest deviations within a level.

    Both classes count alike, whatever their sizes, and they may overlap. The units of the columns
    do not matter.

    Parameters
    ----------
    tail_share : float or None
        The share of each class whose deviations, the largest, are averaged: 0 is the max-norm and
        1 the mean absolute deviation. None chooses it from how far the classes overlap.
    penalty : float or None
        The price of the weights' squared norm; a higher one allows a higher level. None chooses
        it from the number of rows.
    rcond : float or None
        Directions of the centred, scaled columns that are weaker than this are dropped. None is
        1e-7.

    Attributes
    ----------
    classes_, coef_, intercept_ : ndarray
        The labels, and the weights that map their rows near 1 and 2.
    settings_ : dict, or one for each class if there are more than two
        The `tail_share` and `penalty` used, and the `level` reached.
    loss_ : float
        The largest training deviation.
    multipliers_, support_ : ndarray
        How hard each training row pulls on the weights, and the rows that do.
    """

    _collapse_remedy = (
        "The classes have the same mean, or tail_share is too low, or penalty is too high."
    )

    def __init__(
        self,
        *,
        tail_share: float | None = None,
        penalty: float | None = None,
        rcond: float | None = None,
    ) -> None:
        self.tail_share = tail_share
        self.penalty = penalty
        self.rcond = rcond

    def _settings(self) -> Settings:
        regularization = {"tail_share": self.tail_share, "penalty": self.penalty}
        return Settings("regularized_uniform", rcond=self.rcond, regularization=regularization)

    def optimality_problem(self, X: Any, y: Any) -> NoReturn:
        raise InputError(
            "RegularizedUniformClassifier gives up loss for smaller weights, so the optimality "
            "conditions of the uniform loss do not apply to it. Check a UniformClassifier instead."
        )

    @property
    def settings_(self) -> Any:
        return self._of_each_output("settings")
