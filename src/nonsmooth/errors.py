"""The errors that are shown to users as one message, without a traceback."""


class InputError(ValueError):
    """A file, setting or array cannot be used. The message names it and the remedy."""


class SolverError(RuntimeError):
    """A solver broke down. This never means that a problem is infeasible."""


class InfeasibleError(InputError):
    """No weights meet the bounds and constraints, as checked multipliers prove."""
