"""Functions for networks to stand in for.

The trainer was tuned on `TUNING`, with `HELD_APART` to test it. `fit_function` was tuned on those
twelve, with `NEW` to test it. The simulators among the twelve are standard test functions for
computer experiments, on their usual boxes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import Delaunay
from scipy.special import ndtr
from scipy.stats import qmc

OTHER_POINTS = 10_000
BEYOND = 0.1
"""Outside points reach past the upper end of each input by up to this share of its range."""


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    box: list[tuple[float, float]]
    rows: int
    hidden_units: tuple[int, ...]

    def training_rows(self, count=None):
        """A scrambled Sobol design, as for a costly simulation."""
        return self._at(qmc.Sobol(len(self.box), seed=0).random(count or self.rows))

    def inside(self):
        """Other points within the rows' range; for one or two inputs, within their convex hull."""
        rows = self.training_rows()[0]
        X, y = self._at(np.random.default_rng(1).random((OTHER_POINTS, len(self.box))))
        kept = ((rows.min(axis=0) <= X) & (rows.max(axis=0) >= X)).all(axis=1)
        if len(self.box) == 2:
            kept = Delaunay(rows).find_simplex(X) >= 0
        return X[kept], y[kept]

    def outside(self):
        shares = (1 + BEYOND) * np.random.default_rng(2).random((OTHER_POINTS, len(self.box)))
        return self._at(shares[shares.max(axis=1) > 1])

    def whole_box(self, count):
        """All corners, and random points, half of which have some inputs at their limits."""
        rng, inputs = np.random.default_rng(3), len(self.box)
        corners = list(product((0.0, 1.0), repeat=inputs))
        shares = rng.random((count - len(corners), inputs))
        on_faces = shares[: count // 2]
        at_limit = rng.random(on_faces.shape) < rng.random((len(on_faces), 1))
        on_faces[at_limit] = on_faces[at_limit].round()
        return self._at(np.vstack([corners, shares]))

    def _at(self, shares):
        low, high = np.transpose(self.box)
        X = low + shares * (high - low)
        return X, self.function(*X.T)


def forrester(x):
    return (6 * x - 2) ** 2 * np.sin(12 * x - 4)


def rectified_wave(x):
    return np.exp(-x) * np.abs(np.sin(8 * x))


def damped_cosine(x):
    return np.exp(-1.4 * x) * np.cos(3.5 * np.pi * x)


def upper_envelope(x):
    return np.maximum(x**2, np.sin(4 * x))


def branin(a, b):
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def saturated_controller(angle, speed):
    """The torque that holds a pendulum upright, from a motor with a limit."""
    return np.clip(-2 * np.sin(angle) - angle - speed, -2, 2)


def franke(x, y):
    x, y = 9 * x, 9 * y
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


BOREHOLE_BOX = [
    (0.05, 0.15),
    (100, 50_000),
    (63_070, 115_600),
    (990, 1110),
    (63.1, 116),
    (700, 820),
    (1120, 1680),
    (9855, 12_045),
]


def borehole(radius, influence, upper, upper_head, lower, lower_head, length, conductivity):
    log_ratio = np.log(influence / radius)
    resistance = 1 + 2 * length * upper / (log_ratio * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log_ratio * resistance)


def otl_circuit(base_1, base_2, feedback, collector_1, collector_2, gain):
    base_voltage, load = 12 * base_2 / (base_1 + base_2), gain * (collector_2 + 9)
    total = (base_voltage + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector_1
    return total / (load + feedback)


def piston(mass, area, start_volume, spring, pressure, ambient, gas):
    force = pressure * area + 19.62 * mass - spring * start_volume / area
    energy = pressure * start_volume * ambient / gas
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / volume**2))


def wing_weight(area, aspect, sweep, taper, thickness, load, gross, paint):
    """The two weakest of its ten inputs, fuel weight and dynamic pressure, stay at mid-range."""
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    fixed = 0.036 * 260**0.0035 * 30.5**0.006
    return fixed * area**0.758 * shape * (load * gross) ** 0.49 + area * paint


def planck(frequency):
    """A black body's radiance, against frequency in units of `kT / h`."""
    return frequency**3 / np.expm1(frequency)


def kepler(mean_anomaly, eccentricity):
    """The root `E` of `E − e sin E = M`, by Newton's method."""
    anomaly = np.full_like(mean_anomaly, np.pi)
    for _ in range(20):
        excess = anomaly - eccentricity * np.sin(anomaly) - mean_anomaly
        anomaly = anomaly - excess / (1 - eccentricity * np.cos(anomaly))
    return anomaly


def call_option(spot, volatility, years):
    """Its Black–Scholes price, for a strike of 1 and no interest."""
    spread = volatility * np.sqrt(years)
    upper = np.log(spot) / spread + spread / 2
    return spot * ndtr(upper) - ndtr(upper - spread)


def cantilever(width, height, side_load, down_load):
    """The larger of a beam's stress and its deflection, each as a share of its limit."""
    stress = 600 * (down_load / (width * height**2) + side_load / (width**2 * height))
    bending = np.hypot(down_load / height**2, side_load / width**2)
    return np.maximum(stress / 40_000, 4e6 / (2.9e7 * width * height) * bending / 2.25)


def oscillator(mass, spring_1, spring_2, limit, force, duration):
    """The margin to its limit of a mass on two springs, after a rectangular pulse."""
    stiffness = spring_1 + spring_2
    return 3 * limit - 2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2)


def robot_arm(*lengths_and_angles):
    """The height of the tip of a planar arm of four segments."""
    lengths, angles = np.split(np.array(lengths_and_angles), 2)
    return (lengths * np.sin(angles.cumsum(axis=0))).sum(axis=0)


OTL_BOX = [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)]
PISTON_BOX = [(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4)]
PISTON_BOX += [(290, 296), (340, 360)]
WING_BOX = [(150, 200), (6, 10), (-10, 10), (0.5, 1), (0.08, 0.18), (2.5, 6)]
WING_BOX += [(1700, 2500), (0.025, 0.08)]

TUNING = (
    Case("Forrester", forrester, [(0, 1)], 256, (4, 4, 4)),
    Case("Rectified wave (kinked)", rectified_wave, [(0, 1)], 256, (10,)),
    Case("Franke", franke, [(0, 1)] * 2, 512, (7, 7)),
    Case("Cone (kinked)", np.hypot, [(-1, 1)] * 2, 512, (5, 5, 5)),
    Case("OTL circuit", otl_circuit, OTL_BOX, 1024, (6, 6)),
    Case("Borehole", borehole, BOREHOLE_BOX, 1024, (8,)),
)
HELD_APART = (
    Case("Damped cosine", damped_cosine, [(0, 1)], 256, (5, 5)),
    Case("Upper envelope (kinked)", upper_envelope, [(-1, 1)], 256, (4, 4, 4)),
    Case("Branin", branin, [(-5, 10), (0, 15)], 512, (16,)),
    Case("Saturated controller (kinked)", saturated_controller, [(-2, 2)] * 2, 512, (7, 7)),
    Case("Piston", piston, PISTON_BOX, 1024, (5, 5, 5)),
    Case("Wing weight", wing_weight, WING_BOX, 1024, (8,)),
)
CANTILEVER_BOX = [(2, 4), (2, 4), (300, 700), (800, 1200)]
OSCILLATOR_BOX = [(0.8, 1.2), (0.7, 1.3), (0.07, 0.13), (0.35, 0.65), (0.4, 1.6), (0.4, 1.6)]
NEW = (
    Case("Planck's law", planck, [(0.1, 12)], 256, (4, 4)),
    Case("Kepler's equation", kepler, [(0, np.pi), (0, 0.9)], 512, (7, 7)),
    Case("Call option", call_option, [(0.7, 1.3), (0.1, 0.5), (0.1, 2)], 1024, (12,)),
    Case("Cantilever (kinked)", cantilever, CANTILEVER_BOX, 1024, (5, 5, 5)),
    Case("Oscillator", oscillator, OSCILLATOR_BOX, 1024, (8,)),
    Case("Robot arm", robot_arm, [(0.5, 1)] * 4 + [(0, np.pi / 4)] * 4, 1024, (6, 6)),
)
