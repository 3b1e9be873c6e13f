import pytest


@pytest.fixture
def keep_sparse(monkeypatch):
    """Small sparse inputs are fitted as dense ones. This makes them test the sparse back end."""
    monkeypatch.setattr("nonsmooth.solvers.exact.fit.SMALL_WORK", 0)
