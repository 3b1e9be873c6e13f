"""What an entry of the config's `models` means."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from nonsmooth.experiment.records import Record
from nonsmooth.models.settings import Settings

TOLERANCE = 1e-5
BASELINE_SEEDS = 21


class Rival(Record, frozen=True):
    """An estimator named by its import path."""

    path: str
    params: str = "{}"
    """As YAML, since JSON would turn keys such as class labels into text."""
    standardize: bool = False


class ModelSpec(Record, frozen=True):
    """All that decides a model's fits, and so not its title."""

    kind: str
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    """Values for the fields of `Settings`."""
    seeds: int | None = None
    rival: Rival | None = None

    @classmethod
    def from_config(cls, entry: Mapping[str, Any]) -> Self:
        options = {key: value for key, value in entry.items() if key != "title"}
        own = {key: options.pop(key) for key in ("kind", "seeds") if key in options}
        if own["kind"] != "estimator":
            return cls.of(own | {"options": options})
        import yaml

        params = yaml.safe_dump(options.get("params", {}), default_flow_style=True).strip()
        return cls(**own, rival=Rival(options["import"], params, options.get("standardize", False)))

    @property
    def tolerance(self) -> float:
        return float(self.options.get("tolerance", TOLERANCE))

    def settings(self, seed: int = 0) -> Settings:
        settings = Settings(self.kind, **self.options, seed=seed)
        if settings.tol is None and settings.solver(classifier=True).heeds("tolerance"):
            return replace(settings, tolerance=self.tolerance)
        return settings

    @property
    def seeded(self) -> bool:
        return bool(self.rival) or self.settings().solver(classifier=True).seeded

    def seeds_for(self, seed: int, draw: int, n_draws: int) -> range:
        """Several seeds on a fixed split; one seed a draw where the draws already vary."""
        count = self.seeds or (BASELINE_SEEDS if self.kind == "mse" else 1)
        first = seed + draw if self.seeded else 0
        return range(first, first + (count if n_draws == 1 else 1))
