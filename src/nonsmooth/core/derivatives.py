"""A network's values and derivatives on given rows, by back-propagation, at any depth.

A *row* is one sample of the data. Layer `l` has a *table* `T_l`, a matrix that holds the weights
and the bias `(w, b)` of each unit. With `a_l` the layer's inputs, followed by a constant 1 for the
bias, `z_l = T_l a_l` and `a_(l+1) = σ_l(z_l)`. The parameters are the tables, flattened in order.
The arrays `a`, `z` and `δ` are units × rows, which keeps NumPy's inner loops long.

The gradient of an output `f` in `T_l` is `δ_l a_lᵀ`, where `δ_l = ∂f/∂z_l` is passed back from the
output. Products with the Jacobian `J` are built from these two factors, for a block of rows at a
time, since a large `J` fills the memory. In the formulas, `∘` multiplies elementwise.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.monotone import Elementwise

BLOCK_ENTRIES = 2**18
"""A block of the Jacobian with this many entries (2 MB) stays in the processor's cache."""
LEAST_BLOCK_ROWS = 256
"""With fewer rows in a block, matrix products run far below their full speed."""


def split_into_tables(parameters: Floats, shapes: Sequence[tuple[int, int]]) -> list[Floats]:
    """Each layer's table, as a view of `parameters`."""
    tables, start = [], 0
    for units, width in shapes:
        tables.append(parameters[start : start + units * width].reshape(units, width))
        start += units * width
    return tables


class ForwardPass:
    """Evaluate a network, and keep what back-propagation needs.

    For each layer that is its `inputs` `a` (with the constant 1), its preactivations `z`, and its
    `values` `σ(z)`.
    """

    __slots__ = ("inputs", "tables", "values", "z")

    def __init__(
        self,
        activations: Sequence[Elementwise],
        tables: Sequence[Floats],
        inputs: Floats,
        z: Floats | None = None,
    ) -> None:
        """A caller that already has the first layer's `tables[0] @ inputs` may pass it as `z`."""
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
    """The derivatives, in the parameters, of one number `f_i` for each row `i`.

    That number is a weighted sum of the network's outputs, `f_i = Σ_o seed_oi · output_oi`. The
    factors `seed` are what back-propagation starts from (the *seed* of reverse-mode
    differentiation; nothing is random). By default, `f_i` is the only output. `J` is the Jacobian
    of `f`, rows × parameters.

    `slopes` holds each layer's `σ′(z)`. Where a row sits on a kink, the caller picks any slope
    between those on its two sides.
    """

    def __init__(
        self, forward: ForwardPass, slopes: Sequence[Floats], seed: Floats | float = 1.0
    ) -> None:
        self.forward = forward
        self.slopes = slopes
        self.sensitivities: list[Floats | float] = [seed]
        """`∂f/∂σ(z_l)` for each layer `l`."""
        self.deltas = [seed * self.slopes[-1]]
        """`δ_l = ∂f/∂z_l` for each layer `l`."""
        for depth in range(len(forward.tables) - 1, 0, -1):
            # δ_(l−1) = (W_lᵀ δ_l) ∘ σ′(z_(l−1))
            self.sensitivities.insert(0, np.dot(forward.tables[depth][:, :-1].T, self.deltas[0]))
            self.deltas.insert(0, self.sensitivities[0] * self.slopes[depth - 1])
        self.n_rows = forward.inputs[0].shape[1]
        self.shapes: list[tuple[int, int]] = []
        self.spans: list[slice] = []
        """Where each layer's table lies in the vector of parameters."""
        self.size = 0
        """The number of parameters."""
        for deltas, inputs in zip(self.deltas, forward.inputs, strict=True):
            self.shapes.append((len(deltas), len(inputs)))
            self.spans.append(slice(self.size, self.size + len(deltas) * len(inputs)))
            self.size = self.spans[-1].stop
        # A Jacobian that fits in one block is formed once, and kept.
        self._small = self.size * self.n_rows <= BLOCK_ENTRIES

    def jacobian(self) -> Floats:
        """`J`, rows × parameters."""
        return self._whole.T

    def times(self, step: Floats) -> Floats:
        """The product `J step`: each `f_i`'s change, to first order, for a step of parameters."""
        if self._small:
            return step @ self._whole
        total = np.zeros(self.n_rows)
        tables = split_into_tables(step, self.shapes)
        for table, deltas, inputs in zip(tables, self.deltas, self.forward.inputs, strict=True):
            total += np.einsum("ki,ki->i", table @ inputs, deltas)
        return total

    def transpose_times(self, weights: Floats) -> Floats:
        """The product `Jᵀ weights`, for one factor for each row."""
        return self._whole @ weights if self._small else self.gradient(weights)

    def gradient(self, weights: Floats | float = 1.0) -> Floats:
        """The gradient of `Σ_i weights_i f_i`. It equals `Jᵀ weights`, but never forms `J`."""
        layers = zip(self.deltas, self.forward.inputs, strict=True)
        return np.concatenate([(deltas * weights @ inputs.T).ravel() for deltas, inputs in layers])

    def gram(self, weights: Floats, chosen: Ints | None = None) -> Floats:
        """The Gauss–Newton matrix `Jᵀ diag(weights) J`, for factors on the rows that are ≥ 0.

        `chosen`, a sorted list of parameters, keeps only those columns of `J`.
        """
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
        """The rows × rows matrix `J diag(scales) Jᵀ`, given `input_products = a_0ᵀ a_0`.

        It takes the place of `gram` in a Newton step when rows are fewer than parameters. `scales`
        has a positive factor for each parameter: the larger, the less that parameter's step is
        damped.

        In each layer but the last, a unit's weights and bias must have the same scale. Then the
        layer adds `(δᵀ diag(scale) δ) ∘ (aᵀ a)`, which needs no column of `J`.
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
        second_derivatives: Sequence[Floats | None],
        *,
        convex: bool = False,
    ) -> None:
        """Add the weighted Hessians `Σ_i multipliers_i ∇²f_i` to the matrix `total`, in place.

        `second_derivatives` holds each layer's `σ″(z)`, or None where that is zero. With `convex`,
        a unit's `σ″` is left out at the rows where it would add negative curvature.
        """
        # The curvature that a layer's activation adds by itself: multiplier · ∂f/∂σ(z) · σ″(z).
        diagonals = [
            None if second is None else second * (multipliers * sensitivity)
            for second, sensitivity in zip(second_derivatives, self.sensitivities, strict=True)
        ]
        if convex:
            diagonals = [None if each is None else np.maximum(each, 0.0) for each in diagonals]
        for rows in self._row_blocks(self.size):
            self._add_curvature(total, rows, multipliers[rows], diagonals)

    def _add_curvature(
        self, total: Floats, rows: slice, multipliers: Floats, diagonals: Sequence[Floats | None]
    ) -> None:
        """Add the Hessians of one block of rows, from the last layer `l` to the first.

        The gradient in `T_l` is `δ_l a_lᵀ`, so for `m ≤ l` the block `(l, m)` has the entries

            ∂²f / ∂T_l[k, j] ∂T_m[p, q] = (∂δ_lk/∂z_mp · a_lj + δ_lk · ∂a_lj/∂z_mp) a_mq.

        The Hessian in a layer's preactivations is passed back like `δ`. With `W` a table's weights,

            ∂δ_l/∂z_l = diag(diagonals_l) + diag(σ′_l) W_(l+1)ᵀ ∂δ_(l+1)/∂z_l,

        and `passed_back` holds the second term, or None while that is zero.
        """
        inputs = [layer[:, rows] for layer in self.forward.inputs]
        slopes = [layer[:, rows] for layer in self.slopes]
        transposed = [table[:, :-1].T for table in self.forward.tables]
        passed_back: Floats | None = None
        for depth in reversed(range(len(inputs))):
            here, (units, width), diagonal = self.spans[depth], self.shapes[depth], diagonals[depth]
            # The block (l, l), as a view of `total` that is indexed [k, j, p, q].
            square = total[here, here].reshape(units, width, units, width)
            if passed_back is not None:
                square += _summed(passed_back, _row_products(inputs[depth], inputs[depth]), width)
            if diagonal is not None:
                # This einsum is a writable view of the entries with p = k, so += changes `total`.
                same_unit = np.einsum("kjkq->kjq", square)
                same_unit += (diagonal[:, None, rows] * inputs[depth]) @ inputs[depth].T
            if depth == 0:
                return
            # ∂δ_l/∂z_m, units × units × rows, as m falls from l. None stands for zero.
            delta_jacobian = passed_back
            if diagonal is not None:
                matrix = np.eye(units)[:, :, None] * diagonal[:, rows]
                delta_jacobian = matrix if passed_back is None else passed_back + matrix
            deltas = self.deltas[depth][:, rows] * multipliers
            for earlier in reversed(range(depth)):
                count, length = self.shapes[earlier]
                block = np.zeros((units, width, count, length))
                # The term in `input_jacobian`, ∂a_l/∂z_m. The constant input, j = −1, has none.
                if earlier == depth - 1:
                    # ∂a_l/∂z_(l−1) = diag(σ′) adds only where p = j: again a writable view.
                    same_input = np.einsum("kjjq->kjq", block[:, :-1])
                    same_input += (deltas[:, None] * slopes[earlier]) @ inputs[earlier].T
                    if earlier > 0:  # Only layers further down need it as a full array.
                        input_jacobian = np.eye(count)[:, :, None] * slopes[earlier]
                else:
                    input_jacobian = (transposed[earlier + 1] @ input_jacobian) * slopes[earlier]
                    products = _row_products(deltas, inputs[earlier])
                    block[:, :-1] += _summed(input_jacobian, products, units).transpose(1, 0, 2, 3)
                # The term in ∂δ_l/∂z_m.
                if delta_jacobian is not None:
                    delta_jacobian = (transposed[earlier + 1] @ delta_jacobian) * slopes[earlier]
                    products = _row_products(inputs[depth], inputs[earlier])
                    block += _summed(delta_jacobian, products, width)
                    if earlier == depth - 1:
                        # For the next layer down: diag(σ′_(l−1)) W_lᵀ ∂δ_l/∂z_(l−1).
                        times_weights = np.tensordot(transposed[depth], delta_jacobian, 1)
                        passed_back = slopes[earlier][:, None] * times_weights
                flat = block.reshape(units * width, -1)
                total[here, self.spans[earlier]] += flat
                total[self.spans[earlier], here] += flat.T

    @cached_property
    def _whole(self) -> Floats:
        """All of `Jᵀ`, parameters × rows."""
        return self._transposed(slice(None))

    def _transposed(self, rows: slice, scales: Floats | None = None) -> Floats:
        """The columns `rows` of `Jᵀ`, each multiplied by its entry of `scales` if given."""
        block = np.empty((self.size, self.deltas[0][:, rows].shape[1]))
        for span, deltas, inputs in zip(self.spans, self.deltas, self.forward.inputs, strict=True):
            left = deltas[:, rows] if scales is None else deltas[:, rows] * scales
            out = block[span].reshape(len(deltas), len(inputs), block.shape[1])
            np.multiply(left[:, None], inputs[:, rows], out=out)
        return block

    def _some(self, rows: slice, chosen: Ints) -> Floats:
        """`Jᵀ` for the sorted parameters `chosen` and the data's `rows`."""
        parts = []
        for span, deltas, inputs in zip(self.spans, self.deltas, self.forward.inputs, strict=True):
            here = chosen[(span.start <= chosen) & (chosen < span.stop)] - span.start
            units, features = np.divmod(here, len(inputs))
            parts.append(deltas[units, rows] * inputs[features, rows])
        return np.concatenate(parts)

    def _row_blocks(self, size: int) -> list[slice]:
        """Divide the rows into blocks that suit a Jacobian over `size` parameters.

        Each block adds a `size` × `size` matrix to a total. With at least `size` rows in a block,
        that addition costs little beside the product, and the block is no larger than the total.
        """
        stride = max(BLOCK_ENTRIES // size, size, LEAST_BLOCK_ROWS)
        return [slice(start, start + stride) for start in range(0, self.n_rows, stride)]


def _row_products(left: Floats, right: Floats) -> Floats:
    """The products `left[j] * right[q]` of every pair `(j, q)`, as pairs × rows."""
    products: Floats = left[:, None] * right
    return products.reshape(len(left) * len(right), -1)


def _summed(matrices: Floats, products: Floats, count: int) -> Floats:
    """Sum over the rows `i`: entry `[k, j, p, q]` is `Σ_i matrices[k, p, i] products[(j, q), i]`.

    `products` comes from `_row_products`, and `j` takes `count` values.
    """
    total: Floats = matrices.reshape(-1, matrices.shape[2]) @ products.T
    return total.reshape(*matrices.shape[:2], count, -1).transpose(0, 2, 1, 3)
