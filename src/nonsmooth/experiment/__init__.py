"""Experiments on a data set: dividing its rows, training models on them, and scoring the models.

The words, in the order in which the data flow:

- A *split* is a recipe for dividing the rows, such as five folds (`splits.py`).
- A *draw* is one division that it yields: training rows and test rows (`draws.py`).
- A *fit* is one model trained on one draw with one seed, and its predictions (`training.py`).
- A *score* is a number that compares those with the test labels (`scoring.py`).
- A *sweep* repeats all this over lists of values, each combination being a *point* (`sweeps.py`).
"""
