datasets:
  wells:
    {file: rows.csv, label: reading, task: regression, group: patient, weight: w, dates: [day],
     missing: mark, missing_values: [ND]}
  kinds:
    {file: rows.csv, label: site, group: patient, ignore: [day, w], missing: drop, missing_values: [ND]}
models:
  limited: {kind: manhattan, quantile: 0.75, weighted: true, constraints: [{A: [0, 1, -1, 0, 0, 0], lb: 1}]}
  tuned: {kind: regularized_uniform, tune: {penalty: [0.1, 10]}}
  signed: {kind: uniform, targets: [-1, 1], slope: 0.1}
default_models: [limited]
scenarios:
  upper: {dataset: wells, folds: 5, models: [limited]}
  many: {folds: 2, models: [tuned, signed], columns: [top_k_accuracy], sweep: {dataset: [kinds]}}
