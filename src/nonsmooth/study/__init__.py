"""Three questions that test, on many data sets, where the max-norm beats other losses.

`design` has their config, and `trials` samples, fits and scores all in one way. `hypothesis`,
`rare_groups` and `measurements` each judge one question's scores, and make its tables and figure.
docs/study.md gives the method and the answers.
"""
