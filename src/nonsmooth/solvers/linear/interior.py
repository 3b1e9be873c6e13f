"""One step of a primal-dual interior-point method, for any linear or quadratic programme.

The step is the predictor-corrector of S. Mehrotra, "On the implementation of a primal-dual
interior point method", SIAM Journal on Optimization 2 (1992). A programme brings its own Newton
system, so that it can eliminate whatever its structure allows.
"""

from collections.abc import Callable

from nonsmooth.arrays import Floats

Direction = tuple[Floats, Floats, Floats]
"""`(Δx, Δs, Δz)`: the changes of the free variables, the slacks and their duals."""
MAX_STEPS = 80
_FRACTION_TO_BOUNDARY = 0.995


def predictor_corrector(
    slack: Floats, dual: Floats, newton: Callable[[Floats], Direction], same_step: bool = False
) -> Floats:
    """Advance the positive vectors `slack` and `dual` in place, and return the move of `x`.

    `newton(rhs)` solves the linearised KKT conditions, with `z∘Δs + s∘Δz = rhs` as their
    complementarity rows. A quadratic programme needs the `same_step` for `s` and `z`.
    """

    def step_lengths(d_slack: Floats, d_dual: Floats, fraction: float) -> tuple[float, float]:
        # The largest α ≤ 1 with v + α Δv ≥ (1 − fraction) v.
        primal = fraction / max(-_least(d_slack / slack), fraction)
        return primal, fraction / max(-_least(d_dual / dual), fraction)

    products = slack * dual
    gap = products.sum()
    # Predictor: aim at s∘z = 0, and let σ = (the gap that this would leave / gap)³.
    _, d_slack, d_dual = newton(-products)
    primal_step, dual_step = step_lengths(d_slack, d_dual, 1.0)
    centring = ((slack + primal_step * d_slack) @ (dual + dual_step * d_dual) / gap) ** 3
    # Corrector: aim at s∘z = σ · mean(s∘z), allowing for the predictor's term Δs∘Δz.
    move, d_slack, d_dual = newton(centring * gap / len(slack) - products - d_slack * d_dual)
    primal_step, dual_step = step_lengths(d_slack, d_dual, _FRACTION_TO_BOUNDARY)
    if same_step:
        primal_step = dual_step = min(primal_step, dual_step)
    slack += primal_step * d_slack
    dual += dual_step * d_dual
    return primal_step * move


def _least(values: Floats) -> float:
    """For short arrays, several times as fast as `min`."""
    return float(values[values.argmin()])
