"""Regression by the largest error, and by the sum of absolute errors or a quantile's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.network import Network
from nonsmooth.core.precision import Precision
from nonsmooth.estimators.base import LossMinimizer
from nonsmooth.estimators.checks import checked_inputs
from nonsmooth.models.fitting import fit_regressor
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(MultiOutputMixin, RegressorMixin, LossMinimizer):  # type: ignore[misc]
    """What both regressors share. Their arrays have a row for each output if `y` had columns."""

    fit_intercept: bool = Settings.fit_intercept
    bounds: Any = None
    constraints: Any = None

    def _fit_model(
        self,
        X: Floats,
        y: Labels,
        settings: Settings,
        precision: Precision,
        weights: Any,
        starts: Sequence[Network] = (),
    ) -> Model:
        self._flat_targets = y.ndim == 1
        return fit_regressor(X, y, settings, precision, weights, starts)

    def _refit(self, X: Any, y: Any, weights: Any, starts: Sequence[Network]) -> Self:
        """Fit from the networks `starts`, one for each output, in place of random starts.

        `fit_function` uses this to go on after it has added points.
        """
        return self._fit(X, y, weights, starts=starts)

    def predict(self, X: Any) -> Floats:
        """Predict the targets of new rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers, in the columns of the fit.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            It has columns if `y` had.
        """
        outputs = self._fitted.outputs(checked_inputs(self, X))
        return outputs[:, 0] if self._flat_targets else outputs

    @property
    def coef_(self) -> Floats:
        weights = super().coef_
        return weights[0] if self._flat_targets else weights

    @property
    def intercept_(self) -> Any:
        biases = super().intercept_
        return float(biases[0]) if self._flat_targets else biases

    @property
    def bound_multipliers_(self) -> Floats:
        return np.asarray(self._of_each_output("bound_multipliers"))

    @property
    def constraint_multipliers_(self) -> Floats:
        return np.asarray(self._of_each_output("constraint_multipliers"))


class UniformRegressor(Regressor):
    """Minimax regression: minimise the largest error.

    For each output separately it minimises ``max_i e_i |f(x_i) − y_i|``, with the rows'
    `error_weight` ``e``. Without hidden layers ``f(x) = σ(w·x + b)``, and the fit is exact: a
    proven global optimum for every monotone activation ``σ``.

    Parameters
    ----------
    activation : str or Activation, default=None
        'identity', 'leaky_relu', 'relu', 'sigmoid', 'tanh', 'softplus' or your own. It acts on the
        hidden units, or on the output if there are none. None means 'tanh' with hidden layers, and
        otherwise 'identity'.
    slope : float, default=None
        The slope of 'leaky_relu' left of zero, at least 1e-6 and below 1. None means 0.01.
    tie_break : {'min_norm', 'basic', 'solver', 'by_column', 'by_row'}, default='min_norm'
        Which of several optima an exact fit returns. 'min_norm' has the smallest weights and
        'basic' few nonzero ones (with sparse `X` or limits, the first optimum found). 'solver' is
        where the paper's literal procedure ends, and is slow. 'by_column' and 'by_row' draw an
        exact fit of wide data at random.
    hidden_units : int or sequence of int, default=0
        The units of a hidden layer, or of each of several; up to 1,000 a layer. The fit is then
        the best of `n_starts`, and not proven optimal.
    weight_decay : float, default=None
        With hidden layers, the factor on half the sum of the squared standardised weights, which is
        added to the standardised error. None chooses it during training; 0 turns it off.
    n_starts : int, default=None
        Random starts of a fit that is not convex, up to 10,000. None follows the problem's size.
    random_state : int, RandomState instance or None, default=0
        Fixes the random starts and draws. None takes a seed from NumPy's global generator.
    tol : float, default=None
        The accuracy to stop at, relative to the spread of the targets. None means 1e-8 in an exact
        fit.
    tolerance : float, default=None
        In place of `tol`: an exact fit stops once `loss_` and `lower_bound_` are this close.
    rcond : float, default=None
        Directions of the centred, scaled columns that are weaker than this are dropped. None drops
        those that hold only rounding noise, and 0 none.
    max_iter : int, default=None
        Stop each output, or each random start, after this many iterations. The best weights so far
        are kept, with a `ConvergenceWarning`.
    time_limit : float, default=None
        Stop likewise after this many seconds for all outputs. It is checked between iterations.
    verbose : bool, default=False
        Show a progress bar over the outputs, or over the starts of a single one.
    fit_intercept : bool, default=True
        Whether the output has a free constant term. Hidden units keep their biases.
    bounds : (low, high) or scipy.optimize.Bounds, default=None
        Limits on `coef_` in an exact fit. Each side is a number, one for each feature, or None.
    constraints : scipy.optimize.LinearConstraint, dict or list of them, default=None
        ``lb <= A @ coef_ <= ub`` in an exact fit; a dict has the keys 'A', 'lb' and 'ub'. One more
        column of ``A`` stands for the intercept. They are not saved with the model.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        The weights ``w``, inside the activation. Only without hidden layers.
    intercept_ : float or ndarray of shape (n_outputs,)
        The bias ``b``. Only without hidden layers.
    networks_ : list of Network
        All weights, one network for each output.
    loss_ : float
        The largest training error over all outputs, recomputed from the weights.
    lower_bound_ : float
        No weights have a smaller loss. It is 0 where nothing more is proven: in a fit that is not
        convex, or that dropped a direction.
    multipliers_ : ndarray of shape (n_samples,) or (n_outputs, n_samples)
        Each training row's Lagrange multiplier, signed like prediction − target.
    support_ : ndarray of int
        The training rows that have a nonzero multiplier in any output.
    bound_multipliers_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        Positive at an upper bound and negative at a lower one. Empty without `bounds`.
    constraint_multipliers_ : ndarray of shape (n_constraints,) or (n_outputs, n_constraints)
        Likewise, for each row of `constraints`.
    weight_decay_ : float or list of float
        The strength that was used, for each output. The penalty is not part of `loss_`.
    n_iter_ : int
        Iterations, summed over the outputs. With random starts, those of the best.
    trace_ : ndarray of shape (n_steps, 2), or a list with one for each output
        The lower and the upper bound on the loss at each step of an exact fit.
    rank_ : int or None
        The rank of the centred inputs that was kept, the largest over the outputs. None where the
        solver decides none.
    n_dropped_ : int
        Weak directions of the inputs that were left out, the most over the outputs.
    model_ : Model
        The fit itself, as `save` writes it.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all text.

    See Also
    --------
    ManhattanRegressor : Resists outliers, where this fit follows them.

    Examples
    --------
    The best line through a parabola misses it by 1/8, at both ends and in the middle.

    >>> import numpy as np
    >>> from nonsmooth import UniformRegressor
    >>> X = np.linspace(0, 1, 101)[:, None]
    >>> line = UniformRegressor().fit(X, X[:, 0] ** 2)
    >>> line.coef_.round(6), round(line.intercept_, 6)
    (array([1.]), -0.125)
    >>> round(line.loss_, 6), round(line.lower_bound_, 6)
    (0.125, 0.125)
    >>> line.support_.tolist()
    [0, 50, 100]
    """

    _kind = "uniform"

    def fit(self, X: Any, y: Any, error_weight: Any = None) -> Self:
        """Fit each column of `y` to the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers. Only exact fits take a sparse matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        error_weight : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The factors on the errors: ``1 / abs(y)`` makes them relative, and 0 leaves a row out.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, error_weight)


@dataclass(eq=False, repr=False, kw_only=True)
class ManhattanRegressor(Regressor):
    """Least absolute deviations and quantile regression.

    For each output separately it minimises ``2 Σ_i s_i ρ(y_i − f(x_i)) + 2 alpha (Σ_i s_i) ‖w‖₁``,
    with the rows' `sample_weight` ``s`` and the quantile's pinball loss ``ρ``. By default that is
    ``Σ_i |f(x_i) − y_i|``. With the identity and no hidden layer the fit is exact: a proven global
    optimum, also of scikit-learn's `QuantileRegressor`.

    Parameters
    ----------
    activation : str or Activation, default=None
        'identity', 'leaky_relu', 'relu', 'sigmoid', 'tanh', 'softplus' or your own. It acts on the
        hidden units, or on the output if there are none. None means 'tanh' with hidden layers, and
        otherwise 'identity'.
    slope : float, default=None
        The slope of 'leaky_relu' left of zero, at least 1e-6 and below 1. None means 0.01.
    tie_break : {'min_norm', 'basic'}, default='min_norm'
        Which of several optima an exact fit returns: that with the smallest weights, or one with
        few nonzero ones (with sparse `X`, limits or a penalty, the first optimum found).
    hidden_units : int or sequence of int, default=0
        The units of a hidden layer, or of each of several; up to 1,000 a layer. The fit is then
        the best of `n_starts`, and not proven optimal.
    weight_decay : float, default=None
        With hidden layers, the factor on half the sum of the squared standardised weights, which is
        added to the standardised error. None chooses it during training; 0 turns it off.
    n_starts : int, default=None
        Random starts of a fit that is not convex, up to 10,000. None follows the problem's size.
    random_state : int, RandomState instance or None, default=0
        Fixes the random starts and draws. None takes a seed from NumPy's global generator.
    tol : float, default=None
        The accuracy to stop at, relative to the spread of the targets. None means 1e-8 in an exact
        fit.
    tolerance : float, default=None
        In place of `tol`: an exact fit stops once `loss_` and `lower_bound_` are this close.
    rcond : float, default=None
        Directions of the centred, scaled columns that are weaker than this are dropped. None drops
        those that hold only rounding noise, and 0 none.
    max_iter : int, default=None
        Stop each output, or each random start, after this many iterations. The best weights so far
        are kept, with a `ConvergenceWarning`.
    time_limit : float, default=None
        Stop likewise after this many seconds for all outputs. It is checked between iterations.
    verbose : bool, default=False
        Show a progress bar over the outputs, or over the starts of a single one.
    fit_intercept : bool, default=True
        Whether the output has a free constant term. Hidden units keep their biases.
    bounds : (low, high) or scipy.optimize.Bounds, default=None
        Limits on `coef_` in an exact fit. Each side is a number, one for each feature, or None.
    constraints : scipy.optimize.LinearConstraint, dict or list of them, default=None
        ``lb <= A @ coef_ <= ub`` in an exact fit; a dict has the keys 'A', 'lb' and 'ub'. One more
        column of ``A`` stands for the intercept. They are not saved with the model.
    quantile : float, default=0.5
        The quantile of the targets to fit, between 0 and 1.
    alpha : float, default=0.0
        In an exact fit, the factor on the sum of the absolute weights, which is added to the mean
        pinball loss.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        The weights ``w``, inside the activation. Only without hidden layers.
    intercept_ : float or ndarray of shape (n_outputs,)
        The bias ``b``. Only without hidden layers.
    networks_ : list of Network
        All weights, one network for each output.
    loss_ : float
        The training objective, recomputed from the weights and summed over the outputs.
    lower_bound_ : float
        No weights have a smaller loss. It is 0 where nothing more is proven: in a fit that is not
        convex, or that dropped a direction.
    multipliers_ : ndarray of shape (n_samples,) or (n_outputs, n_samples)
        Each training row's Lagrange multiplier, signed like prediction − target.
    support_ : ndarray of int
        The training rows that have a nonzero multiplier in any output.
    bound_multipliers_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        Positive at an upper bound and negative at a lower one. Empty without `bounds`.
    constraint_multipliers_ : ndarray of shape (n_constraints,) or (n_outputs, n_constraints)
        Likewise, for each row of `constraints`.
    weight_decay_ : float or list of float
        The strength that was used, for each output. The penalty is not part of `loss_`.
    n_iter_ : int
        Iterations, summed over the outputs. With random starts, those of the best.
    trace_ : ndarray of shape (n_steps, 2), or a list with one for each output
        The lower and the upper bound on the loss at each step of an exact fit.
    rank_ : int or None
        The rank of the centred inputs that was kept, the largest over the outputs. None where the
        solver decides none.
    n_dropped_ : int
        Weak directions of the inputs that were left out, the most over the outputs.
    model_ : Model
        The fit itself, as `save` writes it.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all text.

    See Also
    --------
    UniformRegressor : Minimises the largest error.

    Examples
    --------
    An outlier does not move the line ``2 x + 1``.

    >>> from nonsmooth import ManhattanRegressor
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 500, 7, 9]
    >>> line = ManhattanRegressor().fit(X, y)
    >>> line.predict([[2], [10]]).round(4)
    array([ 5., 21.])
    >>> round(line.loss_, 4)
    495.0
    """

    _kind = "manhattan"

    quantile: float = Settings.quantile
    alpha: float = Settings.alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each column of `y` to the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers. Only exact fits take a sparse matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            A row of weight 2 counts like two rows, and 0 leaves it out.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight)
