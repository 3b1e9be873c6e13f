"""What an entry of the config's `models` means."""

from typing import Any

from nonsmooth.models.settings import Settings

PAPER_TOLERANCE = 1e-5
BASELINE_SEEDS = 21

Spec = dict[str, Any]


def tolerance_of(spec: Spec) -> float:
    return float(spec.get("tolerance", PAPER_TOLERANCE))


def settings_of(spec: Spec, seed: int) -> Settings:
    names = ("kind", "activation", "hidden_units", "tie_break", "n_starts", "rcond", "max_iter")
    given = {name: spec[name] for name in names if name in spec}
    return Settings(**given, seed=seed, atol=tolerance_of(spec))


def solver_of(spec: Spec) -> str:
    settings = settings_of(spec, seed=0)
    return settings.solver(settings.chosen_activation(classifier=True))


def is_seeded(spec: Spec) -> bool:
    return solver_of(spec) in ("hidden", "early_stopping", "estimator")


def seeds_for(spec: Spec, seed: int, draw: int, n_draws: int) -> range:
    """Several seeds on a fixed split; one seed a draw where the draws already vary."""
    count = spec.get("seeds", BASELINE_SEEDS if spec["kind"] == "mse" else 1) if n_draws == 1 else 1
    first = seed + draw if is_seeded(spec) else 0
    return range(first, first + count)


def paper_role(spec: Spec) -> str | None:
    """Which of the paper's two methods a model stands for: "mse", "uniform" or neither."""
    activation = {"mse": "sigmoid", "uniform": "leaky_relu"}.get(spec["kind"])
    same = activation and spec.get("activation", activation) == activation
    altered = any(spec.get(key) for key in ("hidden_units", "rcond", "max_iter"))
    return spec["kind"] if same and not altered and tolerance_of(spec) <= PAPER_TOLERANCE else None
