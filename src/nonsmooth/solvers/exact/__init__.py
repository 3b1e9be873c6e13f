"""The exact solver of a model without hidden layers. Start reading at `fit.py`.

| Step | Modules |
|---|---|
| Choose coordinates | `backends`, over `solvers.linalg`; `sampling` for very many rows |
| Pose the loss as a `programme` | `level_search` for the max-norm, `least_absolute` for L1 |
| Solve it | `interior_point`, then `exchange`, `long_step` or `face_projection` |
| Solve it on few rows | `row_generation` for the max-norm, `screening` for L1 |
| Break ties | `minimum_norm`, by the methods of `quadratic` |
| Prove the result | `certificate`, `feasibility`, with the table in `tolerances` |

| Word | Meaning |
|---|---|
| Limit | A bound on one weight, or a linear constraint on several |
| Level, band | A value of the max-norm loss, and the interval in which it keeps each prediction |
| Edge, room | An end of that interval, and how far a prediction is from it |
| Term | One piecewise linear part of a programme: a row of the L1 loss, an edge, or a limit |
| Imbalance | What the multipliers leave of the gradient, which is zero at an optimum |
| Pinned row | One that every optimum predicts alike, as its multiplier shows |
| Heavy row | One whose weight is so large that it magnifies the rounding of its prediction |
"""
