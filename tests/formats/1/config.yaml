seed: 0
datasets:
  rows: {file: rows.csv, test_share: 0.25, label: outcome}
models:
  linear: {kind: uniform, tie_break: min_norm, tolerance: 1e-5}
  hidden: {kind: manhattan, hidden_units: 2, n_starts: 2}
default_models: [linear, hidden]
scenarios:
  sample: {dataset: rows, random_per_class: [5, 5, 5], repeats: 2}
