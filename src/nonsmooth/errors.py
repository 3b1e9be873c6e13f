"""The errors that are shown to users as one message, without a traceback."""


class InputError(ValueError):
    """A file, setting or array cannot be used. The message names it and the remedy.

    It is a `ValueError`.

    Examples
    --------
    >>> from nonsmooth import ManhattanRegressor
    >>> ManhattanRegressor(quantile=2).fit([[0], [1]], [0, 1])
    Traceback (most recent call last):
    nonsmooth.errors.InputError: quantile is 2. ...
    """


class SolverError(RuntimeError):
    """A solver broke down. This never means that a problem is infeasible.

    Examples
    --------
    It is a `RuntimeError`, so a handler of bad input does not hide it.

    >>> issubclass(SolverError, RuntimeError), issubclass(SolverError, InputError)
    (True, False)
    """


class InfeasibleError(InputError):
    """No weights meet the bounds and constraints, as checked multipliers prove.

    It is an `InputError`.

    Examples
    --------
    >>> from scipy.optimize import LinearConstraint
    >>> from nonsmooth import UniformRegressor
    >>> at_least_two = LinearConstraint([[1]], lb=2)
    >>> UniformRegressor(bounds=(0, 1), constraints=at_least_two).fit([[0], [1]], [0, 1])
    Traceback (most recent call last):
    nonsmooth.errors.InfeasibleError: ...
    """
