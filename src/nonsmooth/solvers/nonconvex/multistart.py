"""Seeded starts, of which the best wins."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.decay import unit_loss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linear.centred_basis import CentredBasis
from nonsmooth.solvers.nonconvex.effort import (
    LEAST_SHARE,
    Effort,
    layer_shapes,
    refuse_if_too_large,
)
from nonsmooth.solvers.nonconvex.scaling import PrincipalAxes, ScaledProblem
from nonsmooth.solvers.nonconvex.smoothing import smoothed
from nonsmooth.solvers.nonconvex.starts import hidden_start, single_start
from nonsmooth.solvers.nonconvex.training import Limits, Training

DEFAULT_TOL = 1e-10
CLOSE = 1.03
"""A start that has settled goes on to the last stages only within this factor of the best."""
SAME_MINIMUM = 1e-3
CONFIRMATIONS = 8
"""A default search ends once this many starts, and half of all, have found its best minimum."""
ROUNDS = 12
"""Of adding the worst rows."""


def solve(
    problem: Problem,
    *,
    hidden_units: int | Sequence[int] = 0,
    weight_decay: float | None = None,
    n_starts: int | None = None,
    seed: int | None = 0,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: bool = False,
    start: Network | None = None,
) -> Solution:
    """The best local minimum found; nothing here proves it global.

    The search ends early once no residual exceeds `tol` times the targets' standard deviation.
    `max_iter` limits the Newton steps of each start, `time_limit` the seconds of all.
    By default, `weight_decay` is chosen during training. A network given as `start` takes the
    place of the random starts.
    """
    deadline = np.inf if time_limit is None else time.monotonic() + time_limit
    limits = Limits(tol, np.inf if max_iter is None else max_iter, deadline)
    units = tuple(int(count) for count in np.ravel(np.asarray(hidden_units)) if count)
    weights = problem.loss.weights
    counted = problem if weights is None else problem.on_rows(np.flatnonzero(weights))
    search = Search(counted, units, weight_decay, limits, seed)
    with _progress_bar(n_starts or search.effort.starts, shown=progress) as advance:
        best = search.best(n_starts, advance) if start is None else search.resumed(start)
    return Solution(
        best.network,
        best.loss,
        lower_bound=min(search.floor, best.loss),
        status="time_limit" if search.timed_out else best.training.ended or "converged",
        n_iter=best.training.n_iter,
        rank=search.basis.rank,
        n_dropped=search.basis.n_dropped,
        settings={"weight_decay": best.weight_decay} if best.weight_decay else {},
    )


@contextmanager
def _progress_bar(starts: int, *, shown: bool) -> Iterator[Callable[[int], None]]:
    """A function to call with 1 after each start, and with 0 at each step."""
    if not shown:
        yield lambda finished: None
        return
    from tqdm.auto import tqdm

    steps = 0
    with tqdm(desc="Starts", total=starts, miniters=0, mininterval=1.0) as bar:

        def advance(finished: int) -> None:
            nonlocal steps
            steps += not finished
            bar.set_postfix(steps=steps, refresh=False)
            bar.update(finished)

        yield advance


@dataclass(frozen=True, eq=False)
class Attempt:
    problem: ScaledProblem
    start: Floats
    """In the coordinates of `problem`."""
    training: Training
    network: Network
    loss: float
    score: float
    """The loss for a unit error, with the penalty if any."""
    weight_decay: float


class Search:
    def __init__(
        self,
        problem: Problem,
        units: tuple[int, ...],
        weight_decay: float | None,
        limits: Limits,
        seed: int | None,
    ) -> None:
        self._problem, self._units, self._limits = problem, units, limits
        self._loss, self._rng = smoothed(problem.loss), np.random.default_rng(seed)
        self._on_step: Callable[[], None] = lambda: None
        self.timed_out = False
        self._n_rows, n_features = problem.X.shape
        refuse_if_too_large(layer_shapes(0, units), self._n_rows)
        self.basis = CentredBasis(problem, centre=bool(units) or problem.fit_intercept)
        shapes = layer_shapes(self.basis.rank, units)
        refuse_if_too_large(shapes, self._n_rows)
        # Moving a target to the edge of the range changes its absolute error by a constant.
        reachable = problem.y if units else np.clip(problem.y, *problem.activation.range)
        self.floor = problem.loss(reachable - problem.y)
        # With as many features as rows, the fit interpolates, as a linear one does.
        wide = n_features >= self._n_rows and weight_decay is None
        decay = bool(units and weight_decay != 0 and not wide)
        basis = PrincipalAxes(problem.X, self.basis) if decay else self.basis
        # Far targets may be outliers or a narrow peak, so Manhattan starts alternate.
        self._problems = [
            ScaledProblem.of(replace(problem, y=reachable), basis, units, robust=robust)
            for robust in ((False,) if self._loss.few_rows_decide else (True, False))
        ]
        if decay:
            self._problems = [scaled.penalised(problem, weight_decay) for scaled in self._problems]
        kinked = bool(units and problem.activation.kinks)
        self.effort = Effort.of(shapes, self._n_rows, kinked=kinked, decay=decay)

    def best(self, n_starts: int | None, advance: Callable[[int], None]) -> Attempt:
        self._on_step = lambda: advance(0)
        leaders: list[Attempt] = []
        scores = []
        for attempt in self.attempts(n_starts or self.effort.starts):
            advance(1)
            leaders = _leading([*leaders, attempt])[: self.effort.finalists]
            scores.append(attempt.score)
            agreeing = sum(_same(score, leaders[0].score) for score in scores)
            if self._units and not n_starts and agreeing >= max(CONFIRMATIONS, len(scores) / 2):
                break
        best = min(map(self.finished, leaders), key=lambda attempt: attempt.score)
        return self._refined(best) if self.effort.sample_size < self._n_rows else best

    def attempts(self, count: int) -> Iterator[Attempt]:
        """Each start, trained far enough to compare. On tall data they see a sample of the rows."""
        for index in range(count):
            problem = seen = self._problems[index % len(self._problems)]
            if self.effort.sample_size < self._n_rows:
                rows = self._rng.choice(self._n_rows, self.effort.sample_size, replace=False)
                seen = problem.on_rows(rows)
            if self._units:
                start = hidden_start(seen, self._rng)
                training = self._training(seen, start)
                training.warm_up()
                # Rounded corners blur the comparison for one stage more.
                training.sharpen(self._loss, last=2 if self._problem.activation.kinks else 1)
            else:
                start = single_start(seen, self._rng, all_rows=index == 0)
                training = self._training(seen, start)
                # One unit's minima merge under heavy smoothing, so some starts begin sharper.
                training.sharpen(self._loss, first=index % 3)
            yield self._attempt(problem, start, training)
            errors = np.abs(problem.residuals(training.parameters).residuals)
            if self.timed_out or (errors.max() <= self._limits.zero and not training.weight_decay):
                return

    def finished(self, attempt: Attempt) -> Attempt:
        """`attempt` after the remaining stages."""
        attempt.training.finish(self._loss)
        return self._attempt(attempt.problem, attempt.start, attempt.training)

    def resumed(self, network: Network) -> Attempt:
        """The minimum that `network` leads to."""
        problem = self._problems[0]
        start = problem.parameters(network)
        training = self._training(problem, start)
        training.sharpen(self._loss, first=1)
        return self._attempt(problem, start, training)

    def _refined(self, attempt: Attempt) -> Attempt:
        """`attempt` carried on from its sample to all rows."""
        problem, start = attempt.problem, attempt.training.parameters
        if self._loss.few_rows_decide:
            refined = list(self._on_worst_rows(problem, start))
        else:
            share = self.effort.share * min(4 * self.effort.sample_size / self._n_rows, 1.0)
            training = self._training(problem, start, share=max(share, LEAST_SHARE))
            training.sharpen(self._loss)
            refined = [self._attempt(problem, start, training)]
        # The last has seen the most rows, and its penalty is the one that it is stationary for.
        best = min(attempt, *refined, key=lambda found: found.score)
        return refined[-1] if refined[-1].loss <= best.loss else best

    def _on_worst_rows(self, problem: ScaledProblem, parameters: Floats) -> Iterator[Attempt]:
        """Few rows decide the uniform loss: fit the worst, add those left out, and repeat."""
        chosen, added = np.zeros(self._n_rows, dtype=bool), self.effort.sample_size // 4
        chosen[:: self._n_rows // added] = True
        for round_ in range(ROUNDS):
            errors = np.abs(problem.residuals(parameters).residuals)
            if round_ and errors.max() <= max(errors[chosen].max(), self._limits.zero):
                return
            chosen[np.argsort(errors)[-added:]] = True
            training = self._training(problem.on_rows(np.flatnonzero(chosen)), parameters)
            training.sharpen(self._loss, first=min(round_, 2))
            yield self._attempt(problem, parameters, training)
            if training.ended == "time_limit":
                return
            parameters = training.parameters

    def _training(
        self, problem: ScaledProblem, start: Floats, share: float | None = None
    ) -> Training:
        effort = replace(self.effort, share=share or self.effort.share)
        return Training(problem, start, self._limits, effort, self._rng, self._on_step)

    def _attempt(self, problem: ScaledProblem, start: Floats, training: Training) -> Attempt:
        end = training.parameters
        network = problem.network(end)
        loss = self._problem.loss_of(network)
        typical = self._loss.typical_error(problem.residuals(end).residuals)
        score = loss / unit_loss(self._problem) + problem.scale * problem.surcharge(typical, end)
        weight_decay = problem.penalty_scale * training.weight_decay
        self.timed_out |= training.ended == "time_limit"
        return Attempt(problem, start, training, network, loss, score, weight_decay)


def _leading(attempts: list[Attempt]) -> list[Attempt]:
    """In order, those that may still end best, with one for each minimum."""
    first, *others = sorted(attempts, key=lambda attempt: attempt.score)
    leaders = [first]
    for attempt in others:
        may_win = not attempt.training.settled or attempt.score <= CLOSE * leaders[0].score
        if may_win and not _same(attempt.score, leaders[-1].score):
            leaders.append(attempt)
    return leaders


def _same(score: float, lower: float) -> bool:
    return score <= (1 + SAME_MINIMUM) * lower
