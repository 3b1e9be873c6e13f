"""What the optimality check found."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network
from nonsmooth.optimality.criteria import CRITERIA

Proof = Literal[
    "infeasible",
    "not optimal",
    "inconclusive",
    "Clarke stationary point",
    "stationary point",
    "restricted optimum",
    "global optimum",
]

MEANINGS: dict[Proof, str] = {
    "infeasible": "The weights break a bound or a constraint.",
    "not optimal": "No multipliers make the gradients cancel.",
    "inconclusive": "The gradients do not cancel, yet no step lowered the objective measurably.",
    "Clarke stationary point": (
        "The gradients cancel with slopes between those on the two sides of each kink. That is "
        "only necessary: no descent was found, but one may exist."
    ),
    "stationary point": "No direction descends to first order, but lower minima may exist.",
    "restricted optimum": (
        "No weights do better, unless they use a direction of the inputs that was left out."
    ),
    "global optimum": "For this model the condition is also sufficient.",
}
"""The weakest first."""


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """What `check_optimality` found for one output. A deviation is prediction − target.

    Attributes
    ----------
    proves : str
        'global optimum', 'restricted optimum', 'stationary point', 'Clarke stationary point',
        'inconclusive', 'not optimal' or 'infeasible'.
    reason : str
        Why, in a sentence.
    residual : float
        How far the scaled gradients are from cancelling. The condition allows 1e-6.
    objective : {'uniform', 'manhattan'}
        The loss that was checked.
    loss : float
        The largest absolute deviation or their sum, with any weights, quantile and `alpha`.
    tol : float
        Deviations this close counted as equal.
    positive, negative, zero : ndarray of int
        Row numbers by the sign of the deviation. For the uniform loss, the first two hold only the
        rows where it is largest.
    multipliers : ndarray of shape (n_samples,)
        One for each row, signed like its deviation. For the uniform loss with no hidden layer they
        weigh `(x_i, 1)`, without the activation's slope.
    bound_multipliers, constraint_multipliers : ndarray
        Positive at an upper limit, and negative at a lower one.
    dead_units : tuple of int
        Hidden units that add nothing to any prediction, numbered through the layers in order.
    saturated_units : tuple of int
        Units whose slope is at most 1e-6 at every row.
    n_kinks : int
        How many times a row with a multiplier sits on a unit's kink.
    direction : ndarray or None
        When not optimal: a step that descends, laid out like `Network.parameters`.
    improved : Network or None
        The network after that step.
    improved_loss : float or None
        Its loss.
    gain : float
        How much that step lowers `loss + penalty`.
    weight_decay, penalty : float
        The strength of the weight decay, and what it adds to `loss`. The verdict is on their sum.
    n_dropped : int
        Weak directions of the inputs that were left out, not counting exact dependencies.
    restricted_rank : int or None
        With `rcond` or `n_dropped`: the verdict covers this many directions of the inputs.
    notes : tuple of str
        What of the given model the verdict does not cover.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import check_optimality
    >>> x = np.linspace(0, 1, 101)
    >>> verdict = check_optimality(([1.0], -0.125), x[:, None], x**2)
    >>> verdict.holds, verdict.positive.tolist(), verdict.negative.tolist()
    (True, [50], [0, 100])
    """

    proves: Proof
    reason: str
    residual: float
    objective: str
    loss: float
    tol: float
    positive: Ints
    negative: Ints
    zero: Ints
    multipliers: Floats
    dead_units: tuple[int, ...] = ()
    saturated_units: tuple[int, ...] = ()
    restricted_rank: int | None = None
    direction: Floats | None = None
    improved: Network | None = None
    improved_loss: float | None = None
    gain: float = 0.0
    weight_decay: float = 0.0
    penalty: float = 0.0
    n_dropped: int = 0
    n_kinks: int = 0
    bound_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    constraint_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    notes: tuple[str, ...] = ()

    @property
    def holds(self) -> bool:
        """Whether the condition is met: an optimum or a stationary point."""
        return self.proves not in ("infeasible", "not optimal", "inconclusive")

    def __repr__(self) -> str:
        state = (
            "holds" if self.holds else "is undecided" if self.proves == "inconclusive" else "fails"
        )
        rows = CRITERIA[self.objective].counted
        objective = f"{self.objective.capitalize()} loss {self.loss:.6g}"
        if self.weight_decay:
            objective += f" plus penalty {self.penalty:.6g} (weight_decay={self.weight_decay:g})"
        lines = [
            f"The KKT condition {state}: {self.proves}.",
            self.reason,
            f"{objective}, residual {self.residual:.1e}, tolerance {self.tol:.1e}.",
            f"{rows}: {len(self.positive)} positive, {len(self.negative)} negative. "
            f"Zero deviations: {len(self.zero)}.",
        ]
        for name, units in ("Dead", self.dead_units), ("Saturated", self.saturated_units):
            if units:
                lines.append(f"{name} units: {', '.join(map(str, units))}.")
        if self.n_kinks:
            lines.append(f"Kinks at rows that count: {self.n_kinks}.")
        if self.n_dropped:
            lines.append(
                f"Restricted to the inputs' retained rank, {self.restricted_rank}: "
                f"{self.n_dropped} weak direction(s) left out."
            )
        if self.improved is not None:
            lowered = "loss plus penalty" if self.weight_decay else "the loss"
            lines.append(f"The step `direction` lowers {lowered} by {self.gain:.3g}.")
        return "\n".join([*lines, *self.notes])


class Verdicts(tuple[Verdict, ...]):
    """A tuple with a `Verdict` for each of several outputs.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import UniformRegressor, check_optimality
    >>> X = np.linspace(0, 1, 101)[:, None]
    >>> Y = X ** [2, 3]
    >>> verdicts = check_optimality(UniformRegressor().fit(X, Y), X, Y)
    >>> len(verdicts), verdicts.proves
    (2, 'global optimum')
    """

    @property
    def holds(self) -> bool:
        """Whether the condition is met for every output."""
        return all(verdict.holds for verdict in self)

    @property
    def proves(self) -> Proof:
        """The weakest of the outputs' verdicts."""
        return min((verdict.proves for verdict in self), key=list(MEANINGS).index)

    @property
    def residual(self) -> float:
        """The largest of the outputs' residuals."""
        return float(np.max([verdict.residual for verdict in self]))

    def __repr__(self) -> str:
        return "\n\n".join(f"Output {index}. {verdict}" for index, verdict in enumerate(self))
