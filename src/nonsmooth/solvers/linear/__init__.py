"""The linear algebra and optimisation steps that the exact solvers share."""
