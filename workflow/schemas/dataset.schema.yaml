$schema: https://json-schema.org/draft/2020-12/schema
description: >-
  One data set. Name it in exactly one way: `ucr`, `sktime`, `train` with `test`, or `file` with
  `test_share`.
type: object
additionalProperties: false
dependentRequired:
  train: [test]
  test: [train]
  file: [test_share]
  test_share: [file]
  seed: [file]
properties:
  ucr:
    description: A data set of the UCR archive, taken from the first of `sources` that has it.
    type: string
  sktime:
    description: A data set that sktime ships, such as GunPoint. It needs no download.
    type: string
  train:
    description: The file of training rows.
    type: string
    minLength: 1
  test:
    description: The file of test rows.
    type: string
    minLength: 1
  file:
    description: One file, to be divided by `test_share`.
    type: string
    minLength: 1
  test_share:
    description: The share of each class in `file` that is held out for testing, such as 0.3.
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
  seed:
    description: The seed of the division by `test_share`. The default is 0.
    type: integer
    minimum: 0
  label:
    description: The label column, by name or by position (0 is the first, -1 the last).
    type: [string, integer]
  ignore:
    description: Columns that are not features, by name or position.
    type: array
    items: {type: [string, integer]}
  keep:
    description: Columns that look like identifiers but are features, by name or position.
    type: array
    items: {type: [string, integer]}
  header:
    description: Whether the table's first row holds the names of the columns.
    type: boolean
  skip_rows:
    description: The number of lines above the table.
    type: integer
    minimum: 0
    maximum: 1000000
  separator:
    description: What stands between the cells of a text file.
    enum: [",", ";", "|", tab, space, "\t", " "]
  decimal:
    description: The decimal mark.
    enum: [".", ","]
  encoding:
    description: The encoding of a text file, such as cp1252.
    type: string
  sheet:
    description: The sheet of a workbook, by name or by position from 0.
    type: [string, integer]
  missing:
    description: >-
      What to do with a missing value: `refuse` the file (the default), `drop` the row, or
      `interpolate` along the row.
    enum: [refuse, drop, interpolate]
  length:
    description: Resample every series to this many values. Series of unequal length need it.
    type: integer
    minimum: 2
    maximum: 1000000
  unseen_labels:
    description: >-
      What to do with a test row whose label no training row has: `refuse` the file (the default)
      or `drop` the row.
    enum: [refuse, drop]
