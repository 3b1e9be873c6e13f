"""Approximations of a function over its whole domain, rather than fits to given rows."""
