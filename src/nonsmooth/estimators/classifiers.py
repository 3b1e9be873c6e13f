"""Classification by fitting a low and a high target value to the classes.

`UniformClassifier` is the model of Peiris, Roshchina and Sukhorukova, "Deep Learning with
Nonsmooth Objectives" (arXiv:2107.08800). docs/regularized.md has the regularised one's method.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.precision import Precision
from nonsmooth.errors import InputError
from nonsmooth.estimators.base import CollapseWarning, Estimator, LossMinimizer
from nonsmooth.estimators.checks import checked_inputs
from nonsmooth.models.class_coding import Rows
from nonsmooth.models.fitting import collapse_note, fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """What all classifiers share: they fit a low and a high target to the classes."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn to tell the classes apart.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers. A fit that is not convex takes no sparse matrix.
        y : array-like of shape (n_samples,)
            The labels, as text or whole numbers, of at least two classes.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, None)

    def _fit_model(
        self, X: Floats, y: Labels, settings: Settings, precision: Precision, weights: Any
    ) -> Model:
        model = fit_classifier(X, y, settings, precision)
        # A pair of classes is fitted to their rows alone. `_multipliers` finds them by the labels.
        self._labels = y.copy() if model.coding and model.coding.in_pairs else None
        if note := collapse_note(model, "RegularizedUniformClassifier"):
            warnings.warn(note, CollapseWarning, stacklevel=4)
        return model

    def _multipliers(self) -> Iterator[tuple[Rows, Floats]]:
        """Each output's training rows and their multipliers. A pair has only its classes' rows."""
        if not self.__sklearn_is_fitted__() or self._labels is None:
            return super()._multipliers()
        pairs = zip(self.model_.targets(self._labels), self.model_.solutions, strict=True)
        return ((rows, solution.multipliers) for (rows, _), solution in pairs)

    def decision_function(self, X: Any) -> Floats:
        """Score how strongly each row belongs to each class. These are not probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers, in the columns of the fit.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the output less the value half-way between the class targets, which
            is positive for ``classes_[1]``. With more, the largest column wins. It holds the pairs
            that the class wins, plus less than a third from its summed margins to break ties; or
            with 'one_vs_rest' the class's output less that value.
        """
        margins = self._fitted.margins(checked_inputs(self, X))
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Any) -> Labels:
        """Predict the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers, in the columns of the fit.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of `classes_`.
        """
        return self._fitted.predict(checked_inputs(self, X))

    @property
    def classes_(self) -> Labels:
        coding = self._fitted.coding
        assert coding is not None
        return coding.classes

    @property
    def collapsed_(self) -> bool:
        return any(self._fitted.collapsed)


@dataclass(eq=False, repr=False, kw_only=True)
class _LossClassifier(Classifier, LossMinimizer):
    """The parameters that the uniform and the Manhattan classifier add to `LossMinimizer`."""

    multiclass: str = Settings.multiclass
    targets: Sequence[float] | None = None


class UniformClassifier(_LossClassifier):
    """The paper's classifier: minimise the largest error from two class targets.

    Without hidden layers the fit is exact: a proven global optimum. If the model cannot separate
    two classes, that optimum is a constant, and `collapsed_` is set.

    Parameters
    ----------
    activation : str or Activation, default=None
        'identity', 'leaky_relu', 'relu', 'sigmoid', 'tanh', 'softplus' or your own. It acts on the
        hidden units, or on the output if there are none. None means 'tanh' with hidden layers, and
        otherwise the paper's 'leaky_relu'.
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
        In place of `tol`: an exact fit stops once `loss_` and `lower_bound_` are this close. At
        most 0.1, times the gap between `targets` if they are given.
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
    multiclass : {'one_vs_one', 'one_vs_rest'}, default='one_vs_one'
        With three or more classes: an output for each pair of classes, which then vote, or the
        paper's one for each class.
    targets : (low, high), default=None
        The values fitted to the first and the second of two classes; the output's activation must
        reach both. None means (1, 2), but (0.25, 0.75) for 'sigmoid' and (-0.5, 0.5) for 'tanh'.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    collapsed_ : bool
        Whether any output is no better than a constant. A `CollapseWarning` names the classes.
    coef_ : ndarray of shape (n_outputs, n_features)
        The weights, inside the activation; only without hidden layers. Two classes have one output,
        and more have one for each pair (0, 1), (0, 2), …, (1, 2), … or for each class.
    intercept_ : ndarray of shape (n_outputs,)
        The biases. Only without hidden layers.
    networks_ : list of Network
        All weights, one network for each output.
    loss_ : float
        The largest training error over all outputs, recomputed from the weights.
    lower_bound_ : float
        No weights have a smaller loss. It is 0 where nothing more is proven: in a fit that is not
        convex, or that dropped a direction.
    multipliers_ : ndarray of shape (n_samples,) or (n_outputs, n_samples)
        Each training row's Lagrange multiplier; 0 in a pair that lacks the row's class.
    support_ : ndarray of int
        The training rows that have a nonzero multiplier in any output.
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
    RegularizedUniformClassifier : Learns classes that overlap.

    Examples
    --------
    >>> from nonsmooth import UniformClassifier
    >>> hours, result = [[1], [2], [5], [6]], ["fail", "fail", "pass", "pass"]
    >>> model = UniformClassifier().fit(hours, result)
    >>> model.predict([[3], [4]]).tolist()
    ['fail', 'pass']
    >>> round(model.loss_, 6), model.collapsed_
    (0.125, False)
    """

    _kind = "uniform"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # One row on the wrong side is enough to make the optimum a constant.
        tags.classifier_tags.poor_score = True
        return tags


class ManhattanClassifier(_LossClassifier):
    """Classify by the least sum of absolute errors from two class targets.

    With the identity and no hidden layer the fit is exact: a proven global optimum. For a class
    that is rare or overlaps another, that may be a constant, and `collapsed_` is set.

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
        In place of `tol`: an exact fit stops once `loss_` and `lower_bound_` are this close. At
        most 0.1, times the gap between `targets` if they are given.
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
    multiclass : {'one_vs_one', 'one_vs_rest'}, default='one_vs_one'
        With three or more classes: an output for each pair of classes, which then vote, or the
        paper's one for each class.
    targets : (low, high), default=None
        The values fitted to the first and the second of two classes; the output's activation must
        reach both. None means (1, 2), but (0.25, 0.75) for 'sigmoid' and (-0.5, 0.5) for 'tanh'.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    collapsed_ : bool
        Whether any output is no better than a constant. A `CollapseWarning` names the classes.
    coef_ : ndarray of shape (n_outputs, n_features)
        The weights, inside the activation; only without hidden layers. Two classes have one output,
        and more have one for each pair (0, 1), (0, 2), …, (1, 2), … or for each class.
    intercept_ : ndarray of shape (n_outputs,)
        The biases. Only without hidden layers.
    networks_ : list of Network
        All weights, one network for each output.
    loss_ : float
        The training objective, recomputed from the weights and summed over the outputs.
    lower_bound_ : float
        No weights have a smaller loss. It is 0 where nothing more is proven: in a fit that is not
        convex, or that dropped a direction.
    multipliers_ : ndarray of shape (n_samples,) or (n_outputs, n_samples)
        Each training row's Lagrange multiplier; 0 in a pair that lacks the row's class.
    support_ : ndarray of int
        The training rows that have a nonzero multiplier in any output.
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
    RegularizedUniformClassifier : Learns rare classes.

    Examples
    --------
    One row on the wrong side does not spoil the fit.

    >>> from nonsmooth import ManhattanClassifier
    >>> hours = [[1], [2], [3], [4], [5], [6], [7]]
    >>> result = ["fail", "fail", "pass", "fail", "pass", "pass", "pass"]
    >>> ManhattanClassifier().fit(hours, result).predict([[1], [7]]).tolist()
    ['fail', 'pass']
    """

    _kind = "manhattan"


@dataclass(eq=False, repr=False, kw_only=True)
class RegularizedUniformClassifier(Classifier):
    """The smallest weights that keep each class's largest deviations within a level.

    Both classes of a pair count alike, whatever their sizes, and they may overlap. The units of
    the columns do not matter.

    Parameters
    ----------
    tail_share : float, default=None
        The share of each class whose deviations, the largest, are averaged: 0 gives the max-norm
        and 1 the mean. None follows how far the classes overlap.
    penalty : float, default=None
        The factor on the squared standardised weights. None means 1 over the number of rows.
    rcond : float, default=None
        Directions of the centred, scaled columns that are weaker than this are dropped. None drops
        those that hold only rounding noise, and 0 none.
    multiclass : {'one_vs_one', 'one_vs_rest'}, default='one_vs_one'
        With three or more classes: an output for each pair of classes, which then vote, or the
        paper's one for each class.
    verbose : bool, default=False
        Show a progress bar over the outputs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    collapsed_ : bool
        Whether any output is no better than a constant. A `CollapseWarning` names the classes.
    coef_ : ndarray of shape (n_outputs, n_features)
        The weights that map two classes' rows near 1 and 2. Two classes have one output, and more
        have one for each pair (0, 1), (0, 2), …, (1, 2), … or for each class.
    intercept_ : ndarray of shape (n_outputs,)
        The biases.
    networks_ : list of Network
        All weights, one network for each output.
    settings_ : dict, or a list with one for each output
        The 'tail_share' and 'penalty' that were used, and the 'level' that was reached.
    loss_ : float
        The largest training error over all outputs, recomputed from the weights.
    lower_bound_ : float
        Always 0, since this model does not minimise the loss alone.
    multipliers_ : ndarray of shape (n_samples,) or (n_outputs, n_samples)
        Each training row's Lagrange multiplier; 0 in a pair that lacks the row's class.
    support_ : ndarray of int
        The training rows that have a nonzero multiplier in any output.
    n_iter_ : int
        Iterations, summed over the outputs.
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
    UniformClassifier : The paper's model, which needs classes that it can separate.

    Examples
    --------
    >>> from nonsmooth import RegularizedUniformClassifier
    >>> hours = [[1], [2], [3], [4], [5], [6], [7]]
    >>> result = ["fail", "fail", "pass", "fail", "pass", "pass", "pass"]
    >>> model = RegularizedUniformClassifier().fit(hours, result)
    >>> model.predict([[1], [7]]).tolist()
    ['fail', 'pass']
    >>> sorted(model.settings_)
    ['level', 'penalty', 'tail_share']
    """

    _kind = "regularized_uniform"

    tail_share: float | None = None
    penalty: float | None = None
    rcond: float | None = None
    multiclass: str = Settings.multiclass
    verbose: bool = Settings.progress

    def optimality_problems(
        self, X: Any, y: Any, weights: Any = None, constraints: Any = None
    ) -> NoReturn:
        """Refuse `check_optimality`, whose conditions are those of the loss alone."""
        raise InputError(
            "RegularizedUniformClassifier gives up loss for smaller weights, so the optimality "
            "conditions of the uniform loss do not apply to it. Check a UniformClassifier instead."
        )

    @property
    def settings_(self) -> Any:
        return self._of_each_output("settings")
