"""What an entry of the config's `models` means.

It is one of the library's kinds with its settings, or a *rival*: an estimator named by its import
path. Either may have values to tune, and runs with one or several seeds.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, Self

from msgspec import structs

from nonsmooth.errors import InputError
from nonsmooth.experiment.records import Record
from nonsmooth.models.settings import Settings, checked_settings, settings_schema

TOLERANCE = 1e-5
"""The gap between its bounds on the loss at which the paper's bisection stops.

It is in the units of the targets, which are 1 apart for two classes.
"""
BASELINE_SEEDS = 21
"""The runs of the baseline on a fixed split. The number is odd, so that one run is the median."""
MAX_DRAWS = 100_000
"""The most draws (training sets) of a model in one scenario, over all points of its sweep."""
MAX_CHOICES = 10_000
"""The most combinations of values that a model may tune. Each costs a cross-validation."""


def seed_of_run(seed: int, run: int) -> int:
    """The seed of a model's `run`-th fit, under the config's `seed`.

    Each `seed` has a stretch of numbers to itself, so that two seeds give independent results.
    """
    return (seed * MAX_DRAWS + run) % 2**32  # scikit-learn takes no larger ones.


class Rival(Record, frozen=True):
    """An estimator named by its import path."""

    path: str
    params: str = "{}"
    """Its arguments as YAML, since JSON would turn keys such as class labels into text."""
    standardize: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        import yaml

        return dict(yaml.safe_load(self.params))

    def with_params(self, params: Mapping[str, Any]) -> "Rival":
        import yaml

        text = yaml.safe_dump({**self.arguments, **params}, default_flow_style=True)
        return Rival(self.path, text.strip(), self.standardize)


class ModelSpec(Record, frozen=True):
    """All that decides a model's fits, and so not its title."""

    kind: str
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    """Values for the fields of `Settings`."""
    seeds: int | None = None
    """How many seeds to fit it with, where the scenario has a single training set."""
    rival: Rival | None = None
    weighted: bool = False
    """Whether it is fitted with the data set's row weights."""
    tune: str = ""
    """The values to try for each setting, as YAML like `Rival.params`."""

    @classmethod
    def from_config(cls, entry: Mapping[str, Any]) -> Self:
        options = {key: value for key, value in entry.items() if key != "title"}
        own: dict[str, Any] = {
            key: options.pop(key) for key in ("kind", "seeds", "weighted") if key in options
        }
        if tune := options.pop("tune", None):
            import yaml

            own["tune"] = yaml.safe_dump(tune, default_flow_style=True).strip()
        if own["kind"] != "estimator":
            return cls.of(own | {"options": options})
        rival = Rival(options["import"], standardize=options.get("standardize", False))
        return cls(**own, rival=rival.with_params(options.get("params", {})))

    @property
    def grid(self) -> dict[str, list[Any]]:
        """The values to try for each tuned setting, by sorted name."""
        if not self.tune:
            return {}
        import yaml

        return dict(yaml.safe_load(self.tune))

    @property
    def choices(self) -> list[dict[str, Any]]:
        """Every combination of `grid`, in the order of scikit-learn's `ParameterGrid`."""
        grid = self.grid
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    def with_settings(self, values: Mapping[str, Any]) -> Self:
        """A copy with these settings, or these arguments of an imported estimator."""
        if self.rival and values:
            return structs.replace(self, rival=self.rival.with_params(values))
        return structs.replace(self, options={**self.options, **values})

    @property
    def tolerance(self) -> float:
        """Its own `tolerance`, or else the paper's, scaled to the distance between its targets."""
        scale = Settings(targets=self.options.get("targets")).target_scale
        return float(self.options.get("tolerance", TOLERANCE * scale))

    def settings(self, seed: int = 0, *, classifier: bool = True) -> Settings:
        """The library's `Settings` for one fit.

        Only a classifier gets the paper's tolerance by default, since a regression's targets come
        in any unit.
        """
        settings = Settings(self.kind, **self.options, seed=seed)
        if (
            classifier
            and settings.tol is None
            and settings.solver(classifier=True).heeds("tolerance")
        ):
            return replace(settings, tolerance=self.tolerance)
        return settings

    def check(self, *, classifier: bool, spell: Callable[[str], str]) -> None:
        """Refuse settings that have no effect or do not go together, in any tuned combination.

        `spell` turns a setting's name into its full key in the config, for the message.
        """
        grid = self.grid
        if (count := prod(map(len, grid.values()))) > MAX_CHOICES:
            raise InputError(
                f"{spell('tune')} has {count:,} combinations, past the limit of {MAX_CHOICES:,}. "
                "List fewer values."
            )
        if "quantile" in grid:
            raise InputError(f"{spell('tune.quantile')} would change the goal. Sweep it instead.")
        if self.rival:
            return
        for name in grid.keys() - (settings_schema().keys() - {"kind"}):
            raise InputError(f"{spell(f'tune.{name}')} is no setting that a model can tune.")
        for choice in self.choices:
            settings = checked_settings(
                {"kind": self.kind, **self.options, **choice},
                classifier=classifier,
                spell=lambda name: spell(f"tune.{name}" if name in grid else name),
            )
            if self.weighted and not settings.solver(classifier=False).heeds("weights"):
                cause = settings.unsupported(classifier=False)
                raise InputError(f"{spell('weighted')} {cause}. Remove one of them.")

    @property
    def seeded(self) -> bool:
        """Whether its fits, or the folds that tune it, depend on the seed."""
        return bool(self.rival or self.tune) or self.settings().solver(classifier=True).seeded

    @property
    def quantile(self) -> float | None:
        """The quantile that it fits, if that is not the median."""
        settings = self.options
        if self.rival:
            # As QuantileRegressor and scikit-learn's two gradient boosters name it.
            settings = self.rival.arguments
            if settings.get("loss") == "quantile" and "quantile" not in settings:
                settings = {"quantile": settings.get("alpha", 0.9)}  # 0.9 is their default.
        quantile = settings.get("quantile")
        return quantile if isinstance(quantile, float) and quantile != Settings.quantile else None

    def seeds_for(self, seed: int, draw: int, n_draws: int) -> list[int]:
        """The seeds to fit with on the training set numbered `draw`, of `n_draws`.

        A single training set gets several seeds. Where there are several, each gets one.
        """
        if not self.seeded:
            return [0]
        count = self.seeds or (BASELINE_SEEDS if self.kind == "mse" else 1)
        runs = range(count) if n_draws == 1 else [draw]
        return [seed_of_run(seed, run) for run in runs]
