"""`approximate` beside baryrat's BRASIL, SciPy's AAA and, if it is installed, Sollya's `remez`.

Every result is judged by one dense search, which shares no code with `approximate`. The peers run
on the held-apart functions that they can take: an absolute error on one interval.
"""

import contextlib
import io
import shutil
import subprocess
import warnings
from time import process_time
from typing import NamedTuple

import baryrat
import mpmath
import numpy as np
from scipy.interpolate import AAA

from benchmarks.approximation_problems import HELD_APART, TUNING, TYPES
from benchmarks.common import markdown_table, publish
from nonsmooth import approximate

TOL = 1e-6
SOLVED = 1.01
"""A result is the best if its error is within this factor of the proven lower bound."""
ROUNDING = 1e-14
"""Of the largest `|w f|`: smaller differences between errors are not counted."""
SOLLYA_SECONDS = 5


class Result(NamedTuple):
    error: float
    seconds: float


def dense_points(domain, count=40_001):
    """Even points, Chebyshev points, and a geometric approach to each end and to zero."""
    points = []
    for low, high in np.atleast_2d(domain):
        steps = (high - low) * np.geomspace(1e-20, 1, count // 8)
        x = np.r_[
            np.linspace(low, high, count),
            low + (high - low) * np.sin(np.linspace(0, np.pi / 2, count // 2)) ** 2,
            low + steps,
            high - steps,
            -steps,
            0,
            steps,
        ]
        points.append(x[(low <= x) & (x <= high)])
    return np.unique(np.concatenate(points))


class Judge:
    """The dense search for one function."""

    def __init__(self, problem):
        x = dense_points(problem.domain)
        self.x = x[problem.f(x) != 0] if problem.weight else x
        self.values = problem.f(self.x)
        self.weights = 1 / np.abs(self.values) if problem.weight else 1.0
        self.rounding = ROUNDING * np.abs(self.weights * self.values).max()

    def __call__(self, approximation):
        errors = self.weights * np.abs(approximation(self.x) - self.values)
        return errors.max() if np.isfinite(errors).all() else np.inf


def timed(function, *arguments, **keywords):
    """The result and its CPU seconds: the least of three runs, or of one if that is long."""
    times = []
    while len(times) < 3 and sum(times) < 0.3:
        start = process_time()
        result = function(*arguments, **keywords)
        times.append(process_time() - start)
    return result, min(times)


def run_brasil(problem, degree, judge):
    """With its default tolerance of 1e-4, which is looser than ours."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            result, seconds = timed(baryrat.brasil, problem.f, problem.domain, degree)
    except (ValueError, np.linalg.LinAlgError):
        return Result(np.inf, np.nan)
    return Result(judge(result), seconds)


def run_aaa(problem, degree, judge):
    """It has only the types (n, n), and aims near the best. The better of two grids counts."""
    if degree[0] != degree[1]:
        return None
    results = []
    for x in np.linspace(*problem.domain, 4001), dense_points(problem.domain, 2001):
        result, seconds = timed(AAA, x, problem.f(x), rtol=0, max_terms=degree[0] + 1)
        results.append(Result(judge(result), seconds))
    return min(results)


def run_sollya(problem, degree, judge):
    """It has only polynomials. The time is its own clock's, without the start of the process."""
    if degree[1] or not problem.sollya:
        return None
    low, high = problem.domain
    script = (
        f"verbosity = 0!; t = time(p = remez({problem.sollya}, {degree[0]}, [{low}; {high}], 1, "
        f"{TOL})); print(t); for i from 0 to {degree[0]} do print(coeff(p, i)); quit;"
    )
    try:
        printed = subprocess.run(
            ["sollya"], input=script, capture_output=True, text=True, timeout=SOLLYA_SECONDS
        ).stdout.split()
        with mpmath.workdps(50):
            seconds, *coefficients = map(mpmath.mpf, printed)
            # Its powers would lose accuracy in doubles, so they become a Chebyshev series.
            series = np.polynomial.Chebyshev.interpolate(
                lambda x: np.array([float(mpmath.polyval(coefficients[::-1], t)) for t in x]),
                degree[0],
                problem.domain,
            )
    except (subprocess.TimeoutExpired, ValueError):
        return Result(np.inf, np.nan)
    return Result(judge(series), float(seconds))


PEERS = {"baryrat's BRASIL": run_brasil, "SciPy's AAA": run_aaa}
if shutil.which("sollya"):
    PEERS["Sollya's `remez`"] = run_sollya


class Case(NamedTuple):
    name: str
    degree: tuple
    ours: Result
    claimed: float
    lower_bound: float
    rounding: float
    peers: dict

    @property
    def closed(self):
        return self.claimed - self.lower_bound <= max(TOL * self.claimed, self.rounding)

    @property
    def refuted(self):
        """The dense search found a larger error than we did, or anyone's below our bound."""
        least = min(result.error for result in (self.ours, *self.peers.values()))
        too_small = self.ours.error > self.claimed * (1 + TOL) + self.rounding
        return too_small or least < self.lower_bound * (1 - TOL) - self.rounding

    def solves(self, result):
        return result.error <= SOLVED * self.lower_bound + self.rounding


def run(problems, peers):
    for name, problem in problems.items():
        judge = Judge(problem)
        for degree in TYPES:
            r, seconds = timed(
                approximate, problem.f, problem.domain, degree, weight=problem.weight
            )
            results = {
                peer: result
                for peer, function in peers.items()
                if problem.plain and (result := function(problem, degree, judge))
            }
            ours = Result(judge(r), seconds)
            yield Case(name, degree, ours, r.error, r.lower_bound, judge.rounding, results)


def milliseconds(results):
    return f"{1e3 * np.median([result.seconds for result in results]):.1f} ms"


def own_table(halves):
    rows = [
        [
            half,
            f"{sum(case.closed for case in cases)} of {len(cases)}",
            sum(case.refuted for case in cases),
            milliseconds(case.ours for case in cases),
            f"{1e3 * max(case.ours.seconds for case in cases):.0f} ms",
        ]
        for half, cases in halves.items()
    ]
    return markdown_table(
        ["Functions", "Bounds closed", "Claims refuted", "Median", "Longest"], rows
    )


def peer_table(all_cases):
    rows = []
    for peer in PEERS:
        cases = [case for case in all_cases if peer in case.peers]
        solved = [case for case in cases if case.solves(case.peers[peer])]
        # Times compare at equal accuracy, unless the peer hardly ever reaches it.
        compared = solved if 4 * len(solved) >= len(cases) else cases
        excess = np.median([case.peers[peer].error / case.ours.error for case in cases])
        speed = np.nanmedian([case.peers[peer].seconds / case.ours.seconds for case in compared])
        ours = sum(case.solves(case.ours) for case in cases)
        rows.append([peer, len(cases), ours, len(solved), f"{excess:.2f}", f"{speed:.1f}"])
    header = ["Peer", "Cases", "We solve", "It solves", "Its error ÷ ours", "Its time ÷ ours"]
    return markdown_table(header, rows)


def large_table():
    rows = []
    for name, f, domain, degree in [
        ("\\|x\\| on [−1, 1]", np.abs, (-1, 1), 255),
        ("Sign on ±[0.01, 1]", np.sign, [(-1, -0.01), (0.01, 1)], 255),
        ("cos 200x on [−1, 1]", lambda x: np.cos(200 * x), (-1, 1), 255),
        ("\\|x\\| on [−1, 1]", np.abs, (-1, 1), (40, 40)),
    ]:
        r, seconds = timed(approximate, f, domain, degree)
        rows.append([name, degree, f"{r.error:.4g}", r.converged, f"{seconds:.2f} s"])
    return markdown_table(["Function", "Degree", "Error", "Converged", "Time"], rows)


def case_table(cases):
    def cell(result):
        return f"{result.error:.4g} in {1e3 * result.seconds:.0f} ms" if result else ""

    rows = [
        [case.name, case.degree, f"{case.lower_bound:.4g}", case.closed, cell(case.ours)]
        + [cell(case.peers.get(peer)) for peer in PEERS]
        for case in cases
    ]
    return markdown_table(["Function", "Type", "Lower bound", "Closed", "Ours", *PEERS], rows)


def main():
    with warnings.catch_warnings(action="ignore"):
        halves = {"Tuning": list(run(TUNING, {})), "Held apart": list(run(HELD_APART, PEERS))}
        summary = own_table(halves), peer_table(halves["Held apart"]), large_table()
    publish("approximation", case_table(halves["Held apart"]), *summary)


if __name__ == "__main__":
    main()
