"""Multipliers that bring a combination of gradients as near to zero as it can come."""

import numpy as np

from nonsmooth.arrays import Floats

_NEGLIGIBLE = 1e-10


def nearest_in_hull(points: Floats) -> Floats:
    """The weights `λ ≥ 0`, `Σλ = 1`, that minimise `‖Σ λ_i points_i‖`.

    Minimising `‖Σ v_i points_i‖² + (1 − Σv)²` over `v ≥ 0` gives a multiple of them.
    """
    from scipy.optimize import nnls

    # Far points would leave every v next to zero.
    coordinates = points.T / max(1.0, float(np.linalg.norm(points, axis=1).min()))
    if len(coordinates) > len(points):
        coordinates = np.asarray(np.linalg.qr(coordinates, mode="r"))
    system = np.vstack([coordinates, np.ones(len(points))])
    wanted = np.append(np.zeros(len(coordinates)), 1.0)
    weights: Floats = nnls(system, wanted, maxiter=30 * sum(system.shape))[0]
    return weights / float(weights.sum())


def nearest_in_zonotope(centre: Floats, generators: Floats) -> Floats:
    """The `u` in `[−1, 1]` that minimises `‖centre + Σ u_i generators_i‖`.

    A primal-dual interior-point method whose steps cost time linear in the number of
    generators; SciPy's bounded least squares is at least quadratic, and tied targets
    make most rows a generator.
    """
    count = len(generators)
    if not count:
        return np.zeros(0)
    # Only the generators' span matters, and in its principal axes there are no more
    # coordinates than generators.
    left, sizes, right = np.linalg.svd(generators, full_matrices=False)
    kept = sizes > np.finfo(float).eps * max(generators.shape) * sizes[0]
    left, sizes, centre = left[:, kept], sizes[kept], right[kept] @ centre
    u: Floats = -left @ (centre / sizes)
    if np.abs(u).max() <= 1:
        return u
    return _bounded(centre / sizes[0], left * (sizes / sizes[0]))


def _bounded(centre: Floats, generators: Floats) -> Floats:
    count, width = generators.shape
    sides = np.array([[1.0], [-1.0]])
    room = np.ones((2, count))  # 1 − u and 1 + u, kept apart to keep their digits
    prices = np.full((2, count), np.abs(generators @ centre).max())
    u = best = np.zeros(count)
    smallest, centring = np.inf, 0.3
    for _ in range(100):
        point = centre + u @ generators
        pull = generators @ point
        size = float(point @ point)
        if size < smallest:
            best, smallest = u, size
        # The second test bounds the distance to the minimum, whatever the prices are.
        if size <= _NEGLIGIBLE**2 or np.abs(pull).sum() + pull @ u <= 1e-6 * size:
            break
        barrier = centring * np.mean(room * prices)
        freedom = 1 / np.sum(prices / room, axis=0)
        force = -pull - barrier * np.sum(sides / room, axis=0)
        weighted = generators.T * freedom
        try:
            move = np.linalg.solve(np.eye(width) + weighted @ generators, weighted @ force)
        except np.linalg.LinAlgError:
            break
        step = freedom * (force - generators @ move)
        price_step = (barrier + prices * sides * step) / room - prices
        length = 0.99 / max(0.99, (sides * step / room).max(), (-price_step / prices).max())
        u = u + length * step
        room = room - length * sides * step
        prices = prices + length * price_step
        centring = max(0.05, (1 - length) ** 2)
    return np.clip(best, -1.0, 1.0)
