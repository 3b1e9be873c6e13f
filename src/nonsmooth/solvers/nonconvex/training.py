"""The training of one start, and how much work a fit gets.

A start first *warms up* on nearly the squared error, whose Gauss–Newton steps are cheap and long.
Meanwhile it tries *redraws*, in which a new random unit replaces a weak one. It is then *sharpened*
through `STAGES`: each narrows the smoothing of the loss and of any kinks, and takes Newton steps
from where the last one ended. This is continuation, like following an interior-point path.

`Effort` sets the number of starts and steps from the problem's size alone, never from a clock, so
that a seed gives one result on any machine. Work is counted in multiplications; a core does some
10¹⁰ of them a second. The counts were tuned on half of the deep benchmarks' functions.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.solution import Status
from nonsmooth.errors import InputError
from nonsmooth.solvers.nonconvex.newton import LARGEST_SYSTEM, Newton, cheapest_form
from nonsmooth.solvers.nonconvex.scaling import ScaledProblem, Shapes, count_weights
from nonsmooth.solvers.nonconvex.smoothing import Rounded, SmoothLoss, SmoothManhattan
from nonsmooth.solvers.nonconvex.starts import LEAST_SPREAD, with_weakest_unit_redrawn

MOST_STARTS = 32
"""The most starts of a network with hidden layers, unless the user asks for more."""
MOST_STARTS_WITHOUT_HIDDEN_LAYER = 9
"""The most starts of a single unit, which has few minima."""
SEARCH_WORK = 2e10
"""The multiplications that all starts together may take, up to their comparison."""
UNPENALISED_SEARCH_WORK = 1.2e11
"""That budget without weight decay, where minima lie far out and differ more between starts."""
OTHER_STEPS = 350
"""The usual Newton steps of one start, beside those of its redraws."""
LAYER_OVERHEAD = 1e6
"""NumPy's cost of calls in one step, for each layer, as multiplications."""
WORK_PER_UNIT_AND_ROW = 300
"""The multiplications for activations and trial points in one step, for each unit and row."""
FULL_EFFORT_WORK = 1e9
"""If a step takes more multiplications than this, each stage gets fewer steps in proportion."""
LEAST_SHARE = 0.15
"""The least share of its steps that a stage gets, however much they cost."""
LARGEST_FOR_REDRAWS = 400
"""The most weights of a network that gets redraws. Among more, one wasted unit does not matter."""
EXTENSIONS = 4
"""How often a start that is trained to the end may repeat a stage that ran out of steps."""
SAMPLE_ROWS = 4000
SAMPLE_ROWS_PER_WEIGHT = 20
"""A sample of the rows has the larger of these two sizes. Starts are trained on a sample if the
data have over twice as many rows."""

STALL_STEPS = 10
"""Progress is judged over this many steps, since single ones vary."""
FIRST_DAMPING = 0.01
"""The first damping, times the number of rows, since the warm-up's curvature sums over them."""
WIDEST_CORNER = 0.05
"""The widest rounding of a hidden unit's kink, in standard deviations of its `z`. Training would
use a wider corner as a curve, which the true activation lacks."""
ADAPTING_STAGES = 2
"""An automatic weight decay is fixed after this many stages, so the rest share one objective."""
ADAPT_EVERY = 5
"""Steps of the warm-up between updates of an automatic weight decay."""
POLISHING_STEPS, POLISHING_DAMPING = 4, 1e-12
"""The nearly undamped steps that take a loss within the tolerance of zero down to rounding."""


@dataclass(frozen=True)
class Effort:
    """The work that one fit may do."""

    starts: int
    finalists: int
    """The most starts that are trained to the end."""
    sample_size: int
    """The number of rows that each start sees."""
    share: float
    """The share of each stage's steps that may be taken."""
    redraws: int
    """How often each start tries a new unit in place of a weak one."""
    redraw_steps: int
    """The steps in which a redrawn network must overtake the one that it would replace."""
    extensions: int
    """How often a finalist may repeat a stage that ran out of steps."""

    @classmethod
    def of(cls, shapes: Shapes, n_rows: int, *, kinked: bool, decay: bool) -> Self:
        """Plan the work: as many starts as the budget pays for, at this problem's cost of a step.

        `kinked` says that the hidden units have kinks, as ReLU does, and `decay` that there is a
        penalty.
        """
        size, units = count_weights(shapes), sum(count for count, _ in shapes)
        wanted = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_WEIGHT * size)
        rows = wanted if n_rows > 2 * wanted else n_rows
        work = cheapest_form(rows, size, decay=decay).work
        work += WORK_PER_UNIT_AND_ROW * units * rows + LAYER_OVERHEAD * len(shapes)
        # Kinked units converge in few steps, and in many more poor minima.
        redraws, steps = (4 * units, 10) if kinked else (max(3, units // 2), 35)
        budget = SEARCH_WORK if decay else UNPENALISED_SEARCH_WORK
        redraws = min(redraws, max(3, int(SEARCH_WORK / (steps * work))))
        if size > LARGEST_FOR_REDRAWS:
            redraws = 0
        most = MOST_STARTS if len(shapes) > 1 else MOST_STARTS_WITHOUT_HIDDEN_LAYER
        least = 2 if work < FULL_EFFORT_WORK / 10 else 1
        starts = int(np.clip(budget / ((redraws * steps + OTHER_STEPS) * work), least, most))
        share = float(np.clip(FULL_EFFORT_WORK / work, LEAST_SHARE, 1.0))
        return cls(
            starts,
            min(2 if decay else 5, max(starts // 4, 1)),
            rows,
            share,
            redraws,
            steps,
            EXTENSIONS if redraws else 0,
        )


def refuse_if_too_large(shapes: Shapes, n_rows: int) -> None:
    """Refuse a network whose Newton matrix would not fit in memory.

    Many inputs cost little if rows are few, but the weights of later layers always count.
    """
    if (later := count_weights(shapes[1:])) > LARGEST_SYSTEM:
        raise InputError(
            f"This network has {later:,} weights after its first layer, and the limit is "
            f"{LARGEST_SYSTEM:,}. Use fewer hidden_units."
        )
    if min(size := count_weights(shapes), n_rows) > LARGEST_SYSTEM:
        raise InputError(
            f"This fit has {size:,} independent weights and {n_rows:,} rows, and one of "
            f"the two must be at most {LARGEST_SYSTEM:,}. Use fewer hidden_units or features."
        )


class Stage(NamedTuple):
    """A run of Newton steps at one width of smoothing."""

    width: float
    """The width of the smoothing, relative to the error when the stage begins."""
    steps: int
    accuracy: float
    """The stage ends when a step is predicted to gain less than this share of the width."""
    stall: float
    """It also ends when `STALL_STEPS` steps gain less than this share of the loss."""
    corner: float = 1.0
    """The rounding of hidden units' kinks, as a multiple of the width. A wide one lets a kink move
    past rows."""


WARM_UP = Stage(2.0, 35, 1e-12, 1e-2)
"""The first stage. Its width is absolute, and so wide on standardised targets that the smoothed
loss is nearly the squared error."""
LONG_WARM_UP = WARM_UP._replace(steps=400)
"""The warm-up of a network that is too large for redraws."""
STAGES = (
    Stage(0.2, 50, 1e-3, 1e-7, corner=100),
    Stage(0.02, 200, 1e-5, 1e-7, corner=100),
    Stage(2e-3, 400, 1e-5, 1e-7, corner=20),
    Stage(1e-4, 300, 1e-6, 1e-7, corner=5),
    Stage(2e-6, 200, 1e-8, 1e-8),
    Stage(1e-8, 100, 1e-8, 1e-10),
)


@dataclass(frozen=True)
class StoppingRules:
    """When a training ends before its last stage. The deadline is by `time.monotonic`."""

    zero: float
    """A scaled residual that counts as none."""
    max_iter: float = np.inf
    deadline: float = np.inf


class Training:
    """One start on its way through the stages. It can pause after any, to be compared."""

    def __init__(
        self,
        problem: ScaledProblem,
        start: Floats,
        stopping: StoppingRules,
        effort: Effort,
        rng: np.random.Generator,
        on_step: Callable[[], None],
    ) -> None:
        self._problem, self._stopping, self._effort = problem, stopping, effort
        self._rng, self._on_step = rng, on_step
        self.penalty = problem.penalty
        self._rows = len(problem.residuals.targets)
        self._newton = self._begin(start)
        self._next_stage = 0
        self.n_iter = 0
        self.stage_converged = True
        """Whether the latest stage ended before it had used all its steps."""
        self.ended: Status | None = None
        """Set once a limit is reached, or the loss is zero."""
        self.weight_decay = (problem.penalty and problem.penalty.fixed) or 0.0

    @property
    def parameters(self) -> Floats:
        return self._newton.evaluation.parameters

    def warm_up(self) -> None:
        """Take cheap steps on the squared error, and keep each redraw that lowers it."""
        self._run(self._newton, WARM_UP, squared=True)
        trial = WARM_UP._replace(steps=self._effort.redraw_steps)
        for _ in range(self._effort.redraws):
            if self.ended:
                return
            redrawn = with_weakest_unit_redrawn(self._problem, self._newton.evaluation, self._rng)
            rival = self._begin(redrawn)
            self._run(rival, trial, squared=True)
            self._newton = min(self._newton, rival, key=self._squared_score)
        self._run(self._newton, WARM_UP if self._effort.redraws else LONG_WARM_UP, squared=True)

    def sharpen(self, loss: SmoothLoss, *, first: int = 0, last: int = len(STAGES) - 1) -> None:
        """Run the `STAGES` from `first` to `last`, but none that has been run already."""
        newton, penalty = self._newton, self.penalty
        for index in range(max(first, self._next_stage), last + 1):
            if self.ended:
                break
            stage = STAGES[index]
            fresh = self._next_stage == 0  # It is the first stage since the warm-up.
            self._next_stage = index + 1
            errors = newton.evaluation.residuals
            # Where the rows are fitted exactly, the penalty is all that is left of the objective.
            least = self.weight_decay * penalty.squares(self.parameters) / 2 if penalty else 0.0
            loss = loss.sharpened(errors, stage.width, least)
            slope = loss.total_slope(self._rows)
            if fresh:
                # The damping follows the loss's curvature, which is about its slope over its width.
                newton.damping *= slope / self._rows * WARM_UP.width / loss.width
            # Near interpolation the error falls with the decay, which would chase it to zero.
            adapting = 0 if penalty and penalty.near_interpolation(self._rows) else ADAPTING_STAGES
            if penalty and (fresh or index < adapting):
                error = loss.typical_error(errors)
                self.weight_decay = penalty.strength(error, self.parameters)
            self._round_corners(loss.width, stage.corner)
            level = None
            if fresh and index == 0:
                level = loss.rough_level(errors)
            elif fresh:
                # Narrow smoothing leaves no room for a rough level. The residuals are taken anew,
                # since rounding the kinks has moved them by more than the width.
                level = loss.best_level(newton.residuals(self.parameters).residuals)
            newton.retarget(loss, self._decay(slope * self.weight_decay), level)
            self._run(newton, stage._replace(width=loss.width))

    def finish(self, loss: SmoothLoss) -> None:
        """Run the remaining stages.

        The latest is first repeated if it ran out of steps, since wider smoothing moves faster.
        """
        for _ in range(self._effort.extensions):
            if self._next_stage > 1 and not self.stage_converged:
                self._next_stage -= 1
                self.sharpen(loss, last=self._next_stage)
        self.sharpen(loss)

    def _begin(self, start: Floats) -> Newton:
        """A descent on the warm-up's loss."""
        loss, damping = SmoothManhattan(WARM_UP.width), FIRST_DAMPING * self._rows
        return Newton(self._problem.residuals, loss, start, damping, self._rng)

    def _adapt_decay(self, newton: Newton) -> None:
        """In the warm-up, set the weight decay from the present error."""
        if not (penalty := self.penalty):
            return
        parameters, forward, errors = newton.evaluation
        error = newton.loss.typical_error(errors)
        if penalty.near_interpolation(self._rows):
            derivatives = newton.residuals.derivatives(forward)[0]
            kernel = derivatives.kernel(np.ones(len(parameters)), newton.residuals.input_products)
            penalty = self.penalty = penalty.by_evidence(kernel, error, parameters)
        # In the warm-up the loss is Σ r² / 2μ, whose slope in each error is r / μ.
        slope = self._rows * error / WARM_UP.width
        newton.retarget(newton.loss, self._decay(slope * penalty.strength(error, parameters)))

    def _squared_score(self, newton: Newton) -> float:
        """What redraws are compared by: the root mean square error, with the penalty."""
        parameters, _, errors = newton.evaluation
        root_mean_square = float(np.sqrt(2 * WARM_UP.width * newton.loss_value / self._rows))
        typical = newton.loss.typical_error(errors)
        return root_mean_square + self._problem.surcharge(typical, parameters)

    def _decay(self, strength: float) -> Floats | None:
        """Each parameter's factor in the penalty, as `Newton.decay` takes it."""
        penalty = self._problem.penalty
        return strength * penalty.rates if penalty and strength else None

    def _round_corners(self, width: float, corner: float) -> None:
        """Round each layer's kinks to suit the loss's `width`; `corner` is the stage's."""
        newton, activations = self._newton, []
        for activation, z in zip(
            newton.residuals.activations, newton.evaluation.forward.z, strict=True
        ):
            if isinstance(activation, Activation) and activation.kinks:
                activation = Rounded(activation, width)
            if isinstance(activation, Rounded) and len(newton.residuals.shapes) > 1:
                # A hidden unit can be scaled at no cost, so its corner follows the spread of its z.
                spreads = np.maximum(z.std(axis=1, keepdims=True), LEAST_SPREAD)
                activation.widths = min(corner * width, WIDEST_CORNER) * spreads
            elif isinstance(activation, Rounded):
                activation.widths = width * self._problem.scale
            activations.append(activation)
        if any(isinstance(activation, Rounded) for activation in activations):
            newton.residuals = replace(newton.residuals, activations=tuple(activations))

    # A trial step may overflow; its loss is then not lower, and it is rejected.
    @np.errstate(over="ignore", invalid="ignore")
    def _run(self, newton: Newton, stage: Stage, *, squared: bool = False) -> None:
        """Step until the stage ends. `squared` marks the warm-up."""
        gains, self.stage_converged = deque([np.inf], maxlen=STALL_STEPS), True
        for step in range(int(np.ceil(self._effort.share * stage.steps))):
            if self.ended or self._must_end(newton):
                return
            if squared and step % ADAPT_EVERY == 0:
                self._adapt_decay(newton)
            self.n_iter += 1
            self._on_step()
            before = newton.value
            if not newton.advance(stage.accuracy * stage.width, exact=not squared):
                return
            gains.append(before - newton.value)
            if sum(gains) < stage.stall * newton.value:
                return
        self.stage_converged = False

    def _must_end(self, newton: Newton) -> bool:
        """Whether a limit is reached. A fit that has reached zero loss is polished first."""
        penalty, errors = self._problem.penalty, newton.evaluation.residuals
        if np.abs(errors).max() <= self._stopping.zero and not (penalty and penalty.fixed):
            self._newton = self._begin(newton.evaluation.parameters)
            self._newton.damping = min(newton.damping, POLISHING_DAMPING)
            for _ in range(POLISHING_STEPS):
                self._newton.advance(0.0, exact=False)
            self.ended, self.weight_decay = "converged", 0.0
        elif self.n_iter >= self._stopping.max_iter:
            self.ended = "max_iter"
        elif time.monotonic() >= self._stopping.deadline:
            self.ended = "time_limit"
        return self.ended is not None
