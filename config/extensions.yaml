# Scenarios that only `snakemake extensions` runs. config.yaml is laid over these entries.
datasets:
  function_cusp: {function: cusp}
  function_runge: {function: runge}
  function_abs: {function: abs}
  function_wave: {function: wave}
  function_bump: {function: bump}

models:
  uniform_network: {kind: uniform, hidden_units: 5, activation: tanh}
  manhattan_network: {kind: manhattan, hidden_units: 5, activation: tanh}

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
