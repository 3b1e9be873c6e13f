"""The linear algebra under the solvers: the rank, the dense basis and the sparse design."""
