"""The kinds of model, their solvers, and what each solver supports."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.losses import MANHATTAN, SQUARED, UNIFORM, Loss
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution


@dataclass(frozen=True)
class Solver:
    title: str
    """Ends the sentence "This setting has no effect on …"."""
    module: str
    """Has `solve(problem, **settings)`. It is imported on use: imports dominate a short job."""
    arguments: tuple[str, ...] = ()
    """The settings that `solve` takes, and `classifier` if it must know the task."""
    reads: tuple[str, ...] = ("rcond",)
    """The settings that it finds in the `Problem`; also its loss's `weights`, and `sparse` X."""
    tie_breaks: tuple[str, ...] = ()
    any_activation: bool = False
    """Otherwise only the identity."""
    joint: bool = False
    """It fits one network with all outputs, so `Problem.y` is rows × outputs."""
    batched: bool = False
    """Its module has `solve_many(problems, **settings)`, which is quicker for many outputs."""
    shares_basis: bool = False
    """Its `solve` takes `shared`, a dictionary in which outputs leave their work for each other."""
    local: bool = False
    """It finds a local minimum, which the optimality check then confirms."""
    own_class_targets: bool = False
    """Its module has `class_targets(activation, hidden_units)` and `output_activation`."""
    fixed_class_targets: bool = False
    """Its method is stated for the targets 1 and 2."""

    @property
    def seeded(self) -> bool:
        return "seed" in self.arguments

    def heeds(self, setting: str) -> bool:
        if setting == "multiclass":
            return not self.joint
        if setting == "targets":
            return not self.fixed_class_targets
        if setting in ("activation", "slope"):
            return self.any_activation
        return setting in self.arguments or setting in self.reads

    def class_targets(
        self, activation: Activation, hidden_units: int | tuple[int, ...]
    ) -> tuple[float, float]:
        if not self.own_class_targets:
            return activation.class_targets
        low, high = self._imported().class_targets(activation, hidden_units)
        return low, high

    def class_output(
        self, activation: Activation, hidden_units: int | tuple[int, ...]
    ) -> Activation:
        """The activation of a classifier's last layer."""
        if not self.own_class_targets:
            return IDENTITY if hidden_units else activation
        output: Activation = self._imported().output_activation(activation, hidden_units, True)
        return output

    def _imported(self) -> ModuleType:
        return import_module(f"nonsmooth.{self.module}")

    def __call__(self, problem: Problem, **settings: Any) -> Solution:
        if "tolerance" in settings:
            settings["atol"] = settings.pop("tolerance")
        solution: Solution = self._imported().solve(problem, **settings)
        return solution

    def many(self, problems: Iterable[Problem], **settings: Any) -> tuple[Solution, ...]:
        return tuple(self._imported().solve_many(problems, **settings))


@dataclass(frozen=True)
class Kind:
    loss: Loss
    solvers: tuple[Solver, ...]
    """The first that supports the network and the tie-break fits it."""
    class_activation: str = "identity"
    """A classifier's default without a hidden layer."""
    hidden_units: int = 0
    """The default."""
    checkable: bool = False
    """It minimises the loss alone, so the optimality conditions apply."""
    constant_loss: float | None = None
    """The loss that a constant attains on any two classes whose targets are 1 apart."""


_LIMITS = ("tol", "max_iter", "time_limit")
_EXACT = (*_LIMITS, "tie_break", "tolerance")
_LINEAR = ("rcond", "fit_intercept", "weights", "bounds", "constraints", "sparse")

_BISECTION = Solver(
    "an exact max-norm fit",
    "solvers.exact.fit",
    _EXACT,
    reads=_LINEAR,
    tie_breaks=("min_norm", "basic"),
    any_activation=True,
    shares_basis=True,
)
_LITERAL = Solver(
    "the paper's literal procedure",
    "solvers.exact.fit",
    _EXACT,
    reads=(),
    tie_breaks=("solver",),
    any_activation=True,
)
_RANDOM_OPTIMUM = Solver(
    "a randomly drawn exact fit",
    "solvers.uniform.random_optimum",
    ("tie_break", "seed", "tol", "tolerance"),
    reads=(),
    tie_breaks=("by_column", "by_row"),
    any_activation=True,
)
_SIMPLEX = Solver(
    "an exact Manhattan fit",
    "solvers.exact.fit",
    _EXACT,
    reads=(*_LINEAR, "quantile", "alpha"),
    tie_breaks=("min_norm", "basic"),
    shares_basis=True,
)
_MULTISTART = Solver(
    "a fit from random starts",
    "solvers.nonconvex.multistart",
    (*_LIMITS, "hidden_units", "weight_decay", "n_starts", "seed", "progress"),
    reads=("rcond", "fit_intercept", "weights", "quantile"),
    local=True,
    any_activation=True,
)
_REGULARIZED = Solver(
    "the regularised model",
    "solvers.regularized.fit",
    ("tail_share", "penalty"),
    reads=("rcond", "sparse"),
    batched=True,
    fixed_class_targets=True,
)
_LEAST_SQUARES = Solver("least squares", "solvers.least_squares")
_TOOLBOX = Solver(
    "the toolbox baseline",
    "solvers.toolbox",
    ("hidden_units", "max_iter", "seed", "classifier"),
    reads=(),
    any_activation=True,
    joint=True,
    own_class_targets=True,
)

KINDS = {
    "uniform": Kind(
        UNIFORM,
        (_BISECTION, _LITERAL, _RANDOM_OPTIMUM, _MULTISTART),
        class_activation="leaky_relu",
        checkable=True,
        constant_loss=0.5,
    ),
    "manhattan": Kind(MANHATTAN, (_SIMPLEX, _MULTISTART), checkable=True),
    "regularized_uniform": Kind(UNIFORM, (_REGULARIZED,)),
    "least_squares": Kind(SQUARED, (_LEAST_SQUARES,)),
    "mse": Kind(SQUARED, (_TOOLBOX,), class_activation="tanh", hidden_units=10),
}
TIE_BREAKS = tuple(
    dict.fromkeys(
        name for kind in KINDS.values() for solver in kind.solvers for name in solver.tie_breaks
    )
)
