"""The search for the best `p/q` of a type `(n, m)`, and the proof of a lower bound on its error.

The best error alternates in sign at `n + m + 2` points, the *reference*. `steps` has two ways
towards it. Remez's step is quick but needs a good guess of the reference, so it is tried first.
The linear programme descends from any start.

**The ladder.** From a poor start, both breed poles that nearly cancel against zeros. So the types
`(n − k, m − k)` are solved in rising order, roughly, and each starts from the one before.

**The bound** is de la Vallée Poussin's. If `p'/q'` has a smaller error than `p/q` at some points,
then `p q' − p' q` has the sign of `(r − f) q q' / z` there. That polynomial cannot change sign more
often than its degree. On a union, `q'` may change sign in each gap, so every *pattern* of its signs
on the intervals is searched and bounded in turn.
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

_ROUGH = 0.02
"""The relative gap between the bounds at which a lower type is good enough as a start."""
_SOUND = 0.1
"""A function whose bounds are further apart than this may have stray poles, and is no start."""
_REMEZ_STEPS = 25
"""From one guess. It converges quadratically, and usually takes under six."""
_PROGRAMMES = 80
"""For one type and pattern. A nearly degenerate type can take dozens."""
_PATIENCE = 3
"""Steps without progress after which a method gives up, and types after which the ladder does."""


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
    """Of that search."""
    solved: bool = False
    """Whether it is roughly the best of its type, and so a sound start."""

    def points_needed(self, degrees: Degrees) -> int:
        """Two more than the degree of `p q' − p' q`, for a rival `p'/q'` with these degrees."""
        n, m = self.rational.degrees
        return max(n + degrees[1], m + degrees[0]) + 2

    def alternation_points(self, rounding: float) -> Floats:
        """The peaks that reach nearly the whole error, one for each run of a sign."""
        sizes = np.abs(self.errors)
        high = (sizes >= (1 - _ROUGH) * self.error - rounding) & (sizes > rounding)
        return self.at[high][alternating(self.errors[high], len(self.at))]

    def reaches(self, degrees: Degrees, pattern: Pattern) -> bool:
        """Whether a factor that `p` and `q` share can give it this type and pattern."""
        n, m = self.rational.degrees
        flips = _sign_changes(np.multiply(self.pattern, pattern))
        return m + flips <= degrees[1] and (n + flips <= degrees[0] or not self.rational.a.any())


def _sign_changes(signs: Pattern | Ints) -> int:
    return int(np.count_nonzero(np.diff(signs)))


def _ladder(n: int, m: int) -> list[Degrees]:
    """The types to solve in turn: doubling the degree that is in excess, and then the diagonal."""
    rungs = [(n - k, m - k) for k in range(min(n, m), -1, -1)]
    while max(rungs[0]) > 8:
        rungs.insert(0, (rungs[0][0] // 2, rungs[0][1] // 2))
    return rungs


class Search:
    """The search for one target and type. It keeps the result of each type and pattern."""

    def __init__(self, target: Target, degrees: Degrees, tol: float, hints: Floats) -> None:
        """`hints` are points that every search of the error will include."""
        self.target, self.domain, self.degrees = target, target.domain, degrees
        # A margin, so that the bounds still close after the last search and the proof.
        self.tol, self.rounding = min(tol / 4, _ROUGH / 4), rounding_level(target, degrees) / 2
        self.coarse = self.domain.select(self.domain.grid(65), hints)
        self.fine = self.domain.select(self.domain.grid(SCAN // 2), hints)
        node = self.domain.low[:1]
        zero = Rational(Basis(node, node, target.squared), np.zeros(1), np.ones(1))
        self.candidates = [self._examined(zero, (1,) * len(self.domain), self.fine[:0], self.tol)]
        self.candidates[0].solved = True

    def run(self) -> Candidate:
        """Climb the ladder, and return the best function found."""
        failures = 0
        for rung in _ladder(*self.degrees)[:-1]:
            solved = [self._solve_roughly(rung, pattern) for pattern in self._patterns(rung)]
            failures = 0 if any(solved) else failures + 1
            smallest = min(candidate.error for candidate in self.candidates)
            if failures == _PATIENCE or smallest <= self.rounding:
                break
        # The likely winner goes first: the others then only need a bound above its error.
        patterns = self._patterns(self.degrees)
        for pattern in sorted(patterns, key=lambda each: self._start(self.degrees, each).error):
            self._solve_finely(pattern)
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
        if not degrees[1]:
            return [(1,) * len(self.domain)]
        patterns = product((1,), *[(1, -1)] * (len(self.domain) - 1))
        return [pattern for pattern in patterns if _sign_changes(pattern) <= degrees[1]]

    def _alternation(self, candidate: Candidate, degrees: Degrees, pattern: Pattern) -> Ints:
        """The candidate's peaks that bound the error of rivals with this pattern, if any do."""
        errors, count = candidate.errors, candidate.points_needed(degrees)
        if not candidate.rational.a.any():
            count = degrees[0] + 2  # Then `p q' − p' q` is `−p' q`.
        if pattern != candidate.pattern:
            at = candidate.at
            errors = (
                errors * self.domain.spread(pattern, at) * self.domain.spread(candidate.pattern, at)
            )
        chosen = alternating(errors, count)
        return chosen if len(chosen) == count else chosen[:0]

    def _bound(self, candidate: Candidate, degrees: Degrees, pattern: Pattern) -> float:
        chosen = self._alternation(candidate, degrees, pattern)
        return float(np.abs(candidate.errors[chosen]).min()) if len(chosen) else 0.0

    def _witness(self, degrees: Degrees, pattern: Pattern) -> Candidate:
        """The candidate that gives the highest bound."""
        return max(self.candidates, key=lambda each: self._bound(each, degrees, pattern))

    def _closes(self, error: float, bound: float, tol: float) -> bool:
        return error < np.inf and error - bound <= max(tol * error, self.rounding)

    def _start(self, degrees: Degrees, pattern: Pattern) -> Candidate:
        """The best sound candidate from which this type and pattern can be reached."""
        sound = (each for each in self.candidates if each.solved and each.reaches(degrees, pattern))
        return min(sound, key=lambda each: each.error)

    def _best(self) -> Candidate:
        """The candidate with the smallest error, after a fine search of that error."""
        while (best := min(self.candidates, key=lambda each: each.error)).tolerance > self.tol:
            again = self._examined(best.rational, best.pattern, best.at, self.tol)
            again.solved = best.solved
            self.candidates.remove(best)
            self._keep(again)
        return best

    def _keep(self, candidate: Candidate) -> None:
        if candidate.error < np.inf:
            self.candidates.append(candidate)

    def _examined(
        self, rational: Rational, pattern: Pattern, near: Floats, tol: float
    ) -> Candidate:
        """Search the error on the standing grid, and between points `near` its expected peaks."""
        standing = self.coarse if tol >= _ROUGH else self.fine
        grid = self.domain.select(standing, self.domain.subdivided(near, 6))
        if rational.degrees[1]:
            wrong = grid[rational.denominator(grid)[0] != self.domain.spread(pattern, grid)]
            if len(wrong):
                return Candidate(rational, pattern, wrong, np.zeros(len(wrong)), np.inf, tol)
        errors_at = partial(self.target.errors, rational)
        at, errors = self.domain.peaks(errors_at, grid, tol / 2, self.rounding / 2)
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

    def _solve_roughly(self, degrees: Degrees, pattern: Pattern) -> bool:
        """Take one rung of the ladder, and say whether it gave a sound start."""
        start = self._start(degrees, pattern)
        # In a degenerate case, a function of a lower type is already the best.
        if self._closes(start.error, self._bound(start, degrees, pattern), 2 * _ROUGH):
            return True
        return self._improve(start, degrees, pattern, _ROUGH, np.inf).solved

    def _solve_finely(self, pattern: Pattern) -> None:
        """Work on the type itself, until this pattern's bound meets the least error of all."""

        def settled() -> bool:
            error, witness = self._best().error, self._witness(self.degrees, pattern)
            return self._closes(error, self._bound(witness, self.degrees, pattern), self.tol)

        start = self._start(self.degrees, pattern)
        goals = [(self.degrees, pattern)]
        if start.rational.a.any():
            # The lower type may be the best of this one too. If that is likely, it goes first.
            likely = self._closes(start.error, self._bound(start, self.degrees, pattern), _SOUND)
            goals.insert(0 if likely else 1, (start.rational.degrees, start.pattern))
        for degrees, signs in goals:
            if settled():
                return
            rival = self._best().error if degrees == self.degrees else np.inf
            self._improve(start, degrees, signs, self.tol, rival)

    def _improve(
        self, start: Candidate, degrees: Degrees, pattern: Pattern, tol: float, rival: float
    ) -> Candidate:
        """Keep better functions until the bound is within `tol` of their error, or of `rival`."""
        best: Candidate | None = None
        witness: Candidate | None = None
        bound = 0.0
        for candidate in self._attempts(start, degrees, pattern, tol):
            if best is None or candidate.error < best.error:
                best = candidate
            if (height := self._bound(candidate, degrees, pattern)) > bound:
                witness, bound = candidate, height
            if self._closes(min(best.error, rival), bound, tol):
                break
        if best is None:
            return Candidate(start.rational, pattern, start.at, start.errors, np.inf, tol)
        best.solved = self._closes(best.error, bound, _SOUND)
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
            return  # A polynomial needs no sound start, so a lower degree is not worth programmes.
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
        if not start.rational.a.any():
            peaks = peaks[:0]
        # With a symmetry, the error alternates once more than it must, and a symmetric reference
        # would give the level zero.
        spare = len(peaks) > sum(start.rational.degrees) + 2 and (count - len(peaks)) % 2
        for extra in (1, 0) if spare else (0, 1):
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
        """Level the error on the reference, take its peaks as the next one, and repeat."""
        count, highest, smallest, idle = sum(degrees) + 2, 0.0, np.inf, 0
        for _ in range(_REMEZ_STEPS):
            if not (step := remez_step(self.target, reference, last, degrees, pattern)):
                return
            last, level = step
            candidate = self._examined(last, pattern, reference, tol)
            if candidate.error == np.inf:
                return
            yield candidate
            idle += level <= highest and candidate.error >= smallest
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
        standing = self.domain.select(self.coarse, self.domain.grid(2 * count // len(pattern) + 2))
        for _ in range(_PROGRAMMES):
            basis = current.rational.basis
            peaks = current.at[np.argsort(-np.abs(current.errors))[: 2 * count]]
            near = np.concatenate([peaks, basis.q_nodes])
            grid = self.domain.select(standing, cuts, self.domain.subdivided(near, 3))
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
            for step in (1.0, 0.9, 0.5, 0.1):
                a, b = old.a + step * (new.a - old.a), old.b + step * (new.b - old.b)
                near = np.concatenate([peaks, new.basis.p_nodes, new.basis.q_nodes])
                trial = self._examined(Rational(new.basis, a, b), pattern, near, tol)
                if step == 1:
                    # Where the solution fails between the grid's points, the next grid has points.
                    worst = trial.at[np.argsort(-np.abs(trial.errors))[: 2 * count]]
                    cuts = np.concatenate([cuts, worst])[-8 * count :]
                if trial.error < current.error:
                    idle *= trial.error > current.error * (1 - tol / 10)
                    current = trial
                    yield current
                    break
            if idle > 2 * _PATIENCE:
                return
