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
    """The KKT condition of one output. A deviation is prediction − target."""

    proves: Proof
    reason: str
    residual: float
    """How far the scaled gradients are from cancelling; the condition allows 1e-6."""
    objective: str
    loss: float
    """The largest absolute deviation or their sum, with any weights, quantile and `alpha`."""
    tol: float
    """Deviations this close counted as equal."""
    positive: Ints
    """Rows with a positive deviation; for the uniform loss, only those where it is largest."""
    negative: Ints
    zero: Ints
    multipliers: Floats
    """One per row, signed like its deviation."""
    dead_units: tuple[int, ...] = ()
    """Hidden units that add nothing to any prediction."""
    saturated_units: tuple[int, ...] = ()
    """Units whose activation is flat at every row."""
    restricted_rank: int | None = None
    """With `rcond` or `n_dropped`: the verdict covers this many directions of the inputs."""
    direction: Floats | None = None
    """When not optimal: a step, laid out like `Network.parameters`, that is a `gain`."""
    improved: Network | None = None
    """The network after that step."""
    improved_loss: float | None = None
    gain: float = 0.0
    """How much that step lowers `loss + penalty`."""
    weight_decay: float = 0.0
    penalty: float = 0.0
    """What `weight_decay` adds to `loss`. The verdict is about their sum."""
    n_dropped: int = 0
    """Weak directions of the inputs that were left out, not counting exact dependencies."""
    n_kinks: int = 0
    """How many times a row with a multiplier sits on a unit's kink."""
    bound_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    """Positive at an upper limit and negative at a lower one, as are those of the constraints."""
    constraint_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    notes: tuple[str, ...] = ()
    """What of the given model the verdict does not cover."""

    @property
    def holds(self) -> bool:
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
    """One verdict for each of several outputs."""

    @property
    def holds(self) -> bool:
        return all(verdict.holds for verdict in self)

    @property
    def proves(self) -> Proof:
        """The weakest of the outputs' verdicts."""
        return min((verdict.proves for verdict in self), key=list(MEANINGS).index)

    @property
    def residual(self) -> float:
        return float(np.max([verdict.residual for verdict in self]))

    def __repr__(self) -> str:
        return "\n\n".join(f"Output {index}. {verdict}" for index, verdict in enumerate(self))
