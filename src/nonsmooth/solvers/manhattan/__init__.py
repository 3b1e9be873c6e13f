"""The exact L1 fit of a linear model."""

from nonsmooth.solvers.manhattan.fit import fit_manhattan

__all__ = ["fit_manhattan"]
