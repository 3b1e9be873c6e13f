"""The rule that turns a gain over data sets into a verdict."""

from dataclasses import dataclass

from nonsmooth.experiment.comparisons import ALPHA, holm
from nonsmooth.experiment.statistics import Difference


@dataclass(frozen=True)
class Finding:
    gain: Difference
    p_value: float
    """With Holm's correction over the `family` of tests against this control that have data."""
    family: int

    @property
    def verdict(self) -> str:
        if not self.gain.n_datasets:
            return "no such fits"
        if not self.gain.wins and not self.gain.losses:
            return "identical"
        if self.p_value >= ALPHA:
            # Even data sets that all agree give p = 2 / 2ⁿ.
            hopeless = self.family * 2.0 ** (1 - self.gain.n_datasets) >= ALPHA
            return "too few data sets" if hopeless else "not shown"
        if self.gain.mean * self.gain.rank_sum <= 0:
            return "mixed"
        return "supported" if self.gain.mean > 0 else "contradicted"


def corrected(gains: list[Difference]) -> list[Finding]:
    p_values = holm([gain.p_value for gain in gains if gain.n_datasets])
    remaining = iter(p_values)
    return [
        Finding(gain, next(remaining) if gain.n_datasets else 1.0, len(p_values)) for gain in gains
    ]
