"""Scaled conjugate gradients, which replace the line search by a damped quadratic model.

M. F. Møller, "A scaled conjugate gradient algorithm for fast supervised learning", Neural
Networks 6 (1993).
"""

from collections.abc import Callable, Iterator

import numpy as np

from nonsmooth.arrays import Floats

DIFFERENCE_STEP = 5e-5
"""Møller's σ: the length of the step that measures curvature."""
FIRST_DAMPING = 5e-7
"""Møller's λ at the start."""
VANISHED_GRADIENT = 1e-6
POOR_AGREEMENT, GOOD_AGREEMENT = 0.25, 0.75

Objective = Callable[[Floats], tuple[float, Floats]]
"""The value and the gradient at a point."""


def scaled_conjugate_gradients(
    objective: Objective, point: Floats, restart_every: int
) -> Iterator[Floats]:
    """The point after each iteration, until the gradient vanishes. A refused step repeats it."""
    value, gradient = objective(point)
    direction, damping, curvature, iteration = -gradient, FIRST_DAMPING, None, 0
    while np.linalg.norm(gradient) >= VANISHED_GRADIENT:
        iteration += 1
        squared_length, slope = float(direction @ direction), -float(direction @ gradient)
        if not slope:
            direction, curvature = -gradient, None
            continue
        if curvature is None:
            # pᵀHp ≈ pᵀ(∇E(w + hp) − ∇E(w)) / h, with h = σ / ‖p‖
            h = DIFFERENCE_STEP / np.sqrt(squared_length)
            curvature = float(direction @ (objective(point + h * direction)[1] - gradient) / h)
        if curvature + damping * squared_length <= 0:
            damping = -2 * curvature / squared_length
        # δ = pᵀHp + λ‖p‖² > 0, and the model's minimum lies at w + (μ / δ) p, with μ = −pᵀ∇E
        damped = curvature + damping * squared_length
        trial = point + slope / damped * direction
        trial_value, trial_gradient = objective(trial)
        # Δ: the decrease, over the μ² / 2δ that the model predicts
        agreement = 2 * damped * (value - trial_value) / slope**2
        if agreement >= 0:
            # β = ∇E′ᵀ(∇E′ − ∇E) / μ
            beta = trial_gradient @ (trial_gradient - gradient) / slope
            direction = (beta if iteration % restart_every else 0.0) * direction - trial_gradient
            point, value, gradient, curvature = trial, trial_value, trial_gradient, None
        if agreement >= GOOD_AGREEMENT:
            damping /= 4
        elif agreement < POOR_AGREEMENT:
            damping += damped * (1 - agreement) / squared_length
        yield point
