"""The exact max-norm fit, with no hidden layer."""

from nonsmooth.solvers.uniform.fit import fit_uniform

__all__ = ["fit_uniform"]
