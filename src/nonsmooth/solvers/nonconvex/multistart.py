"""Fit a network by training several random starts, and keeping the best.

The loss of a network has many local minima, and a *start*, one set of random first weights, falls
into whichever is near. It is trained in *stages*, on ever less smoothed forms of the loss. So:

1. Each start is trained just far enough to be compared. It sees a sample of the rows if they are
   very many, and under the Manhattan loss it does not see outliers.
2. Starts that *swing*, that is, fit the rows but stray far between them, are set aside. Of the
   rest, those with the lowest penalised loss are trained to the end.
3. If the winner has not seen all rows, it goes on to them.

Nothing here proves that the minimum found is the global one.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.decay import bulk, unit_loss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linalg.basis import CentredBasis
from nonsmooth.solvers.nonconvex.neighbours import between_rows, outliers
from nonsmooth.solvers.nonconvex.scaling import PrincipalAxes, ScaledProblem, layer_shapes
from nonsmooth.solvers.nonconvex.smoothing import smoothed
from nonsmooth.solvers.nonconvex.starts import hidden_start, single_start
from nonsmooth.solvers.nonconvex.training import (
    LEAST_SHARE,
    STAGES,
    Effort,
    StoppingRules,
    Training,
    refuse_if_too_large,
)

DEFAULT_TOL = 1e-10
"""In standard deviations of the targets: residuals below this count as zero."""
CLOSE = 1.03
"""A start whose stage converged is trained to the end only if its score is within this factor of
the best. The last stages seldom change a score by more."""
SAME_MINIMUM = 1e-3
"""Starts whose scores differ by less than this share are taken to have found one minimum."""
CONFIRMATIONS = 8
"""A default search ends once this many starts, and half of all, have found its best minimum."""
SWING = 1.5
"""A start swings if its loss between the rows is this many times the lowest of any start. That
lowest is never 0, since the function itself bends away from the lines between its rows."""
KEPT_STARTS = 32
"""The most starts that are held in memory while the search goes on."""
RESERVES = 4
"""A swing may grow in the last stages. Up to this many further starts are then finished."""
WORST_ROW_ROUNDS = 12
"""The most times that the worst rows are added to those of a uniform fit of tall data."""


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
    """Train the starts, and return the best local minimum that they find.

    The search ends early once no residual exceeds `tol` times the targets' standard deviation.
    `max_iter` limits the Newton steps of each start, `time_limit` the seconds of all.
    By default, `weight_decay` is chosen during training. A network with these `hidden_units` that
    is given as `start` takes the place of the random starts.
    """
    deadline = np.inf if time_limit is None else time.monotonic() + time_limit
    stopping = StoppingRules(tol, np.inf if max_iter is None else max_iter, deadline)
    units = tuple(int(count) for count in np.ravel(np.asarray(hidden_units)) if count)
    weights = problem.loss.weights
    counted = problem if weights is None else problem.on_rows(np.flatnonzero(weights))
    search = Search(counted, units, weight_decay, stopping, seed)
    if start is None:
        with _progress_bar(n_starts or search.effort.starts, shown=progress) as advance:
            best = search.best(n_starts, advance)
    else:
        best = search.resumed(start)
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
    """Yield a function to call with 1 after each start, and with 0 at each Newton step."""
    if not shown:
        yield lambda finished: None
        return
    from tqdm.auto import tqdm

    steps = 0
    with tqdm(desc="Starts", total=starts, miniters=0, mininterval=1.0) as bar:

        def advance(finished: int) -> None:
            nonlocal steps
            if not finished:
                steps += 1
            bar.set_postfix(steps=steps, refresh=False)
            bar.update(finished)

        yield advance


@dataclass(frozen=True, eq=False)
class Attempt:
    """One start, as far as it has been trained."""

    problem: ScaledProblem
    start: Floats
    """The first parameters, in the coordinates of `problem`."""
    training: Training
    network: Network
    loss: float
    """The loss on all rows, in the data's own units."""
    score: float
    """What starts are ranked by: the largest or mean error without outliers, plus the penalty."""
    weight_decay: float


class Search:
    """The starts of one fit, and what they share: scaled problems, rules and random numbers."""

    def __init__(
        self,
        problem: Problem,
        units: tuple[int, ...],
        weight_decay: float | None,
        stopping: StoppingRules,
        seed: int | None,
    ) -> None:
        self._problem, self._units, self._stopping = problem, units, stopping
        self._loss, self._rng = smoothed(problem.loss), np.random.default_rng(seed)
        self._on_step: Callable[[], None] = lambda: None
        self.timed_out = False
        self._n_rows, n_features = problem.X.shape
        # The size is checked before the costly basis, and again with the basis's rank as inputs.
        refuse_if_too_large(layer_shapes(0, units), self._n_rows)
        self.basis = CentredBasis(problem, centre=bool(units) or problem.fit_intercept)
        shapes = layer_shapes(self.basis.rank, units)
        refuse_if_too_large(shapes, self._n_rows)
        # Moving a target to the edge of the range changes its absolute error by a constant.
        reachable = problem.y if units else np.clip(problem.y, *problem.activation.range)
        self.floor = problem.loss(reachable - problem.y)
        """The loss that targets outside the output's range force on any weights."""

        # With as many features as rows, the fit interpolates, as a linear one does.
        wide = n_features >= self._n_rows and weight_decay is None
        decay = bool(units and weight_decay != 0 and not wide)
        basis = PrincipalAxes(problem.X, self.basis) if decay else self.basis
        # The rows' places, for finding neighbours. Without weight decay the user asks only for a
        # low loss at the rows, so neither outliers nor swings are looked for.
        self._positions = basis.columns if decay and self.basis.rank else None
        self._inliers = np.arange(self._n_rows)
        if self._positions is not None and not self._loss.few_rows_decide:
            self._inliers = np.delete(self._inliers, outliers(self._positions, problem.y))
        self._has_outliers = len(self._inliers) < self._n_rows
        self._scored = problem.on_rows(self._inliers) if self._has_outliers else problem

        # Far targets may be heavy-tailed noise or a narrow peak, so Manhattan starts alternate
        # between a scale that ignores them and one that does not.
        targets = reachable[self._inliers]
        self._problems = [
            ScaledProblem.of(replace(problem, y=reachable), basis, units, typical)
            for typical in ([targets] if self._loss.few_rows_decide else [bulk(targets), targets])
        ]
        if decay:
            self._problems = [scaled.penalised(problem, weight_decay) for scaled in self._problems]
        kinked = bool(units and problem.activation.kinks)
        self.effort = Effort.of(shapes, self._n_rows, kinked=kinked, decay=decay)

    def best(self, n_starts: int | None, advance: Callable[[int], None]) -> Attempt:
        """The winner among random starts, trained to the end on all rows."""
        self._on_step = lambda: advance(0)
        kept: list[_Entry] = []
        scores = []
        for attempt in self.attempts(n_starts or self.effort.starts):
            advance(1)
            kept = _ranked([*kept, self._entry(attempt)])[:KEPT_STARTS]
            scores.append(attempt.score)
            agreeing = sum(_same(score, kept[0].attempt.score) for score in scores)
            if self._units and not n_starts and agreeing >= max(CONFIRMATIONS, len(scores) / 2):
                break
        best = self._winner(kept)
        unseen_rows = self._has_outliers or self.effort.sample_size < self._n_rows
        return self._on_all_rows(best) if unseen_rows else best

    def attempts(self, count: int) -> Iterator[Attempt]:
        """Yield each of `count` starts, trained far enough to compare."""
        for index in range(count):
            problem = seen = self._problems[index % len(self._problems)]
            rows = self._inliers
            if self.effort.sample_size < len(rows):
                rows = self._rng.choice(rows, self.effort.sample_size, replace=False)
            if len(rows) < self._n_rows:
                seen = problem.on_rows(rows)
            if self._units:
                start = hidden_start(seen, self._rng)
                training = self._training(seen, start)
                training.warm_up()
                # Smoothing an activation's kinks blurs the comparison for one stage more.
                training.sharpen(self._loss, last=2 if self._problem.activation.kinks else 1)
            else:
                start = single_start(seen, self._rng, all_rows=index == 0)
                training = self._training(seen, start)
                # One unit's minima merge under heavy smoothing, so some starts begin sharper.
                training.sharpen(self._loss, first=index % 3)
            yield self._attempt(problem, start, training)
            errors = np.abs(problem.residuals(training.parameters).residuals[self._inliers])
            exact = errors.max() <= self._stopping.zero and not training.weight_decay
            if self.timed_out or exact:
                return

    def finished(self, attempt: Attempt) -> Attempt:
        """Train `attempt` through its remaining stages."""
        attempt.training.finish(self._loss)
        return self._attempt(attempt.problem, attempt.start, attempt.training)

    def resumed(self, network: Network) -> Attempt:
        """Train on from `network`, which was fitted before the rows changed.

        Wide smoothing lets the weights travel, but may lead them out of a good valley. If the loss
        has not fallen, they set out again under narrow smoothing.
        """
        problem, before = self._problems[0], self._problem.loss_of(network)
        start = problem.parameters(network)
        # A small `max_iter` is spread over two stages, so that the fit does not end while blurred.
        two_stages = STAGES[1].steps + STAGES[2].steps
        share = min(self.effort.share, self._stopping.max_iter / two_stages)
        found = []
        for first in 1, 3:
            training = self._training(problem, start, share)
            training.sharpen(self._loss, first=first)
            found.append(self._attempt(problem, start, training))
            if found[-1].loss < before:
                break
        return min(found, key=lambda attempt: attempt.score)

    def _winner(self, kept: list["_Entry"]) -> Attempt:
        """Finish the leading starts that do not swing, and return the best.

        If all of them swing once they are finished, reserves are finished until one does not.
        """
        allowed = _swing_limit(kept)
        steady = [entry.attempt for entry in kept if entry.loss_between <= allowed]
        leaders = _leading(steady)[: self.effort.finalists]
        finished = [self._entry(self.finished(attempt)) for attempt in leaders]
        for reserve in [attempt for attempt in steady if attempt not in leaders][:RESERVES]:
            if any(entry.loss_between <= allowed for entry in finished):
                break
            finished.append(self._entry(self.finished(reserve)))
        return _ranked(finished)[0].attempt

    def _on_all_rows(self, attempt: Attempt) -> Attempt:
        """Train `attempt` on, from the rows that it saw to all of them."""
        problem = replace(attempt.problem, penalty=attempt.training.penalty)
        start = attempt.training.parameters
        if self._loss.few_rows_decide:
            rounds = list(self._on_worst_rows(problem, start))
            # The last has seen the most rows, and is stationary for its own penalty.
            best = min(attempt, *rounds, key=lambda found: found.score)
            return rounds[-1] if rounds[-1].loss <= best.loss else best
        # Fewer steps as the rows grow, so that this costs about four times a run on the sample.
        share = self.effort.share * min(4 * self.effort.sample_size / self._n_rows, 1.0)
        training = self._training(problem, start, share=max(share, LEAST_SHARE))
        # Wide smoothing weakens the pull of rows that fit well, and an outlier's would prevail.
        training.sharpen(self._loss, first=2 if self._has_outliers else 0)
        refined = self._attempt(problem, start, training)
        return attempt if training.ended and attempt.loss < refined.loss else refined

    def _on_worst_rows(self, problem: ScaledProblem, parameters: Floats) -> Iterator[Attempt]:
        """Few rows decide the uniform loss: fit the worst, add those left out, and repeat."""
        chosen, added = np.zeros(self._n_rows, dtype=bool), self.effort.sample_size // 4
        chosen[:: self._n_rows // added] = True
        for round_ in range(WORST_ROW_ROUNDS):
            errors = np.abs(problem.residuals(parameters).residuals)
            if round_ and errors.max() <= max(errors[chosen].max(), self._stopping.zero):
                return
            chosen[np.argsort(errors)[-added:]] = True
            training = self._training(problem.on_rows(np.flatnonzero(chosen)), parameters)
            # Later rounds begin nearer their minimum, and so under narrower smoothing.
            training.sharpen(self._loss, first=min(round_, 2))
            yield self._attempt(problem, parameters, training)
            if training.ended == "time_limit":
                return
            parameters = training.parameters

    def _training(
        self, problem: ScaledProblem, start: Floats, share: float | None = None
    ) -> Training:
        effort = replace(self.effort, share=share or self.effort.share)
        return Training(problem, start, self._stopping, effort, self._rng, self._on_step)

    def _attempt(self, problem: ScaledProblem, start: Floats, training: Training) -> Attempt:
        """Score a training as it stands."""
        end = training.parameters
        network = problem.network(end)
        loss = self._problem.loss_of(network)
        scored = self._scored.loss_of(network) if self._has_outliers else loss
        typical = self._loss.typical_error(problem.residuals(end).residuals[self._inliers])
        score = scored / unit_loss(self._scored) + problem.scale * problem.surcharge(typical, end)
        weight_decay = problem.penalty_scale * training.weight_decay
        self.timed_out |= training.ended == "time_limit"
        return Attempt(problem, start, training, network, loss, score, weight_decay)

    def _entry(self, attempt: Attempt) -> "_Entry":
        between = self._between_rows
        return _Entry(attempt, between.loss_of(attempt.network) if between else 0.0)

    @cached_property
    def _between_rows(self) -> Problem | None:
        """The problem at points between adjacent rows, where a swing shows; None if not needed."""
        if self._positions is None:
            return None
        return between_rows(self._positions[self._inliers], self._scored)


@dataclass(frozen=True, eq=False)
class _Entry:
    """An attempt in the ranking."""

    attempt: Attempt
    loss_between: float
    """Its loss at the points of `between_rows`."""


def _swing_limit(entries: list[_Entry]) -> float:
    """The loss between the rows above which one of these starts swings."""
    return SWING * min(entry.loss_between for entry in entries)


def _ranked(entries: list[_Entry]) -> list[_Entry]:
    """Sort the entries by score, with those that swing last."""
    allowed = _swing_limit(entries)
    return sorted(entries, key=lambda entry: (entry.loss_between > allowed, entry.attempt.score))


def _leading(attempts: list[Attempt]) -> list[Attempt]:
    """The attempts that may still end best, in the order of their scores, one for each minimum."""
    first, *others = sorted(attempts, key=lambda attempt: attempt.score)
    leaders = [first]
    for attempt in others:
        may_win = not attempt.training.stage_converged or attempt.score <= CLOSE * leaders[0].score
        if may_win and not _same(attempt.score, leaders[-1].score):
            leaders.append(attempt)
    return leaders


def _same(score: float, other: float) -> bool:
    return max(score, other) <= (1 + SAME_MINIMUM) * min(score, other)
