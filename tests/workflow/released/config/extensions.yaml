# Scenarios that only `snakemake extensions` runs. config.yaml is laid over these entries.
datasets:
  function_cusp: {function: cusp}
  function_runge: {function: runge}
  function_abs: {function: abs}
  function_wave: {function: wave}
  function_bump: {function: bump}
  # With test points past the rows' range too.
  wider_cusp: {function: cusp, margin: 0.1}
  wider_runge: {function: runge, margin: 0.1}
  wider_bump: {function: bump, margin: 0.1}

models:
  uniform_network: {kind: uniform, hidden_units: 5, activation: tanh}
  manhattan_network: {kind: manhattan, hidden_units: 5, activation: tanh}
  tanh_network: {kind: uniform, hidden_units: 5, activation: tanh, n_starts: 2}
  relu_network: {kind: uniform, hidden_units: 5, activation: relu, n_starts: 2}

scenarios:
  function_cusp: &function
    target: extensions
    models: [uniform_network, manhattan_network]
    title: sqrt(abs(x - 0.25))
    dataset: function_cusp
    sweep: {hidden_units: [5]}
  function_runge:
    <<: *function
    title: 1 / (1 + 25 x^2)
    dataset: function_runge
    sweep: {hidden_units: [4]}
  function_abs:
    <<: *function
    title: abs(x)
    dataset: function_abs
    sweep: {hidden_units: [6]}
  function_wave:
    <<: *function
    title: exp(x) sin(6 x)
    dataset: function_wave
    sweep: {hidden_units: [5]}
  function_bump:
    <<: *function
    title: exp(-2 (x1^2 + x2^2))
    dataset: function_bump
    sweep: {hidden_units: [8]}

  # The worst error against the number of weights, for each depth and activation.
  depths_cusp: &depths
    target: extensions
    models: [tanh_network, relu_network]
    title: Depths for sqrt(abs(x - 0.25))
    dataset: wider_cusp
    columns: [n_weights, train_loss, max_error_inside, max_error_outside, verdict]
    sweep:
      hidden_units: [4, 8, 16, [3, 2], [4, 4], [6, 6], [3, 2, 2], [3, 3, 3], [5, 4, 4]]
  depths_runge: {<<: *depths, title: Depths for 1 / (1 + 25 x^2), dataset: wider_runge}
  depths_bump: {<<: *depths, title: Depths for exp(-2 (x1^2 + x2^2)), dataset: wider_bump}
