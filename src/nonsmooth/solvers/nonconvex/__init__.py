"""The nonconvex fits: one hidden layer, or the Manhattan loss through a nonlinear activation."""

from nonsmooth.solvers.nonconvex.multistart import fit_nonconvex

__all__ = ["fit_nonconvex"]
