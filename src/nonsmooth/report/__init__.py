"""Scores as tables, figures and pages.

`table.py` gathers what a scenario's table says, `columns.py` and `notes.py` put it into words, and
`formats.py` writes those as Markdown, CSV or LaTeX. Nothing here trains a model or reads a test
label.
"""
