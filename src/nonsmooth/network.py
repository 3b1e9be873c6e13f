"""The weights of a network with one output and at most one hidden layer."""

from dataclasses import dataclass

from nonsmooth.activations import Activation
from nonsmooth.arrays import Floats


@dataclass(frozen=True, eq=False)
class Network:
    """`σ(w·x + b)` when `outer` is None, else `Σ_k outer_k σ(w_k·x + b_k) + offset`."""

    activation: Activation
    weights: Floats
    """Units × features; one row when there is no hidden layer."""
    biases: Floats
    outer: Floats | None = None
    offset: float = 0.0

    def preactivations(self, X: Floats) -> Floats:
        """Rows × units."""
        return X @ self.weights.T + self.biases

    def predict(self, X: Floats) -> Floats:
        units = self.activation.value(self.preactivations(X))
        return units[:, 0] if self.outer is None else units @ self.outer + self.offset
