"""The limits on one fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from nonsmooth.core.solution import Status

DEFAULT_TOL = 1e-8
DEFAULT_MAX_ITER = 100_000


class Budget:
    """Counts pivots and interior-point steps; the starting guess is the first iteration."""

    def __init__(self, max_iter: int, time_limit: float | None) -> None:
        self.max_iter = max_iter
        self.deadline = float("inf") if time_limit is None else monotonic() + time_limit
        self.used = 1
        self.exceeded: Status | None = None

    def spend(self) -> bool:
        """Take one iteration, or record which limit forbids it."""
        if self.used >= self.max_iter:
            self.exceeded = "max_iter"
        elif monotonic() >= self.deadline:
            self.exceeded = "time_limit"
        else:
            self.used += 1
        return self.exceeded is None

    @contextmanager
    def at_most(self, iterations: int) -> Iterator["Budget"]:
        """A smaller budget for a method that may be given up. What it uses is charged here."""
        trial = Budget(min(iterations, self.max_iter - self.used + 1), self.seconds_left())
        try:
            yield trial
        finally:
            self.used += trial.used - 1

    def seconds_left(self) -> float:
        return max(self.deadline - monotonic(), 0.0)

    def status(self, finished: bool) -> Status:
        return "converged" if finished else self.exceeded or "stalled"
