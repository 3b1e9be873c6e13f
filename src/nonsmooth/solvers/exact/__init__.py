"""The exact solver of a model without hidden layers. Start reading at `fit.py`.

| Step | Modules |
|---|---|
| Choose coordinates | `backends`, over `solvers.linalg`; `sampling` for very many rows |
| Pose the loss as a `programme` | `level_search` for the max-norm, `least_absolute` for L1 |
| Solve it | `interior_point`, then `exchange`, `long_step` or `face_projection` |
| Solve it on few rows | `row_generation` for the max-norm, `screening` for L1 |
| Break ties | `minimum_norm` |
| Prove the result | `certificate`, `feasibility`, with the table in `tolerances` |
"""
