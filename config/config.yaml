# The paper's experiments. README.md, beside this file, explains every key.
seed: 0

sources:
  order: [folder, archive, package]

datasets:
  HandOutlines: {ucr: HandOutlines}
  # mine: {train: a.csv, test: b.csv, label: outcome}

models:
  mse: {kind: mse}
  uniform_basic: {kind: uniform, tie_break: basic}
  uniform_min_norm: {kind: uniform, tie_break: min_norm}
  uniform_literal: {kind: uniform, tie_break: solver}
  # The rest serve `snakemake extensions`, and some of them the study and regression.
  least_squares: {kind: least_squares}
  regularized_uniform: {kind: regularized_uniform}
  manhattan: {kind: manhattan}
  manhattan_sigmoid: {kind: manhattan, activation: sigmoid}
  # With targets 1 and 2 the Leaky ReLU's slope changes no score. With these it does.
  uniform_signed: {kind: uniform, targets: [-1, 1]}
  uniform_signed_slope: {kind: uniform, targets: [-1, 1], slope: 0.1}
  uniform_softplus: {kind: uniform, activation: softplus}
  uniform_hidden_tanh: {kind: uniform, hidden_units: 10, activation: tanh}
  uniform_hidden_sigmoid: {kind: uniform, hidden_units: 10, activation: sigmoid}
  uniform_hidden_softplus: {kind: uniform, hidden_units: 10, activation: softplus}
  uniform_hidden_relu: {kind: uniform, hidden_units: 10, activation: relu}
  uniform_deep_tanh: {kind: uniform, hidden_units: [10, 10], activation: tanh}
  uniform_deep_relu: {kind: uniform, hidden_units: [10, 10], activation: relu}
  manhattan_hidden_tanh: {kind: manhattan, hidden_units: 10, activation: tanh}
  mse_linear: {kind: mse, hidden_units: 0}

default_models: [mse, uniform_basic, uniform_min_norm]
# Added to those on your own files, whose classes may overlap: the plain max-norm cannot learn such.
own_data_models: [regularized_uniform]
# In their place for `task: regression`. The first model of a table is the reference of its tests.
regression_models: [least_squares, uniform_min_norm, manhattan]

scenarios:
  # my_table: {dataset: mine}
  # A scenario with a published table's name and split also gets many runs, and their verdicts.
  table_01: {dataset: HandOutlines}
  table_02: {dataset: HandOutlines, swap: true}
  table_03:
    dataset: HandOutlines
    swap: true
    first_per_class: [10, 10]
    models: &with_literal [mse, uniform_basic, uniform_min_norm, uniform_literal]
  table_04: {dataset: HandOutlines, swap: true, first_per_class: [35, 5], models: *with_literal}
  table_05: {dataset: HandOutlines, swap: true, first_per_class: [5, 35], models: *with_literal}
  table_06: {dataset: HandOutlines, swap: true, first_per_class: [18, 2], models: *with_literal}
  table_07: {dataset: HandOutlines, swap: true, first_per_class: [2, 18], models: *with_literal}
  table_08: {dataset: HandOutlines, swap: true, random: 100, repeats: 10}
  table_09: {dataset: HandOutlines, swap: true, random: 50, repeats: 10}
  table_10: {dataset: HandOutlines, swap: true, random: 20, repeats: 10}
  table_11: {dataset: HandOutlines, swap: true, prune: {count: 46}}
  table_12: {dataset: HandOutlines, swap: true, prune: {count: 181}}
  # The two readings as scenarios of their own, each beside its published table:
  # table_06_reversed:
  #   {dataset: HandOutlines, swap: true, first_per_class: [2, 18], compare_with: table_06}
  # table_11_sorted:
  #   {dataset: HandOutlines, swap: true, prune: {random: 46}, repeats: 20,
  #    sort_test_labels: true, models: [mse], compare_with: table_11}

# only: [table_04]

extensions:
  models:
    - mse
    - uniform_min_norm
    - least_squares
    - regularized_uniform
    - manhattan
    - manhattan_sigmoid
    - uniform_signed
    - uniform_signed_slope
    - uniform_softplus
    - uniform_hidden_tanh
    - uniform_hidden_sigmoid
    - uniform_hidden_softplus
    - uniform_hidden_relu
    - uniform_deep_tanh
    - uniform_deep_relu
    - manhattan_hidden_tanh
    - mse_linear
