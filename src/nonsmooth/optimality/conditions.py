"""The KKT conditions of one network under the uniform or the Manhattan loss.

With `r_i` the deviation and `J_i` the gradient of the prediction at row `i`, a minimum has
multipliers with `Σ u_i J_i = 0`. Uniform: `u_i = λ_i sign(r_i)`, where `λ ≥ 0` sums to 1 over
the rows of largest `|r_i|`. Manhattan: `u_i = sign(r_i)`, or any of `[−1, 1]` where `r_i = 0`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import (
    MANHATTAN,
    UNIFORM,
)
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from nonsmooth.optimality.certificates import (
    THRESHOLD,
    Certificate,
    manhattan_certificate,
    uniform_certificate,
)
from nonsmooth.optimality.descent import Descent, search
from nonsmooth.optimality.deviations import Deviations
from nonsmooth.optimality.gradients import Gradients
from nonsmooth.optimality.verdict import Proof, Verdict

_IDENTITY = ACTIVATIONS["identity"]


def check_network(network: Network, problem: Problem, *, tol: float | None = None) -> Verdict:
    """Check one output's weights against the data.

    `tol` is absolute, on deviations; by default it follows the targets' spread. `rcond` leaves
    out directions of the centred, scaled inputs that are that much weaker than the strongest.
    """
    X, y, loss, rcond = problem.X, problem.y, problem.loss, problem.rcond
    deviations = Deviations(network, X, y, loss, tol)
    if not np.isfinite(deviations.loss):
        raise InputError("The network's predictions are not finite. Check its weights and X.")
    if deviations.loss <= deviations.unavoidable_loss + deviations.loss_tol:
        reason = (
            "The loss is zero, within the tolerance."
            if deviations.loss <= deviations.loss_tol
            else "Targets outside the activation's range force this loss on any weights."
        )
        return _verdict(deviations, "global optimum", reason, 0.0, np.zeros(len(y)))

    # Imported here because it loads SciPy, which the pipeline's zero-loss fits can do without.
    from nonsmooth.solvers.linear.centred_basis import CentredBasis

    basis = CentredBasis(problem)
    quasiconvex = network.outer is None and loss == UNIFORM
    # A monotone activation moves each deviation one way with z, so its slope drops out.
    differentiated = Network(_IDENTITY, network.weights, network.biases) if quasiconvex else network
    gradients = Gradients(differentiated, deviations.z, basis)
    certify = _certifier(deviations, quasiconvex)
    certificate = certify(gradients)
    on_kink = not quasiconvex and deviations.on_kink(certificate.multipliers)

    def verdict(proves: Proof, reason: str) -> Verdict:
        multipliers = certificate.multipliers * (_orientation(network) if quasiconvex else 1)
        found = _verdict(deviations, proves, reason, certificate.residual, multipliers)
        return found if rcond is None else replace(found, restricted_rank=basis.rank)

    if certificate.residual > THRESHOLD:
        descent = _descend(deviations, gradients, certificate, certify)
        if descent.loss < deviations.loss - _noticeable_gain(deviations, on_kink):
            return replace(
                verdict("not optimal", "No multipliers make the gradients cancel."),
                direction=descent.step,
                improved=network.with_parameters(network.parameters + descent.step),
                improved_loss=descent.loss,
            )
    if on_kink:
        return verdict("inconclusive", "A row that counts sits on a kink, so has no gradient.")
    if certificate.residual > THRESHOLD:
        return verdict(
            "inconclusive", "The gradients do not cancel, yet no step lowered the loss measurably."
        )
    if quasiconvex or (network.outer is None and network.activation == _IDENTITY):
        return verdict("global optimum", "For this model the condition is also sufficient.")
    return verdict(
        "stationary point", "For this model it is only necessary: lower minima may exist."
    )


def _certifier(deviations: Deviations, quasiconvex: bool) -> Callable[[Gradients], Certificate]:
    signs, slack = np.sign(deviations.values), deviations.slack
    if deviations.objective == MANHATTAN:
        return partial(manhattan_certificate, signs=signs, slack=slack)
    if quasiconvex:
        sides = np.repeat([1.0, -1.0], len(signs))
        signs, slack = sides * _orientation(deviations.network), _preactivation_slack(deviations)
    return partial(uniform_certificate, signs=signs, slack=slack)


def _orientation(network: Network) -> int:
    return 1 if network.activation.increasing else -1


def _preactivation_slack(deviations: Deviations) -> Floats:
    """`Deviations.slack` measured in `z`, where the constraints on the weights are linear.

    Every row's upper edge comes first, and then its lower one.

    For a loss lower by the tolerance, row `i` may move outwards by at most `room_i`. By Farkas'
    lemma no weights manage that if `Σ λ_i room_i ≤ 0`, which is `Σ λ_i slack_i ≤ 1`.
    """
    activation, signs = deviations.network.activation, np.repeat([1.0, -1.0], len(deviations.y))
    limits = np.tile(deviations.y, 2) + signs * (deviations.loss - deviations.tol)
    reachable = (activation.range[0] < limits) & (limits < activation.range[1])
    moves = activation.inverse(limits[reachable]) - np.tile(deviations.z[:, 0], 2)[reachable]
    room = np.full(len(signs), np.inf)
    room[reachable] = _orientation(deviations.network) * signs[reachable] * moves
    shortfall = max(-room.min(), np.finfo(float).tiny)
    extreme = np.tile(deviations.slack <= 1, 2) & (signs * np.tile(deviations.values, 2) > 0)
    with np.errstate(over="ignore"):
        slack: Floats = 1 + room / shortfall
    slack[extreme] = np.minimum(slack[extreme], 1.0)
    return slack


def _descend(
    deviations: Deviations,
    gradients: Gradients,
    certificate: Certificate,
    certify: Callable[[Gradients], Certificate],
) -> Descent:
    descent = search(deviations, -gradients.to_parameters(certificate.ascent))
    if gradients.network.outer is None:
        return descent
    # Scaling magnifies a saturated unit's share of the step until the rest cannot move.
    unscaled = replace(gradients, scaled=False)
    other = search(deviations, -unscaled.to_parameters(certify(unscaled).ascent))
    return min(descent, other, key=lambda found: found.loss)


def _noticeable_gain(deviations: Deviations, on_kink: bool) -> float:
    if on_kink:
        return deviations.loss_tol
    rows = 1 if deviations.objective == UNIFORM else len(deviations.y)
    return float(deviations.rounding * np.sqrt(rows) + 4 * np.spacing(deviations.loss))


def _verdict(
    deviations: Deviations, proves: Proof, reason: str, residual: float, multipliers: Floats
) -> Verdict:
    return Verdict(
        proves,
        reason,
        residual,
        deviations.objective.name,
        deviations.loss,
        deviations.tol,
        *deviations.sets(multipliers),
        multipliers,
        deviations.dead_units(),
        deviations.saturated_units(),
    )
