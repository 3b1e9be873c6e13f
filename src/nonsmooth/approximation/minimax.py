"""The search for the best rational function of given degrees, and the proof of a lower bound.

**The problem.** Minimise the largest `|w (r − f)|` on the domain. `f` is the user's function, `w`
the weight, and `r = z · p/q` the approximation. `z` is a factor that is known beforehand, and often
a constant (see `target`). The unknowns are the polynomials `p` and `q`, of degrees at most `n` and
`m`. The pair `(n, m)` is the *type*; with `m = 0`, `r` is a polynomial.

**The steps.** The best error reaches its largest size, with alternating signs, at `n + m + 2`
points: the *reference*. `steps` has two ways towards it. Remez's step is quick but needs a good
guess of the reference, so it is tried first. The linear programme descends from any start.

**The ladder.** From a poor start, both steps tend to give `p` and `q` nearly the same root, and so
`r` a spurious pole. So the types `(n − k, m − k)`, the *rungs*, are solved first, in rising order
and to a loose tolerance. Each result is the start for the next.

**The bound** is de la Vallée Poussin's. Let `s = z · u/v` be a *rival*: any other function of the
type. Where its error is smaller than that of `r`, `r − s` has the sign of `r − f`. Since

    p v − u q = (r − s) q v / z,

the polynomial on the left then has the sign of `(r − f) q v / z`. It cannot change sign more often
than its degree. So if that sign alternates at two more points than this degree, no rival is better
at all of them, and the smallest error of `r` at those points is a lower bound.

**Patterns.** A denominator has no root in the domain, but may change sign in each gap of a union.
Its signs on the intervals are its *pattern*. Each pattern is searched and bounded in turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from nonsmooth.approximation.rational import Basis, Degrees, Rational
from nonsmooth.approximation.steps import Pattern, programme_step, remez_step, stretched
from nonsmooth.approximation.target import EPS, SCAN, Target
from nonsmooth.arrays import Floats, Ints

_LOOSE_TOL = 0.02
"""The relative gap between the bounds at which the work on a rung ends."""
_START_TOL = 0.1
"""The largest such gap of a good start. A function further off may have spurious poles."""
_REMEZ_STEPS = 25
"""From one guess. It converges quadratically, and usually takes under six."""
_PROGRAMMES = 80
"""For one type and pattern. A nearly degenerate type can take dozens."""
_PATIENCE = 3
"""Steps without progress after which a method gives up, and types after which the ladder does."""
_COARSE_GRID = 65
"""Points in each interval for a loose search of the error. Few suffice, as each search adds points
between the peaks that it expects."""
_PARTS_TO_SEARCH, _PARTS_TO_FIT = 6, 3
"""The step between two expected peaks is cut into so many parts: enough to find a peak that has
moved, and fewer for a programme, where each point costs two rows."""
_COLD_DEGREE = 8
"""The highest degree on the first rung. Up to it, Chebyshev points are a good enough reference."""
_CUTS_KEPT = 4
"""A programme's grid keeps the worst points of so many earlier solutions, which bounds its size."""


def bounds_meet(error: float, bound: float, tol: float, rounding: float) -> bool:
    """Whether an error exceeds a lower bound by at most the share `tol`, or by `rounding`."""
    return bool(error < np.inf and error - bound <= max(tol * error, rounding))


def rounding_level(target: Target, degrees: Degrees) -> float:
    """The gap between the bounds that rounding can cause. Its errors add like a random walk."""
    return float(EPS * target.size * (16 + 4 * np.sqrt(sum(degrees))))


def alternating(values: Floats, count: int) -> Ints:
    """The `count` values with alternating signs whose smallest size is largest, or all there are.

    They include the largest value.
    """
    kept: list[int] = []
    sizes: list[float] = []
    last = 0.0
    for index, value in enumerate(values.tolist()):
        if value and (not kept or (value > 0) != (last > 0)):
            kept.append(index)
            sizes.append(abs(value))
            last = value
        elif value and abs(value) > sizes[-1]:
            kept[-1], sizes[-1] = index, abs(value)
    while len(kept) > count:
        weakest = sizes.index(min(sizes))
        if len(kept) == count + 1 or weakest in (0, len(kept) - 1):
            end = 0 if sizes[0] < sizes[-1] else -1
            del kept[end], sizes[end]
        else:
            # Its neighbours share a sign, so the smaller of them goes too.
            first = weakest - (sizes[weakest - 1] < sizes[weakest + 1])
            del kept[first : first + 2], sizes[first : first + 2]
    return np.array(kept, dtype=np.intp)


@dataclass(eq=False)
class Candidate:
    """A rational function, and what the search of its error found."""

    rational: Rational
    pattern: Pattern
    at: Floats
    """The peaks of the error, or else the points where `q` has the wrong sign."""
    errors: Floats
    """`w (r − f)` there, times the sign of `z`."""
    error: float
    """Infinite if there is a pole."""
    tolerance: float
    """The relative accuracy to which the peaks' heights were found."""
    good_start: bool = False
    """Whether it is within `_START_TOL` of the best of its type, so that others may start here."""

    @property
    def is_zero(self) -> bool:
        """Whether it is the zero function, from which every search begins."""
        return not self.rational.a.any()

    def points_needed(self, degrees: Degrees) -> int:
        """The points that bound a rival `u/v` of this type: the degree of `p v − u q`, + 2."""
        n, m = self.rational.degrees
        return max(n + degrees[1], m + degrees[0]) + 2

    def alternation_points(self, rounding: float) -> Floats:
        """The peaks that reach nearly the whole error, one for each run of a sign."""
        sizes = np.abs(self.errors)
        high = (sizes >= (1 - _LOOSE_TOL) * self.error - rounding) & (sizes > rounding)
        return self.at[high][alternating(self.errors[high], len(self.at))]

    def reaches(self, degrees: Degrees, pattern: Pattern) -> bool:
        """Whether it can be written with this type and pattern.

        Multiplying `p` and `q` by `x − c`, for a `c` in a gap, flips the pattern beyond that gap
        and leaves the function as it is. Each flip so costs a degree of both.
        """
        n, m = self.rational.degrees
        flips = _sign_changes(np.multiply(self.pattern, pattern))
        return m + flips <= degrees[1] and (n + flips <= degrees[0] or self.is_zero)


def _sign_changes(signs: Pattern | Ints) -> int:
    return int(np.count_nonzero(np.diff(signs)))


def _ladder(n: int, m: int) -> list[Degrees]:
    """The types to solve in turn, ending in `(n, m)`.

    Going down from there, both degrees fall by one until one is zero, and the other is then halved
    until it is small. For `(22, 2)`: `(5, 0), (10, 0), (20, 0), (21, 1), (22, 2)`.
    """
    rungs = [(n - k, m - k) for k in range(min(n, m), -1, -1)]
    while max(rungs[0]) > _COLD_DEGREE:
        rungs.insert(0, (rungs[0][0] // 2, rungs[0][1] // 2))
    return rungs


class Search:
    """The search for one target and type. It keeps the result of each type and pattern."""

    def __init__(self, target: Target, degrees: Degrees, tol: float, hints: Floats) -> None:
        """`hints` are points that every search of the error will include."""
        self.target, self.domain, self.degrees = target, target.domain, degrees
        # Stricter than asked, so that the bounds still meet after the last search and the proof.
        self.tol, self.rounding = min(tol / 4, _LOOSE_TOL / 4), rounding_level(target, degrees) / 2
        self.coarse = self.domain.select(self.domain.grid(_COARSE_GRID), hints)
        self.fine = self.domain.select(self.domain.grid(SCAN // 2), hints)
        node = self.domain.low[:1]
        zero = Rational(Basis(node, node, target.squared), np.zeros(1), np.ones(1))
        self.candidates = [self._examine(zero, (1,) * len(self.domain), self.fine[:0], self.tol)]
        self.candidates[0].good_start = True

    def run(self) -> Candidate:
        """Climb the ladder, and return the best function found."""
        failures = 0
        for rung in _ladder(*self.degrees)[:-1]:
            good_starts = [self._solve_rung(rung, pattern) for pattern in self._patterns(rung)]
            failures = 0 if any(good_starts) else failures + 1
            smallest = min(candidate.error for candidate in self.candidates)
            if failures == _PATIENCE or smallest <= self.rounding:
                break
        # The likely winner goes first: the others then only need a bound above its error.
        patterns = self._patterns(self.degrees)
        for pattern in sorted(patterns, key=lambda each: self._start(self.degrees, each).error):
            self._solve_type(pattern)
        return self._best()

    def lower_bound(self) -> float:
        """A proven bound on the error of any function of the type with no pole in the domain."""
        bounds = []
        for pattern in self._patterns(self.degrees):
            witness = self._witness(self.degrees, pattern)
            at = witness.at[self._alternation(witness, self.degrees, pattern)]
            if not len(at):
                return 0.0
            signs, sizes = self.target.proven_errors(witness.rational, at)
            signs *= self.domain.spread(pattern, at)
            bounds.append(float(sizes.min()) if (signs[1:] * signs[:-1] < 0).all() else 0.0)
        return min(bounds)

    # Bounds and the choice among the candidates

    def _patterns(self, degrees: Degrees) -> list[Pattern]:
        """The patterns that a denominator of this type can have."""
        if not degrees[1]:
            return [(1,) * len(self.domain)]
        patterns = product((1,), *[(1, -1)] * (len(self.domain) - 1))
        return [pattern for pattern in patterns if _sign_changes(pattern) <= degrees[1]]

    def _alternation(self, candidate: Candidate, degrees: Degrees, pattern: Pattern) -> Ints:
        """The candidate's peaks that bound the error of rivals with this pattern, if any do."""
        errors, count = candidate.errors, candidate.points_needed(degrees)
        if candidate.is_zero:
            count = degrees[0] + 2  # With p = 0, `p v − u q` has the roots of u alone.
        if pattern != candidate.pattern:
            at = candidate.at
            errors = (
                errors * self.domain.spread(pattern, at) * self.domain.spread(candidate.pattern, at)
            )
        chosen = alternating(errors, count)
        return chosen if len(chosen) == count else chosen[:0]

    def _bound(self, candidate: Candidate, degrees: Degrees, pattern: Pattern) -> float:
        """The candidate's lower bound for this type and pattern, before rounding is allowed for."""
        chosen = self._alternation(candidate, degrees, pattern)
        return float(np.abs(candidate.errors[chosen]).min()) if len(chosen) else 0.0

    def _witness(self, degrees: Degrees, pattern: Pattern) -> Candidate:
        """The candidate that gives the highest bound."""
        return max(self.candidates, key=lambda each: self._bound(each, degrees, pattern))

    def _bounds_meet(self, error: float, bound: float, tol: float) -> bool:
        """Whether an error is within `tol` of a lower bound, or within rounding."""
        return bounds_meet(error, bound, tol, self.rounding)

    def _start(self, degrees: Degrees, pattern: Pattern) -> Candidate:
        """The good start with the least error that can be written with this type and pattern."""
        good = (each for each in self.candidates if each.good_start)
        return min(
            (each for each in good if each.reaches(degrees, pattern)), key=lambda each: each.error
        )

    def _best(self) -> Candidate:
        """The candidate with the smallest error, after a fine search of that error."""
        while (best := min(self.candidates, key=lambda each: each.error)).tolerance > self.tol:
            again = self._examine(best.rational, best.pattern, best.at, self.tol)
            again.good_start = best.good_start
            self.candidates.remove(best)
            self._keep(again)
        return best

    def _keep(self, candidate: Candidate) -> None:
        if candidate.error < np.inf:
            self.candidates.append(candidate)

    def _examine(self, rational: Rational, pattern: Pattern, near: Floats, tol: float) -> Candidate:
        """Find a function's peaks, on a fixed grid and between the points `near` them."""
        fixed = self.coarse if tol >= _LOOSE_TOL else self.fine
        grid = self.domain.select(fixed, self.domain.subdivided(near, _PARTS_TO_SEARCH))
        if rational.degrees[1]:
            wrong = grid[rational.denominator(grid)[0] != self.domain.spread(pattern, grid)]
            if len(wrong):
                return Candidate(rational, pattern, wrong, np.zeros(len(wrong)), np.inf, tol)
        errors_at = partial(self.target.errors, rational)
        at, errors = self.domain.peaks(errors_at, grid, tol / 2, self.rounding / 2)
        # A relative error is 0/0 at a zero of f, so it was measured a little aside.
        at = self.target.off_zeros(at)
        error = float(np.abs(errors).max())
        if (
            rational.degrees[1]
            and (rational.denominator(at)[0] != self.domain.spread(pattern, at)).any()
        ):
            error = np.inf
        errors = errors * np.sign(self.target.factor(at))
        return Candidate(rational, pattern, at, errors, error, tol)

    # One type and pattern

    def _solve_rung(self, degrees: Degrees, pattern: Pattern) -> bool:
        """Take one rung of the ladder, and say whether it gave a good start."""
        start = self._start(degrees, pattern)
        # In a degenerate case, a function of a lower type is already the best.
        if self._bounds_meet(start.error, self._bound(start, degrees, pattern), 2 * _LOOSE_TOL):
            return True
        return self._improve(start, degrees, pattern, _LOOSE_TOL, np.inf).good_start

    def _solve_type(self, pattern: Pattern) -> None:
        """Work on the type itself, until this pattern's bound meets the least error of all."""

        def is_closed() -> bool:
            error, witness = self._best().error, self._witness(self.degrees, pattern)
            return self._bounds_meet(error, self._bound(witness, self.degrees, pattern), self.tol)

        start = self._start(self.degrees, pattern)
        goals = [(self.degrees, pattern)]
        if not start.is_zero:
            # The lower type may be the best of this one too. If that is likely, it goes first.
            likely = self._bounds_meet(
                start.error, self._bound(start, self.degrees, pattern), _START_TOL
            )
            goals.insert(0 if likely else 1, (start.rational.degrees, start.pattern))
        for degrees, signs in goals:
            if is_closed():
                return
            error_to_beat = self._best().error if degrees == self.degrees else np.inf
            self._improve(start, degrees, signs, self.tol, error_to_beat)

    def _improve(
        self, start: Candidate, degrees: Degrees, pattern: Pattern, tol: float, error_to_beat: float
    ) -> Candidate:
        """Try functions of one type and pattern, and return the best.

        It ends when their bound is within `tol` of their least error, or of `error_to_beat`, which
        another pattern has reached. The function that gave the bound is kept too.
        """
        best: Candidate | None = None
        witness: Candidate | None = None
        bound = 0.0
        for candidate in self._attempts(start, degrees, pattern, tol):
            if best is None or candidate.error < best.error:
                best = candidate
            if (height := self._bound(candidate, degrees, pattern)) > bound:
                witness, bound = candidate, height
            if self._bounds_meet(min(best.error, error_to_beat), bound, tol):
                break
        if best is None:
            return Candidate(start.rational, pattern, start.at, start.errors, np.inf, tol)
        best.good_start = self._bounds_meet(best.error, bound, _START_TOL)
        self._keep(best)
        if witness is not None and witness is not best:
            self._keep(witness)
        return best

    def _attempts(
        self, start: Candidate, degrees: Degrees, pattern: Pattern, tol: float
    ) -> Iterator[Candidate]:
        """Functions without a pole in the domain, from the quickest method to the surest."""
        for reference in self._guesses(start, degrees):
            yield from self._remez(reference, None, degrees, pattern, tol)
        if not degrees[1] and degrees != self.degrees:
            return  # A polynomial has no poles to avoid, so a rung is not worth programmes.
        for candidate in self._differential_correction(start, degrees, pattern, tol):
            yield candidate
            reference = candidate.at[alternating(candidate.errors, sum(degrees) + 2)]
            yield from self._remez(reference, candidate.rational, degrees, pattern, tol)

    # Remez's method

    def _guesses(self, start: Candidate, degrees: Degrees) -> Iterator[Floats]:
        """References that are spread like the peaks of a lower type's error."""
        count = sum(degrees) + 2
        high = np.abs(start.errors) >= start.error / 2
        peaks = start.at[high][alternating(start.errors[high], count + 1)]
        if start.is_zero:
            peaks = peaks[:0]
        # If f is symmetric, its error alternates once more than it must, and on a symmetric
        # reference Remez's step finds the level zero. Spreading one point too many, and dropping
        # either end, breaks the symmetry. That goes first if the start's error looks so.
        symmetric = len(peaks) > sum(start.rational.degrees) + 2 and (count - len(peaks)) % 2
        for extra in (1, 0) if symmetric else (0, 1):
            points = stretched(self.target, peaks, count + extra)
            yield points[:count]
            if extra:
                yield points[1:]

    def _remez(
        self,
        reference: Floats,
        last: Rational | None,
        degrees: Degrees,
        pattern: Pattern,
        tol: float,
    ) -> Iterator[Candidate]:
        """Make the error equal in size on the reference, take its peaks as the next, and repeat."""
        count, highest, smallest, idle = sum(degrees) + 2, 0.0, np.inf, 0
        for _ in range(_REMEZ_STEPS):
            if not (step := remez_step(self.target, reference, last, degrees, pattern)):
                return
            last, level = step
            candidate = self._examine(last, pattern, reference, tol)
            if candidate.error == np.inf:
                return
            yield candidate
            if level <= highest and candidate.error >= smallest:  # Neither bound has moved.
                idle += 1
            if idle == _PATIENCE:
                return
            highest, smallest = max(highest, level), min(smallest, candidate.error)
            reference = candidate.at[alternating(candidate.errors, count)]

    # The linear programme

    def _differential_correction(
        self, start: Candidate, degrees: Degrees, pattern: Pattern, tol: float
    ) -> Iterator[Candidate]:
        """Solve the programme at the current error, move towards its solution, and repeat."""
        count, idle = sum(degrees) + 2, 0
        current, cuts = start, start.at[:0]
        fixed = self.domain.select(self.coarse, self.domain.grid(2 * count // len(pattern) + 2))
        for _ in range(_PROGRAMMES):
            basis = current.rational.basis
            peaks = current.at[np.argsort(-np.abs(current.errors))[: 2 * count]]
            near = np.concatenate([peaks, basis.q_nodes])
            grid = self.domain.select(fixed, cuts, self.domain.subdivided(near, _PARTS_TO_FIT))
            ends = programme_step(
                self.target,
                grid,
                current.rational,
                current.pattern,
                current.error,
                degrees,
                pattern,
            )
            if not ends:
                return
            old, new = ends
            idle += 1
            # The solution can have a pole between the grid's points. A shorter step avoids it.
            for step in (1.0, 0.9, 0.5, 0.1):
                a, b = old.a + step * (new.a - old.a), old.b + step * (new.b - old.b)
                near = np.concatenate([peaks, new.basis.p_nodes, new.basis.q_nodes])
                trial = self._examine(Rational(new.basis, a, b), pattern, near, tol)
                if step == 1:
                    # The solution's worst points join the next grid, as cutting planes.
                    worst = trial.at[np.argsort(-np.abs(trial.errors))[: 2 * count]]
                    cuts = np.concatenate([cuts, worst])[-_CUTS_KEPT * 2 * count :]
                if trial.error < current.error:
                    if trial.error <= current.error * (1 - tol / 10):  # Less is no progress.
                        idle = 0
                    current = trial
                    yield current
                    break
            if idle > 2 * _PATIENCE:
                return
