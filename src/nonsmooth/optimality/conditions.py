"""The KKT conditions of one network, and what they prove.

With `r_i` the deviation and `J_i` the gradient of the prediction at row `i`, a minimum has
multipliers with `Σ u_i J_i = 0`; a penalty adds its gradient. The conditions are those of
"KKT-based optimality conditions for neural network approximation" (Peiris, Sukhorukova and Ugon),
extended to any depth and to kinks.

The check looks for such multipliers (`multipliers`, or `duality` for a linear programme). Where
there are none, the mixture that comes nearest gives a direction, and a line search along it must
find weights that are really better before the verdict says "not optimal".
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from nonsmooth.optimality.criteria import CRITERIA
from nonsmooth.optimality.deviations import (
    SOLVE_ROUNDING,
    THRESHOLD,
    Deviations,
    band_edges,
)
from nonsmooth.optimality.duality import DualityCheck, is_programme, programme_features
from nonsmooth.optimality.kinks import find_places
from nonsmooth.optimality.verdict import MEANINGS, Proof, Verdict

if TYPE_CHECKING:
    from nonsmooth.optimality.multipliers import Certificate, CertificateSearch

_IN_UNITS_OF_LOSS = (
    "loss",
    "penalty",
    "gain",
    "improved_loss",
    "bound_multipliers",
    "constraint_multipliers",
)
_BOUND_MARGIN = 2e-8
"""The share of the loss by which the margins of the solver's proof may lower its bound."""
_HALVINGS = 200
_FIRST_STEP = 8.0
"""The first step of the line search, as a multiple of a layer's own size."""


@dataclass(frozen=True, eq=False)
class Descent:
    step: Floats
    loss: float
    gain: float
    """How much the objective falls: the loss plus any penalty."""


def line_search(deviations: Deviations, direction: Floats) -> Descent:
    """The best of a halving sequence of steps; a zero step if none lowers the objective.

    The first is long enough to undo any saturation, since on a flat tail short steps change
    nothing that a double can show.
    """
    best = Descent(np.zeros_like(direction), deviations.loss, 0.0)
    length = _relative_length(deviations, direction)
    if not 0 < length < np.inf:
        return best
    start, step = deviations.network.parameters, _FIRST_STEP * direction / length
    for _ in range(_HALVINGS):
        moved = deviations.network.with_parameters(start + step)
        with np.errstate(over="ignore", invalid="ignore"):
            loss = deviations.problem.loss_of(moved)
            gain = deviations.objective - loss - deviations.penalty(moved)
        if gain > best.gain:
            best = Descent(step, loss, gain)
        elif best.gain > deviations.loss_tol:
            break
        if np.array_equal(start + step, start):
            break
        step = step / 2
    return best


def _relative_length(deviations: Deviations, direction: Floats) -> float:
    """The largest change that `direction` makes to a layer, over that layer's own size."""
    network = deviations.network
    change = network.with_parameters(direction)
    changes = [np.abs(change.preactivations(deviations.problem.X)).max()]
    changes += [np.abs(layer.table).max() for layer in change.layers[1:]]
    sizes = [max(1.0, np.abs(deviations.z).max())]
    sizes += [max(1.0, np.abs(layer.weights).max()) for layer in network.layers[1:]]
    # The last layer has the targets' units, so 1 means nothing there.
    last = np.abs(network.layers[-1].weights).max() if network.hidden_units else sizes[0]
    sizes[-1] = max(last, np.abs(deviations.values).max(), np.finfo(float).tiny)
    return float(np.max(np.divide(changes, sizes)))


def check_network(
    network: Network, problem: Problem, *, tol: float | None = None, unbiased: tuple[int, ...] = ()
) -> Verdict:
    """Check one output's weights against the data.

    `tol` is absolute, on deviations. `unbiased` are the hidden layers that have no biases.
    """
    if (weights := problem.loss.weights) is None:
        return _check(Deviations(network, problem, tol), unbiased)
    # Without the rows that do not count, and with weights near 1, the usual tolerances apply.
    kept = np.flatnonzero(weights)
    unit = CRITERIA[problem.loss.name].unit(weights[kept])
    counted = problem if len(kept) == len(weights) else problem.on_rows(kept)
    loss = replace(problem.loss, weights=weights[kept] / unit)
    counted = replace(counted, loss=loss, stopping_gap=problem.stopping_gap / unit)
    # The uniform loss's tolerance is on weighted deviations.
    tol_unit = unit if problem.loss.name == "uniform" else 1.0
    found = _check(Deviations(network, counted, tol and tol / tol_unit), unbiased)
    values = ((name, getattr(found, name)) for name in _IN_UNITS_OF_LOSS)
    scaled: dict[str, Any] = {name: unit * value for name, value in values if value is not None}
    return replace(
        found,
        **scaled,
        tol=found.tol * tol_unit,
        positive=kept[found.positive],
        negative=kept[found.negative],
        zero=kept[found.zero],
        multipliers=np.bincount(kept, unit * found.multipliers, len(weights)).astype(float),
    )


def _check(deviations: Deviations, unbiased: tuple[int, ...]) -> Verdict:
    network, problem = deviations.network, deviations.problem
    if not np.isfinite(deviations.objective):
        raise InputError("The network's predictions are not finite. Check its weights and X.")
    duality = DualityCheck(deviations) if is_programme(network, problem) else None
    if duality is None and (features := programme_features(problem)):
        raise InputError(
            f"The check cannot combine {features[0]} with a hidden layer, with weight_decay, or "
            "with an activation under the Manhattan loss."
        )
    if duality is not None and (reason := duality.violation(network)):
        return _verdict(deviations, "infeasible", reason, np.inf, np.zeros(len(problem.y)))
    objective = deviations.resolved_loss + deviations.penalty(network)
    if objective <= deviations.unavoidable_loss + deviations.floor_tol:
        reason = (
            "The loss is zero, within the tolerance."
            if objective <= deviations.floor_tol
            else "Targets outside the activation's range force this loss on any weights."
        )
        return _verdict(deviations, "global optimum", reason, 0.0, np.zeros(len(problem.y)))
    if duality is not None:
        return _by_duality(duality)
    output = () if problem.fit_intercept else (len(network.hidden_units),)
    # Slack overflows harmlessly where the tolerance is tiny.
    with np.errstate(over="ignore"):
        return _Check(deviations, (*unbiased, *output)).verdict()


def _by_duality(duality: DualityCheck) -> Verdict:
    deviations, found = duality.deviations, duality.solved()
    duals, better = duality.verified(found), found.network
    loss = deviations.problem.loss_of(better)
    gain = 0.0 if duality.violation(better) else deviations.loss - loss
    # Scaled columns can hide a weak direction, which the solver's own bound allows for.
    lower = found.lower_bound + min(found.loss - found.lower_bound, _BOUND_MARGIN * found.loss)
    gap = max(gain, deviations.loss - lower) - (deviations.loss - deviations.resolved_loss)
    bounded = gap <= 2 * deviations.loss_tol + SOLVE_ROUNDING * deviations.loss
    # A fit is no worse for a gain that lies within the gap at which it converged.
    material = max(deviations.measurable_gain, deviations.problem.stopping_gap)
    proves: Proof = "not optimal" if gain > material else "inconclusive"
    if duals.residual <= THRESHOLD and duals.within_tolerance and bounded:
        proves = "restricted optimum" if found.n_dropped else "global optimum"
    reason = "Other admissible weights have a lower loss." if proves == "not optimal" else ""
    restricted = found.n_dropped or deviations.problem.rcond is not None
    verdict = replace(
        _verdict(deviations, proves, reason or MEANINGS[proves], duals.residual, duals.rows),
        bound_multipliers=duals.bounds,
        constraint_multipliers=duals.constraints,
        restricted_rank=found.rank if restricted else None,
        n_dropped=found.n_dropped,
    )
    if proves != "not optimal":
        return verdict
    step = better.parameters - duality.theta
    return replace(verdict, direction=step, improved=better, improved_loss=loss, gain=gain)


class _Check:
    def __init__(self, deviations: Deviations, fixed_biases: tuple[int, ...]) -> None:
        # Imported here because they load SciPy, which the pipeline's zero-loss fits do without.
        from nonsmooth.optimality.gradients import Gradients
        from nonsmooth.optimality.multipliers import CertificateSearch

        network, criterion = deviations.network, deviations.criterion
        shallow = not network.hidden_units
        in_z = shallow and criterion.quasiconvex and not deviations.problem.weight_decay
        self.deviations = deviations
        self.sufficient = in_z or (shallow and network.activation.is_identity)
        self.orientation = network.activation.orientation if in_z else 1
        places = find_places(deviations)
        if in_z:
            network, places = Network(IDENTITY, network.weights, network.biases), places[:0]
            candidates = band_edges(deviations)
        else:
            rounding = deviations.excused_rounding
            candidates = criterion.candidates(deviations.values, rounding, deviations.tol)
        gradients = Gradients.of(network, deviations, fixed_biases)
        self.search = CertificateSearch(gradients, candidates, places)

    def verdict(self) -> Verdict:
        search, deviations = self.search, self.deviations
        found = search.strict()
        if not found.holds and search.is_large:
            descent = _descend(search, found)
            if descent.gain > deviations.loss_tol:
                return self._failed(found, descent)
        if not found.holds:
            found = search.widened(found)
        if not found.holds:
            descent = self._best_descent(found)
            if descent.gain > deviations.measurable_gain:
                return self._failed(found, descent)
            return self._proving("inconclusive", found)
        if self.sufficient:
            dropped = search.gradients.inputs.n_dropped
            return self._proving("restricted optimum" if dropped else "global optimum", found)
        if (convex := search.convex(found)) is not None:
            return self._proving("stationary point", convex)
        for failure in search.one_sided_failures(found):
            descent = _descend(search, failure)
            if descent.gain > deviations.loss_tol:
                reason = "The gradients cancel across a kink, but not on one side of it."
                return replace(self._failed(failure, descent), reason=reason)
        return self._proving("Clarke stationary point", found)

    def _best_descent(self, found: "Certificate") -> Descent:
        descent = _descend(self.search, found)
        if not self.deviations.network.hidden_units:
            return descent
        # Scaling magnifies a saturated unit's share of the step until the rest cannot move.
        unscaled = replace(self.search, gradients=replace(self.search.gradients, scaled=False))
        found = unscaled.strict()
        other = _descend(unscaled, found if unscaled.is_large else unscaled.widened(found))
        return max(descent, other, key=lambda each: each.gain)

    def _failed(self, found: "Certificate", descent: Descent) -> Verdict:
        network = self.deviations.network
        return replace(
            self._proving("not optimal", found),
            direction=descent.step,
            improved=network.with_parameters(network.parameters + descent.step),
            improved_loss=descent.loss,
            gain=descent.gain,
        )

    def _proving(self, proves: Proof, found: "Certificate") -> Verdict:
        deviations, inputs = self.deviations, self.search.gradients.inputs
        multipliers = self.orientation * found.multipliers
        restricted = inputs.n_dropped or deviations.problem.rcond is not None
        return replace(
            _verdict(deviations, proves, MEANINGS[proves], found.residual, multipliers),
            restricted_rank=inputs.rank if restricted else None,
            n_dropped=inputs.n_dropped,
            n_kinks=int(found.kinks.counts[np.unique(found.used.rows)].sum()),
        )


def _descend(search: "CertificateSearch", found: "Certificate") -> Descent:
    gradients = search.gradients
    return line_search(gradients.deviations, -gradients.to_parameters(found.ascent))


def _verdict(
    deviations: Deviations, proves: Proof, reason: str, residual: float, multipliers: Floats
) -> Verdict:
    return Verdict(
        proves,
        reason,
        residual,
        deviations.problem.loss.name,
        deviations.loss,
        deviations.tol,
        *deviations.sets(multipliers),
        multipliers,
        deviations.dead_units(),
        deviations.saturated_units(),
        weight_decay=deviations.problem.weight_decay,
        penalty=deviations.penalty(deviations.network),
    )
