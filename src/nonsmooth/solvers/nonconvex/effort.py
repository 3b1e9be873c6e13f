"""How much work a fit gets, from its size alone, so that a seed gives one result on any machine.

Work is counted in multiplications; a core does some 10¹⁰ of them a second.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nonsmooth.errors import InputError
from nonsmooth.solvers.nonconvex.systems import LARGEST_SYSTEM, cheapest_form

MOST_STARTS = 32
MOST_STARTS_WITHOUT_HIDDEN_LAYER = 9
SEARCH_WORK = 2e10
"""For all starts together, up to their comparison."""
UNPENALISED_SEARCH_WORK = 1.2e11
"""Without weight decay the minima lie far out, and differ more from start to start."""
OTHER_STEPS = 350
"""Of one start, beside its redraws."""
LAYER_OVERHEAD = 1e6
WORK_PER_UNIT_AND_ROW = 300
FULL_EFFORT_WORK = 1e9
"""Steps that cost more than this are fewer in proportion, down to `LEAST_SHARE`."""
LEAST_SHARE = 0.15
LARGEST_FOR_REDRAWS = 400
"""Among more weights than this, one wasted unit does not matter."""
EXTENSIONS = 4
SAMPLE_ROWS = 4000
SAMPLE_ROWS_PER_WEIGHT = 20

Shapes = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Effort:
    starts: int
    finalists: int
    """The most starts that are trained to the end."""
    sample_size: int
    """The rows that each start sees."""
    share: float
    """Of each stage's steps."""
    redraws: int
    redraw_steps: int
    extensions: int
    """How often a finalist may repeat a stage in which it had not settled."""

    @classmethod
    def of(cls, shapes: Shapes, n_rows: int, *, kinked: bool, decay: bool) -> Self:
        size, units = count_weights(shapes), sum(count for count, _ in shapes)
        wanted = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_WEIGHT * size)
        rows = wanted if n_rows > 2 * wanted else n_rows
        work = cheapest_form(rows, size, decay=decay).work
        work += WORK_PER_UNIT_AND_ROW * units * rows + LAYER_OVERHEAD * len(shapes)
        # Kinked units settle in few steps, and in many more poor minima.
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


def layer_shapes(n_inputs: int, hidden_units: tuple[int, ...]) -> Shapes:
    """Of each layer's table: its units, and its inputs and the bias."""
    sizes = zip((*hidden_units, 1), (n_inputs, *hidden_units), strict=True)
    return tuple((units, inputs + 1) for units, inputs in sizes)


def count_weights(shapes: Shapes) -> int:
    return sum(units * width for units, width in shapes)


def refuse_if_too_large(shapes: Shapes, n_rows: int) -> None:
    """Wide inputs cost little if rows are few; weights in later layers always count."""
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
