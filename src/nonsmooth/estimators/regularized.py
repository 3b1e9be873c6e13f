"""The regularised uniform model as an estimator."""

from dataclasses import dataclass
from typing import Any, NoReturn

from nonsmooth.errors import InputError
from nonsmooth.estimators.base import Classifier
from nonsmooth.estimators.parameters import documented
from nonsmooth.models.settings import Settings

_ATTRIBUTES = """
    classes_, coef_, intercept_ : ndarray
        The labels, and the weights that map the rows of each pair of classes near 1 and 2.
    settings_ : dict, or one for each output if there are several
        The `tail_share` and `penalty` used, and the `level` reached.
    loss_ : float
        The largest training deviation.
    multipliers_, support_ : ndarray
        Each training row's Lagrange multiplier, and the rows where it is not zero.
    """


@documented(_ATTRIBUTES)
@dataclass(eq=False, repr=False, kw_only=True)
class RegularizedUniformClassifier(Classifier):
    """The smallest weights that keep each class's largest deviations within a level.

    Both classes count alike, whatever their sizes, and they may overlap. The units of the columns
    do not matter.
    """

    _kind = "regularized_uniform"

    tail_share: float | None = None
    penalty: float | None = None
    rcond: float | None = None
    multiclass: str = Settings.multiclass
    verbose: bool = Settings.progress

    def optimality_problems(
        self, X: Any, y: Any, weights: Any = None, constraints: Any = None
    ) -> NoReturn:
        raise InputError(
            "RegularizedUniformClassifier gives up loss for smaller weights, so the optimality "
            "conditions of the uniform loss do not apply to it. Check a UniformClassifier instead."
        )

    @property
    def settings_(self) -> Any:
        return self._of_each_output("settings")
