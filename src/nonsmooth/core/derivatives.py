"""A network's values and derivatives on given rows, by back-propagation, at any depth.

Layer `l` has a table `T_l` with a row `(w, b)` for each unit. With `a_l` its inputs and a last
row of ones, `z_l = T_l a_l` and `a_(l+1) = σ_l(z_l)`. The parameters are the tables, flattened in
order. Every array here is units × rows, which keeps NumPy's inner loops long.

The gradient in `T_l` is `δ_l a_lᵀ`, where `δ_l = ∂f/∂z_l` is passed back from the output. Products
with the Jacobian `J` are built from these factors, in pieces, since a large `J` fills the memory.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.monotone import Elementwise

BLOCK_ENTRIES = 2**18
"""A piece of the Jacobian of this size stays in the processor's cache."""
LEAST_BLOCK_ROWS = 256
"""With fewer rows in a piece, matrix products run far below their full speed."""


def split_into_tables(parameters: Floats, shapes: Sequence[tuple[int, int]]) -> list[Floats]:
    """Each layer's table, as a view of `parameters`."""
    tables, start = [], 0
    for units, width in shapes:
        tables.append(parameters[start : start + units * width].reshape(units, width))
        start += units * width
    return tables


class ForwardPass:
    """Each layer's `inputs` (with the row of ones), preactivations `z` and `values`."""

    __slots__ = ("inputs", "tables", "values", "z")

    def __init__(
        self,
        activations: Sequence[Elementwise],
        tables: Sequence[Floats],
        inputs: Floats,
        z: Floats | None = None,
    ) -> None:
        """`z`, if given, stands for the first layer's product `tables[0] @ inputs`."""
        z = tables[0] @ inputs if z is None else z
        values = activations[0](z)
        self.tables = tables
        self.inputs, self.z, self.values = [inputs], [z], [values]
        for depth in range(1, len(tables)):
            inputs = np.concatenate((values, inputs[-1:]))
            z = tables[depth] @ inputs
            values = activations[depth](z)
            self.inputs.append(inputs)
            self.z.append(z)
            self.values.append(values)


class Derivatives:
    """Of `f_i = Σ_o seed_oi · output_oi` at each row `i`. `J` is their Jacobian, rows × parameters.

    `slopes` holds each layer's `σ′(z)`, or any choice for it where a row sits on a kink.
    """

    def __init__(
        self, forward: ForwardPass, slopes: Sequence[Floats], seed: Floats | float = 1.0
    ) -> None:
        self.forward = forward
        self.slopes = slopes
        self.sensitivities: list[Floats | float] = [seed]
        """`∂f/∂σ(z_l)`."""
        self.deltas = [seed * self.slopes[-1]]
        """`δ_l = ∂f/∂z_l`."""
        for depth in range(len(forward.tables) - 1, 0, -1):
            # δ_(l−1) = (W_lᵀ δ_l) ∘ σ′(z_(l−1))
            self.sensitivities.insert(0, np.dot(forward.tables[depth][:, :-1].T, self.deltas[0]))
            self.deltas.insert(0, self.sensitivities[0] * self.slopes[depth - 1])
        self.n_rows = forward.inputs[0].shape[1]
        self.shapes: list[tuple[int, int]] = []
        self.spans: list[slice] = []
        """Where each layer's parameters lie."""
        self.size = 0
        for deltas, inputs in zip(self.deltas, forward.inputs, strict=True):
            self.shapes.append((len(deltas), len(inputs)))
            self.spans.append(slice(self.size, self.size + len(deltas) * len(inputs)))
            self.size = self.spans[-1].stop
        self._small = self.size * self.n_rows <= BLOCK_ENTRIES

    def jacobian(self) -> Floats:
        """`J`, rows × parameters."""
        return self._whole.T

    def times(self, step: Floats) -> Floats:
        """`J step`."""
        if self._small:
            return step @ self._whole
        total = np.zeros(self.n_rows)
        tables = split_into_tables(step, self.shapes)
        for table, deltas, inputs in zip(tables, self.deltas, self.forward.inputs, strict=True):
            total += np.einsum("ki,ki->i", table @ inputs, deltas)
        return total

    def transpose_times(self, weights: Floats) -> Floats:
        """`Jᵀ weights`."""
        return self._whole @ weights if self._small else self.gradient(weights)

    def gradient(self, weights: Floats | float = 1.0) -> Floats:
        """Of `Σ_i weights_i f_i`, without forming `J`."""
        layers = zip(self.deltas, self.forward.inputs, strict=True)
        return np.concatenate([(deltas * weights @ inputs.T).ravel() for deltas, inputs in layers])

    def gram(self, weights: Floats, chosen: Ints | None = None) -> Floats:
        """`Jᵀ diag(weights) J` for weights that are not negative, over the `chosen` parameters."""
        roots = np.sqrt(weights)
        if self._small and chosen is None:
            block = self._whole * roots
            return block @ block.T
        size = self.size if chosen is None else len(chosen)
        total = np.zeros((size, size))
        for rows in self._row_blocks(size):
            block = (
                self._transposed(rows, roots[rows])
                if chosen is None
                else self._some(rows, chosen) * roots[rows]
            )
            total += block @ block.T
        return total

    def kernel(self, scales: Floats, input_products: Floats) -> Floats:
        """`J diag(scales) Jᵀ`, given `a_0ᵀ a_0`.

        In each layer but the last, a unit's weights and bias must have the same scale. Then the
        layer adds `(δᵀ diag(scale) δ) ∘ (aᵀ a)`, at a cost that does not grow with its weights.
        """
        tables = split_into_tables(np.sqrt(scales), self.shapes)
        inputs = self.forward.inputs
        last = _row_products(self.deltas[-1], inputs[-1]) * tables[-1].reshape(-1, 1)
        total: Floats = last.T @ last
        for depth, table in enumerate(tables[:-1]):
            deltas = self.deltas[depth] * table[:, :1]
            part = deltas.T @ deltas
            part *= inputs[depth].T @ inputs[depth] if depth else input_products
            total += part
        return total

    def add_curvature(
        self,
        total: Floats,
        multipliers: Floats,
        bends: Sequence[Floats | None],
        *,
        convex: bool = False,
    ) -> None:
        """Add `Σ_i multipliers_i ∇²f_i` to `total`. `bends` holds each `σ″(z)`; None for zero.

        With `convex`, a unit's bend is left out at the rows where it curves that sum downwards.
        """
        own = [
            None if bend is None else bend * (multipliers * sensitivity)
            for bend, sensitivity in zip(bends, self.sensitivities, strict=True)
        ]
        if convex:
            own = [None if bend is None else np.maximum(bend, 0.0) for bend in own]
        for rows in self._row_blocks(self.size):
            self._add_curvature(total, rows, multipliers[rows], own)

    def _add_curvature(
        self, total: Floats, rows: slice, multipliers: Floats, own: Sequence[Floats | None]
    ) -> None:
        """The gradient in `T_l` is `δ_l a_lᵀ`, so for `m ≤ l` the block `(l, m)` has the entries

            ∂²f / ∂T_l[k, j] ∂T_m[p, q] = (∂δ_lk/∂z_mp · a_lj + δ_lk · ∂a_lj/∂z_mp) a_mq.

        `∂δ_l/∂z_l` is the layer's `own` diagonal plus what it inherits from the layer after it.
        """
        inputs = [layer[:, rows] for layer in self.forward.inputs]
        slopes = [layer[:, rows] for layer in self.slopes]
        transposed = [table[:, :-1].T for table in self.forward.tables]
        inherited: Floats | None = None
        for depth in reversed(range(len(inputs))):
            here, (units, width), bend = self.spans[depth], self.shapes[depth], own[depth]
            square = total[here, here].reshape(units, width, units, width)
            if inherited is not None:
                square += _summed(inherited, _row_products(inputs[depth], inputs[depth]), width)
            if bend is not None:
                unit_blocks = np.einsum("kjkq->kjq", square)
                unit_blocks += (bend[:, None, rows] * inputs[depth]) @ inputs[depth].T
            if depth == 0:
                return
            # Units × units × rows: ∂δ_l/∂z_m and ∂a_l/∂z_m, as m falls from l.
            of_deltas, of_inputs = inherited, None
            if bend is not None:
                diagonal = np.eye(units)[:, :, None] * bend[:, rows]
                of_deltas = diagonal if inherited is None else inherited + diagonal
            deltas = self.deltas[depth][:, rows] * multipliers
            for earlier in reversed(range(depth)):
                count, length = self.shapes[earlier]
                block = np.zeros((units, width, count, length))
                if of_inputs is None:
                    # ∂a_l/∂z_(l−1) = diag(σ′)
                    matching = np.einsum("kjjq->kjq", block[:, :-1])
                    matching += (deltas[:, None] * slopes[earlier]) @ inputs[earlier].T
                    of_inputs = np.eye(count)[:, :, None] * slopes[earlier] if earlier else None
                else:
                    of_inputs = (transposed[earlier + 1] @ of_inputs) * slopes[earlier]
                    products = _row_products(deltas, inputs[earlier])
                    block[:, :-1] += _summed(of_inputs, products, units).transpose(1, 0, 2, 3)
                if of_deltas is not None:
                    of_deltas = (transposed[earlier + 1] @ of_deltas) * slopes[earlier]
                    products = _row_products(inputs[depth], inputs[earlier])
                    block += _summed(of_deltas, products, width)
                    if earlier == depth - 1:
                        through = np.tensordot(transposed[depth], of_deltas, 1)
                        inherited = slopes[earlier][:, None] * through
                flat = block.reshape(units * width, -1)
                total[here, self.spans[earlier]] += flat
                total[self.spans[earlier], here] += flat.T

    @cached_property
    def _whole(self) -> Floats:
        """`Jᵀ`."""
        return self._transposed(slice(None))

    def _transposed(self, rows: slice, scales: Floats | None = None) -> Floats:
        """`Jᵀ diag(scales)` on some rows."""
        block = np.empty((self.size, self.deltas[0][:, rows].shape[1]))
        for span, deltas, inputs in zip(self.spans, self.deltas, self.forward.inputs, strict=True):
            left = deltas[:, rows] if scales is None else deltas[:, rows] * scales
            out = block[span].reshape(len(deltas), len(inputs), block.shape[1])
            np.multiply(left[:, None], inputs[:, rows], out=out)
        return block

    def _some(self, rows: slice, chosen: Ints) -> Floats:
        """The `chosen` rows of `Jᵀ`, which are in order."""
        parts = []
        for span, deltas, inputs in zip(self.spans, self.deltas, self.forward.inputs, strict=True):
            here = chosen[(span.start <= chosen) & (chosen < span.stop)] - span.start
            units, features = np.divmod(here, len(inputs))
            parts.append(deltas[units, rows] * inputs[features, rows])
        return np.concatenate(parts)

    def _row_blocks(self, size: int) -> list[slice]:
        """The rows, in pieces that suit a Jacobian over `size` parameters."""
        stride = max(BLOCK_ENTRIES // size, size, LEAST_BLOCK_ROWS)
        return [slice(start, start + stride) for start in range(0, self.n_rows, stride)]


def _row_products(left: Floats, right: Floats) -> Floats:
    """`left[j] * right[q]` for every pair `(j, q)`."""
    products: Floats = left[:, None] * right
    return products.reshape(len(left) * len(right), -1)


def _summed(matrices: Floats, products: Floats, count: int) -> Floats:
    """`Σ_i matrices[k, p, i] products[(j, q), i]` at `[k, j, p, q]`, where `j < count`."""
    total: Floats = matrices.reshape(-1, matrices.shape[2]) @ products.T
    return total.reshape(*matrices.shape[:2], count, -1).transpose(0, 2, 1, 3)
