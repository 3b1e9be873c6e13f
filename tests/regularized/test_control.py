import numpy as np

from nonsmooth.study.controls import TunedRidge


def test_the_tuned_ridge_minimises_its_stated_objective():
    rng = np.random.default_rng(0)
    y = np.repeat([1, 2], [30, 10])
    X = (rng.normal(size=(40, 6)) + y[:, None]) * rng.uniform(0.1, 10, 6)
    balance, design = 0.5 / np.bincount(y)[y], np.column_stack([X, np.ones(40)])
    penalty = np.diag(np.append(0.05 * 6 * X.var(axis=0), 0.0))
    weights = np.linalg.solve(design.T * balance @ design + penalty, balance * y @ design)
    scores = TunedRidge(penalty=0.05).fit(X, y).pipeline_.decision_function(X)
    np.testing.assert_allclose(1.5 + scores / 2, design @ weights)
