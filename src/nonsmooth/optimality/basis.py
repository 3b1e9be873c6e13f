from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats


@dataclass(frozen=True, eq=False)
class Basis:
    columns: Floats
    transform: Floats
    centre: Floats

    @property
    def rank(self) -> int:
        return int(self.columns.shape[1])

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        raw = weights @ self.transform
        return raw, biases - raw @ self.centre


def orthogonal_basis(X: Floats, rcond: float | None) -> Basis:
    centre = X.mean(axis=0)
    centred = np.where(np.ptp(X, axis=0) > 0, X - centre, 0.0)
    centred -= centred.mean(axis=0)
    scales = np.linalg.norm(centred, axis=0)
    scales[scales == 0] = 1
    left, sizes, right = np.linalg.svd(centred / scales, full_matrices=False)
    kept = sizes > sizes[0] * (rcond or np.finfo(float).eps * max(X.shape))
    root = np.sqrt(len(X))
    return Basis(left[:, kept] * root, right[kept] / sizes[kept, None] / scales * root, centre)
