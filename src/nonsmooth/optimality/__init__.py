"""Whether a network's weights minimise the uniform or the Manhattan loss."""

from nonsmooth.optimality.checking import check_optimality
from nonsmooth.optimality.verdict import Verdict, Verdicts

__all__ = ["Verdict", "Verdicts", "check_optimality"]
