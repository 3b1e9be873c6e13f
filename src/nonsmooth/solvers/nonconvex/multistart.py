"""Seeded starts, of which the lowest loss wins."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.solvers.linear.centred_basis import CentredBasis
from nonsmooth.solvers.nonconvex.residuals import Residuals
from nonsmooth.solvers.nonconvex.scaling import ScaledProblem, layer_shapes
from nonsmooth.solvers.nonconvex.smoothing import smoothed
from nonsmooth.solvers.nonconvex.starts import hidden_start, single_start, with_weakest_unit_redrawn
from nonsmooth.solvers.nonconvex.training import Limits, Run, Training

MOST_STARTS = 24
MOST_STARTS_WITHOUT_HIDDEN_LAYER = 9
WORK = 1e8
"""By default, as many starts as make about this many multiplications in one step of each."""
SAMPLE_ROWS = 4000
ROUNDS = 12
LARGEST_SYSTEM = 8000
"""The order of the Newton matrix; at this size a few copies of it take 2 GB."""
DEFAULT_TOL = 1e-10


def solve(
    problem: Problem,
    *,
    hidden_units: int = 0,
    n_starts: int | None = None,
    seed: int | None = 0,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Solution:
    """The best local minimum found; nothing here proves it global.

    The search ends early once no residual exceeds `tol` times the targets' standard deviation.
    `max_iter` limits the Newton steps of each start, `time_limit` the seconds of all.
    """
    deadline = np.inf if time_limit is None else time.monotonic() + time_limit
    search = Search(problem, (hidden_units,) if hidden_units else (), tol, max_iter, deadline)
    count = search.default_starts() if n_starts is None else n_starts
    attempts = search.attempts(count, seed)
    if progress:
        from tqdm.auto import tqdm

        attempts = iter(tqdm(attempts, desc="Starts", total=count))
    finished = list(attempts)
    best = min(finished, key=lambda attempt: attempt.loss)
    if search.sample_size < len(problem.y):
        best = search.refined(best)
    timed_out = finished[-1].run.status == "time_limit"
    return Solution(
        best.network,
        best.loss,
        lower_bound=min(search.floor, best.loss),
        status="time_limit" if timed_out else best.run.status,
        n_iter=best.run.n_iter,
        rank=search.basis.rank,
        n_dropped=search.basis.n_dropped,
    )


@dataclass(frozen=True, eq=False)
class Attempt:
    start: Floats
    """In the coordinates of `problem`."""
    network: Network
    loss: float
    run: Run
    problem: ScaledProblem


class Search:
    def __init__(
        self,
        problem: Problem,
        units: tuple[int, ...],
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        deadline: float = np.inf,
    ) -> None:
        y, activation = problem.y, problem.activation
        if units and activation.kinks:
            raise InputError(
                f"Hidden units need a smooth activation, and {activation.name!r} has a kink. "
                "Use 'tanh', 'sigmoid' or 'softplus' (a smooth ReLU)."
            )
        self._problem, self._n_rows, self._units = problem, len(y), units
        self._loss = smoothed(problem.loss)
        self._limits = Limits(tol, np.inf if max_iter is None else max_iter, deadline)
        self.basis = CentredBasis(problem)
        # Moving a target to the edge of the range changes its absolute error by a constant.
        reachable = y if units else np.clip(y, *activation.range)
        self.floor = problem.loss(reachable - y)
        # Far targets may be outliers or a narrow peak, so Manhattan starts alternate.
        self._problems = [
            ScaledProblem.of(replace(problem, y=reachable), self.basis, units, robust=robust)
            for robust in ((False,) if self._loss.few_rows_decide else (True, False))
        ]
        self._size = sum(count * width for count, width in layer_shapes(self.basis.rank, units))
        if min(self._size, len(y)) > LARGEST_SYSTEM:
            raise InputError(
                f"This fit has {self._size:,} independent weights and {len(y):,} rows, and one of "
                f"the two must be at most {LARGEST_SYSTEM:,}. Use fewer hidden_units or features."
            )
        wanted = max(SAMPLE_ROWS, 20 * self._size)
        self.sample_size = wanted if len(y) > 2 * wanted else len(y)

    def default_starts(self) -> int:
        step = self.sample_size * self._size * min(self.sample_size, self._size)
        most = MOST_STARTS if self._units else MOST_STARTS_WITHOUT_HIDDEN_LAYER
        return int(np.clip(WORK / step, 2, most))

    def attempts(self, count: int, seed: int | None) -> Iterator[Attempt]:
        """Each start's end. On tall data they see only a sample of the rows."""
        rng = np.random.default_rng(seed)
        for index in range(count):
            problem = self._problems[index % len(self._problems)]
            seen = problem
            if self.sample_size < self._n_rows:
                seen = problem.sampled(rng, self.sample_size)
            if self._units:
                start = hidden_start(seen, rng)
                training = Training(seen.residuals, start, self._limits)
                training.warm_up(partial(with_weakest_unit_redrawn, seen, rng))
                run = training.sharpen(self._loss)
            else:
                start = single_start(seen, rng, all_rows=index == 0)
                # One unit's minima merge under heavy smoothing, so some starts begin sharper.
                run = Training(seen.residuals, start, self._limits).sharpen(
                    self._loss, skip=index % 3
                )
            yield self._attempt(problem, start, run)
            errors = np.abs(problem.residuals(run.parameters).residuals)
            if run.status == "time_limit" or errors.max() <= self._limits.zero:
                return

    def refined(self, attempt: Attempt) -> Attempt:
        """`attempt` carried on from its sample to all rows."""
        problem, start = attempt.problem, attempt.run.parameters
        if self._loss.few_rows_decide:
            runs = self._on_worst_rows(problem.residuals, start)
        else:
            effort = float(np.clip(4 * self.sample_size / self._n_rows, 0.15, 1.0))
            training = Training(problem.residuals, start, self._limits)
            runs = iter([training.sharpen(self._loss, effort=effort)])
        refined = [self._attempt(problem, start, run) for run in runs]
        best = min(attempt, *refined, key=lambda found: found.loss)
        return replace(best, run=replace(best.run, status=refined[-1].run.status))

    def _on_worst_rows(self, residuals: Residuals, parameters: Floats) -> Iterator[Run]:
        """Few rows decide the uniform loss: fit the worst, add those left out, and repeat."""
        chosen = np.zeros(self._n_rows, dtype=bool)
        chosen[:: 4 * len(chosen) // self.sample_size] = True
        for round_ in range(ROUNDS):
            errors = np.abs(residuals(parameters).residuals)
            if round_ and errors.max() <= max(errors[chosen].max(), self._limits.zero):
                return
            chosen[np.argsort(errors)[-self.sample_size // 4 :]] = True
            training = Training(residuals.on_rows(np.flatnonzero(chosen)), parameters, self._limits)
            run = training.sharpen(self._loss, skip=min(round_, 2))
            yield run
            if run.status == "time_limit":
                return
            parameters = run.parameters

    def _attempt(self, problem: ScaledProblem, start: Floats, run: Run) -> Attempt:
        network = problem.network(run.parameters)
        return Attempt(start, network, self._problem.loss_of(network), run, problem)
