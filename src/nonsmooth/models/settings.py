"""The one definition of each model setting: its type, range, default and help.

The estimators' checks, the config's schema and the command line's options follow from
`Settings`. A solver *heeds* a setting if it takes it into account; `solvers/table.py` lists those
of each. A setting that the chosen solver would ignore is refused.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS, Activation, get_activation, leaky_relu
from nonsmooth.core.definitions import definitions, number, one_of, setting, whole
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.precision import Precision
from nonsmooth.core.problem import Problem
from nonsmooth.core.written_limits import Side, as_objects, read_bounds, read_constraints
from nonsmooth.errors import InputError
from nonsmooth.solvers.table import KINDS, TIE_BREAKS, Solver

COARSEST_CLASS_TOLERANCE = 0.1
"""A classifier's largest `tolerance`, as a share of the gap between its two targets. A fit with
more slack tells little."""
NARROWEST_GAP = 1e-6
"""The least gap between class targets, as a share of their size. Less leaves too few digits."""
RUN_SETTINGS = ("seed", "progress")
"""Settings of a run, not of a model. Every solver accepts them."""
MANHATTAN_SETTINGS = ("quantile", "alpha")
REGRESSION_SETTINGS = ("fit_intercept", "quantile", "alpha", "bounds", "constraints")
"""Settings that only regressors take. Their defaults hold for any model, and are never refused."""
CLASSIFIER_SETTINGS = ("multiclass", "targets")

MOST_UNITS, MOST_LAYERS = 1000, 20
"""The most units in a layer, and layers in a network: more than dense Newton steps can train."""

_POSITIVE = number(gt=0, le=1e300)
_TARGET: Any = number(ge=-1e6, le=1e6)
_LAYERS: Any = Annotated[
    tuple[Annotated[int, msgspec.Meta(ge=1, le=MOST_UNITS)], ...],
    msgspec.Meta(max_length=MOST_LAYERS),
]


@dataclass(frozen=True)
class Settings:
    """What to fit. None leaves a choice to the kind of model or to its solver."""

    kind: str = setting(
        one_of(KINDS),
        "The model: uniform minimises the largest error and manhattan the sum of errors; "
        "regularized_uniform copes with classes that overlap.",
        "uniform",
    )
    activation: str | Activation | None = setting(
        one_of(ACTIVATIONS),
        "Of the hidden units, or of the output if there are none. By default tanh with a hidden "
        "layer and for mse, leaky_relu for the uniform classifier, and otherwise identity.",
    )
    hidden_units: int | tuple[int, ...] | None = setting(
        whole(ge=0, le=MOST_UNITS) | _LAYERS,
        "Units in a hidden layer, or a sequence with those of each. By default there is none, but "
        "mse has 10.",
    )
    weight_decay: float | None = setting(
        number(ge=0, le=1e6),
        "With hidden layers: the factor on half the sum of the squared standardised weights, "
        "which is added to the standardised error. By default it is chosen during training.",
    )
    fit_intercept: bool = setting(
        bool, "Whether a regressor's output has a free constant term.", True
    )
    quantile: float = setting(
        number(gt=0, lt=1), "The quantile of the targets that a Manhattan regressor fits.", 0.5
    )
    alpha: float = setting(
        number(ge=0, le=1e300),
        "The factor on the sum of a Manhattan regressor's absolute weights, which is added to the "
        "mean pinball loss.",
        0.0,
    )
    bounds: Any = setting(
        Annotated[list[Side], msgspec.Meta(min_length=2, max_length=2)],
        "The lower and the upper limit on a regressor's weights: each a number, one for each "
        "column, or none.",
    )
    constraints: Any = setting(
        list[dict[str, Any]],
        "Linear constraints lb <= A w <= ub on a regressor's weights: SciPy's LinearConstraint or "
        "a mapping with these keys, or a list of them. One more column of A is the intercept's.",
    )
    tie_break: str = setting(
        one_of(TIE_BREAKS),
        "Which of several optima an exact fit returns: min_norm has the smallest weights, basic "
        "few nonzero ones (with sparse inputs, limits or alpha: any), "
        "and solver is where the paper's literal procedure ends; by_column and "
        "by_row draw an exact fit of wide data at random.",
        "min_norm",
    )
    multiclass: str = setting(
        one_of(["one_vs_one", "one_vs_rest"]),
        "With three or more classes: an output for each pair of classes, which then vote, or "
        "the paper's one for each class.",
        "one_vs_one",
    )
    tail_share: float | None = setting(
        number(ge=0, le=1),
        "The share of each class whose deviations, the largest, are averaged: 0 is the max-norm "
        "and 1 the mean. By default it follows how far the classes overlap.",
    )
    penalty: float | None = setting(
        _POSITIVE,
        "The factor on the regularised model's squared weights. By default 1 over the number of "
        "rows.",
    )
    n_starts: int | None = setting(whole(ge=1, le=10_000), "Random starts of a nonconvex fit.")
    seed: int = setting(whole(ge=0), "Fixes the random starts and draws.", 0)
    tol: float | None = setting(
        _POSITIVE, "The accuracy to stop at, relative to the spread of the targets."
    )
    tolerance: float | None = setting(
        _POSITIVE, "In place of tol: an exact fit stops once its bounds are this close."
    )
    rcond: float | None = setting(
        number(ge=0, lt=1),
        "Directions of the centred, scaled columns that are weaker than this are dropped. By "
        "default, those that hold only rounding noise.",
    )
    max_iter: int | None = setting(
        whole(ge=1), "Stop each output, or each random start, after this many iterations."
    )
    time_limit: float | None = setting(
        number(ge=0), "Stop after this many seconds for all outputs, with the best weights so far."
    )
    progress: bool = setting(bool, "Show a progress bar over the outputs or the starts.", False)
    targets: Sequence[float] | None = setting(
        Annotated[list[_TARGET], msgspec.Meta(min_length=2, max_length=2)],
        "The low and the high value that a classifier fits to two classes. By default 1 and 2; "
        "0.25 and 0.75 for a sigmoid output, -0.5 and 0.5 for tanh, and -1 and 1 for mse.",
    )
    slope: float | None = setting(
        number(ge=1e-6, lt=1), "The slope of leaky_relu left of zero. By default 0.01."
    )

    @property
    def chosen_hidden_units(self) -> int | tuple[int, ...]:
        """`hidden_units`, or else the default of this kind of model."""
        return KINDS[self.kind].hidden_units if self.hidden_units is None else self.hidden_units

    def chosen_activation(self, *, classifier: bool) -> Activation:
        """`activation` with its `slope`, or else the default for this model and task."""
        usual = KINDS[self.kind].class_activation if classifier else "identity"
        chosen = get_activation(self.activation or ("tanh" if self.chosen_hidden_units else usual))
        return leaky_relu(self.slope) if self.slope and chosen.slope else chosen

    @property
    def class_targets(self) -> tuple[float, float]:
        """What a classifier fits to the first and the second of two classes."""
        if self.targets is not None:
            return float(self.targets[0]), float(self.targets[1])
        activation = self.chosen_activation(classifier=True)
        return self.solver(classifier=True).class_targets(activation, self.chosen_hidden_units)

    @property
    def target_scale(self) -> float:
        """The unit of absolute tolerances on classes: the gap between `targets`, or else 1."""
        return 1.0 if self.targets is None else self.targets[1] - self.targets[0]

    def solver(self, *, classifier: bool) -> Solver:
        """The solver for this model, or the nearest if none supports it."""
        linear = self.chosen_activation(classifier=classifier).is_identity
        return _best_solver(self.kind, bool(self.chosen_hidden_units), linear, self.tie_break)

    def problem(
        self,
        X: Floats,
        y: Floats,
        precision: Precision,
        *,
        classifier: bool,
        weights: Floats | None = None,
    ) -> Problem:
        """The problem of one output, for the solver and for the optimality check alike."""
        if classifier:
            # Allow for the rounding of a text file. Its noise can separate the training rows'
            # classes, but never those of new rows.
            precision = replace(precision, printed=True)
        loss, width = KINDS[self.kind].loss, X.shape[1]
        if self.quantile != Settings.quantile:
            loss = ManhattanLoss(weights, self.quantile)
        elif weights is not None:
            loss = replace(loss, weights=weights)
        return Problem(
            X,
            y,
            loss,
            self.chosen_activation(classifier=classifier),
            self.rcond,
            precision,
            self.fit_intercept,
            alpha=self.alpha,
            bounds=read_bounds(self.bounds, width),
            constraints=read_constraints(self.constraints, width, self.fit_intercept),
        )

    def unsupported(self, *, classifier: bool) -> str:
        """The words "cannot be combined with …", naming the setting that chose this solver."""
        solver = self.solver(classifier=classifier)
        cause = solver.title
        if self.chosen_hidden_units:
            cause = "a hidden layer (hidden_units)"
        elif solver.heeds("n_starts"):
            cause = "an activation under the Manhattan loss"
        elif solver.tie_breaks and self.tie_break != Settings.tie_break:
            cause = f"tie_break {self.tie_break!r}"
        return f"cannot be combined with {cause}"

    def arguments(self, solver: Solver, *, classifier: bool) -> dict[str, Any]:
        """The keyword arguments of `solver`."""
        values = vars(self) | {"hidden_units": self.chosen_hidden_units, "classifier": classifier}
        return {name: values[name] for name in solver.arguments if values[name] is not None}


DEFINITIONS = definitions(Settings)


@lru_cache
def _best_solver(kind: str, hidden: bool, linear: bool, tie_break: str) -> Solver:
    """Pick the first solver that supports all three needs, or else the most important of them.

    Tuples compare in order, so hidden layers count before the activation, and that before the
    tie-break.
    """
    return max(
        KINDS[kind].solvers,
        key=lambda solver: (
            not hidden or solver.heeds("hidden_units"),
            linear or solver.any_activation,
            tie_break in solver.tie_breaks,
        ),
    )


def settings_schema() -> dict[str, dict[str, Any]]:
    """The JSON schema of each setting that a model in the config may have."""
    return {name: each.schema for name, each in DEFINITIONS.items() if name not in RUN_SETTINGS}


def checked_value(name: str, value: Any, spelled: str) -> Any:
    """Check one setting's type and range, and return its value. Errors call it `spelled`.

    Bounds and constraints may be large arrays, and are returned as given. Their length is checked
    at the fit, when the number of columns is known.
    """
    if name == "bounds" and isinstance(value, list):
        read_bounds(value, None, spelled)
    if name == "constraints":
        as_objects(value, spelled)
    if name in ("bounds", "constraints") or (
        name == "activation" and isinstance(value, Activation)
    ):
        return value
    return DEFINITIONS[name].checked(value, spelled)


def checked_settings(
    given: Mapping[str, Any],
    *,
    classifier: bool,
    spell: Callable[[str], str] = str,
) -> Settings:
    """Build `Settings` from those that a user gave, and refuse any that would have no effect.

    `spell` names a setting as that user's interface does.
    """
    values = {name: checked_value(name, value, spell(name)) for name, value in given.items()}
    settings = Settings(**values)
    solver = settings.solver(classifier=classifier)
    activation = settings.chosen_activation(classifier=classifier)

    def refuse(name: str, reason: str) -> None:
        raise InputError(f"{spell(name)} {reason}")

    if not classifier and settings.kind == "regularized_uniform":
        refuse("kind", f"is {settings.kind}, which needs classes. Use uniform.")
    for name in values:
        if not classifier and name in CLASSIFIER_SETTINGS:
            refuse(name, "has no effect on a regression. Remove it.")
        if name == "slope" and activation.slope is None:
            refuse(name, f"needs the activation leaky_relu, not {activation.name}. Remove it.")
        if name in REGRESSION_SETTINGS:
            default = DEFINITIONS[name].default
            if values[name] is None or (default is not None and values[name] == default):
                continue
            if classifier:
                refuse(name, "is a setting of regressors. Remove it, or set `task: regression`.")
            if name in MANHATTAN_SETTINGS and settings.kind != "manhattan":
                refuse(name, f"needs the Manhattan loss. Set {spell('kind')} to manhattan.")
            if not solver.heeds(name):
                refuse(name, f"{settings.unsupported(classifier=False)}. Remove one of them.")
        # Every solver can do without an activation and without a hidden layer.
        plain = (name == "activation" and activation.is_identity) or (
            name == "hidden_units" and not settings.hidden_units
        )
        if not (solver.heeds(name) or plain or name in ("kind", *RUN_SETTINGS)):
            refuse(name, f"has no effect on {solver.title}. Remove it.")
    if solver.tie_breaks and settings.tie_break not in solver.tie_breaks:
        choices = " or ".join(solver.tie_breaks)
        refuse("tie_break", f"is {settings.tie_break!r}, but {solver.title} takes {choices}.")
    if settings.tolerance is not None and settings.tol is not None:
        refuse("tolerance", f"replaces {spell('tol')}. Remove one of them.")
    if settings.targets is not None and (fault := _fault_of_targets(settings)):
        refuse("targets", f"is {list(settings.targets)}, but {fault}.")
    coarsest = COARSEST_CLASS_TOLERANCE * settings.target_scale
    if classifier and (settings.tolerance or 0) > coarsest:
        refuse("tolerance", f"is too coarse for classes. Give at most {coarsest:g}.")
    if settings.weight_decay is not None and not settings.chosen_hidden_units:
        refuse("weight_decay", f"needs a hidden layer. Set {spell('hidden_units')}, or remove it.")
    return settings


def _fault_of_targets(settings: Settings) -> str:
    """Why a classifier cannot fit its `targets`; empty if it can."""
    low, high = settings.class_targets
    if high - low <= NARROWEST_GAP * max(abs(low), abs(high), NARROWEST_GAP):
        return "the second must be clearly above the first. Give the low one first"
    solver, activation = (
        settings.solver(classifier=True),
        settings.chosen_activation(classifier=True),
    )
    output = solver.class_output(activation, settings.chosen_hidden_units)
    bottom, top = output.range
    # ReLU attains the end of its range. Sigmoid only nears it, so that no weights are optimal;
    # the toolbox baseline aims there all the same, and stops early.
    ends_allowed = solver.own_class_targets or not output.strictly_monotone
    if bottom < low < high < top or (ends_allowed and bottom <= low < high <= top):
        return ""
    return f"a {output.name} output cannot reach both. Choose them between {bottom:g} and {top:g}"
