"""Scores as tables, figures and pages.

`table.py` gathers what a scenario's table says, `columns.py` and `notes.py` put it into words, and
`formats.py` writes those as Markdown, CSV or LaTeX. Nothing here trains a model or reads a test
label.

A *scenario* is one experiment of the config, and has one table. A *draw* is one of its divisions
into training and test rows, and a *fit* is one model trained on one draw with one seed.
"""
