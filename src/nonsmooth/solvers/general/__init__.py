"""Exact linear fits with sparse inputs, bounds, constraints or a penalty, by interior points."""
