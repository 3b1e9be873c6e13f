"""One step of a primal-dual interior-point method, for any linear or quadratic programme.

The step is the predictor-corrector of S. Mehrotra, "On the implementation of a primal-dual
interior point method", SIAM Journal on Optimization 2 (1992). A programme brings its own Newton
system, so that it can eliminate whatever its structure allows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats

Direction = tuple[Floats, Floats, Floats]
"""`(Δx, Δs, Δz)`: the changes of the free variables, the slacks and their duals."""
MAX_STEPS = 80
"""A path that converges at all takes 10 to 40 steps."""
_FRACTION_TO_BOUNDARY = 0.995
"""The share of the longest feasible step that is taken, so that slacks and duals stay positive."""


def predictor_corrector(
    slack: Floats, dual: Floats, newton: Callable[[Floats], Direction], same_step: bool = False
) -> Floats:
    """Advance the positive vectors `slack` and `dual` in place, and return the move of `x`.

    `newton(rhs)` solves the linearised KKT conditions, with `z∘Δs + s∘Δz = rhs` as their
    complementarity rows. A quadratic programme needs the `same_step` for `s` and `z`. In place of
    vectors, tables hold a row for each of several programmes.
    """
    move, primal_step, _ = advance(slack, dual, newton, same_step)
    return np.asarray(primal_step * move)


def advance(
    slack: Floats,
    dual: Floats,
    newton: Callable[[Floats], Direction],
    same_step: bool,
    least_fraction: float | None = None,
) -> tuple[Floats, Floats, Floats]:
    """As `predictor_corrector`, but returning the direction of `x` and the two step lengths.

    With `least_fraction`, a step stays the further from the boundary the less its predictor gained.
    """

    def step_length(values: Floats, change: Floats, fraction: float) -> Any:
        # The largest α ≤ 1 with v + α Δv ≥ (1 − fraction) v.
        return fraction / np.maximum(-(change / values).min(axis=-1, keepdims=True), fraction)

    def dot(first: Floats, second: Floats) -> Any:
        return np.vecdot(first, second)[..., None]

    rhs = slack * dual
    gap = rhs.sum(axis=-1, keepdims=True)
    rhs *= -1.0
    # Predictor: aim at s∘z = 0, and let σ = (the gap that this would leave / gap)³.
    _, d_slack, d_dual = newton(rhs)
    primal_step, dual_step = step_length(slack, d_slack, 1.0), step_length(dual, d_dual, 1.0)
    # (s + α Δs)·(z + β Δz), multiplied out so that no vector is formed.
    left = gap + dual_step * dot(slack, d_dual)
    left += primal_step * (dot(d_slack, dual) + dual_step * dot(d_slack, d_dual))
    # Corrector: aim at s∘z = σ · mean(s∘z), allowing for the predictor's term Δs∘Δz.
    rhs -= d_slack * d_dual
    rhs += (left / gap) ** 3 * gap / slack.shape[-1]
    del d_slack, d_dual
    move, d_slack, d_dual = newton(rhs)
    fraction = _FRACTION_TO_BOUNDARY
    if least_fraction is not None:
        fraction = min(max(1 - float((left / gap).max()), least_fraction), fraction)
    primal_step, dual_step = (
        step_length(slack, d_slack, fraction),
        step_length(dual, d_dual, fraction),
    )
    if same_step:
        primal_step = dual_step = np.minimum(primal_step, dual_step)
    slack += primal_step * d_slack
    dual += dual_step * d_dual
    return move, primal_step, dual_step
