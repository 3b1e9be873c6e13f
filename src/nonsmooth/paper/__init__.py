"""The reproduction of "Deep Learning with Nonsmooth Objectives" (arXiv:2107.08800).

Neither of the paper's two methods has one answer, so each published number is set against a
*population*: many equally valid runs. They are made as the paper states or under a *reading*,
another way to read its description. Read the modules in this order:

published
    The numbers that the paper prints.
design
    Which population each number is set against, as stated and under a reading.
populations
    Making a population's runs, and what is kept of them.
consistency
    The test: could a published number be one more of those runs?
verdicts
    The test's outcome for every number, and checks of the test itself.
findings, tables, figures, page
    The outcome in words, in the paper's layout, in pictures, and on one page.
exact_optima
    Exact fits of any test accuracy, which show why a population is needed.
"""
