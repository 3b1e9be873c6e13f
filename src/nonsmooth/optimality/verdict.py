"""What the optimality check found."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network

Proof = Literal["not optimal", "inconclusive", "stationary point", "global optimum"]

_WEAKEST_FIRST: tuple[Proof, ...] = (
    "not optimal",
    "inconclusive",
    "stationary point",
    "global optimum",
)


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """The KKT condition of one output. A deviation is prediction − target."""

    proves: Proof
    reason: str
    residual: float
    """How far the scaled gradients are from cancelling; the condition allows 1e-6."""
    objective: str
    loss: float
    """The largest absolute deviation, or their sum."""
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
    """Set when `rcond` was given: the verdict covers this many directions of the inputs."""
    direction: Floats | None = None
    """When not optimal: a step, laid out like `Network.parameters`, that lowers the loss."""
    improved: Network | None = None
    """The network after that step."""
    improved_loss: float | None = None

    @property
    def holds(self) -> bool:
        return self.proves in ("global optimum", "stationary point")

    def __repr__(self) -> str:
        state = {"not optimal": "fails", "inconclusive": "is undecided"}.get(self.proves, "holds")
        rows = "Extreme deviations" if self.objective == "uniform" else "Deviations"
        lines = [
            f"The KKT condition {state}: {self.proves}.",
            self.reason,
            f"{self.objective.capitalize()} loss {self.loss:.6g}, residual {self.residual:.1e}, "
            f"tolerance {self.tol:.1e}.",
            f"{rows}: {len(self.positive)} positive, {len(self.negative)} negative. "
            f"Zero deviations: {len(self.zero)}.",
        ]
        for name, units in ("Dead", self.dead_units), ("Saturated", self.saturated_units):
            if units:
                lines.append(f"{name} units: {', '.join(map(str, units))}.")
        if self.restricted_rank is not None:
            lines.append(f"Restricted to the inputs' retained rank, {self.restricted_rank}.")
        if self.improved_loss is not None:
            lines.append(
                f"The step `direction` lowers the loss by {self.loss - self.improved_loss:.3g}."
            )
        return "\n".join(lines)


class Verdicts(tuple[Verdict, ...]):
    """One verdict for each of several outputs."""

    @property
    def holds(self) -> bool:
        return all(verdict.holds for verdict in self)

    @property
    def proves(self) -> Proof:
        """The weakest of the outputs' verdicts."""
        return min((verdict.proves for verdict in self), key=_WEAKEST_FIRST.index)

    @property
    def residual(self) -> float:
        return float(np.max([verdict.residual for verdict in self]))

    def __repr__(self) -> str:
        return "\n\n".join(f"Output {index}. {verdict}" for index, verdict in enumerate(self))
