# Every kind of split, on data that sktime ships, in seconds and with no download:
#   snakemake --cores 2 --configfile config/small.yaml
# These keys are merged over config.yaml and study.yaml.
datasets:
  GunPoint: {sktime: GunPoint}
  ItalyPowerDemand: {sktime: ItalyPowerDemand}
  ArrowHead: {sktime: ArrowHead}
  OSULeaf: {sktime: OSULeaf}

scenarios:
  small_original: {dataset: GunPoint}
  small_swapped: {dataset: GunPoint, swap: true}
  small_balanced:
    dataset: GunPoint
    swap: true
    first_per_class: [10, 10]
    models: [mse, uniform_basic, uniform_min_norm, uniform_literal]
  small_unbalanced: {dataset: GunPoint, swap: true, first_per_class: [18, 2]}
  small_random: {dataset: GunPoint, swap: true, random: 20, repeats: 3}
  small_pruned: {dataset: GunPoint, prune: {count: 10}}
  small_tolerance: {dataset: ItalyPowerDemand, prune: {tolerance: 1e-7}}
  small_three_classes: {dataset: ArrowHead}
  depths_cusp: &few {sweep: {hidden_units: [2, [2, 2]]}}
  depths_runge: *few
  depths_bump: *few

only:
  - small_original
  - small_swapped
  - small_balanced
  - small_unbalanced
  - small_random
  - small_pruned
  - small_tolerance
  - small_three_classes

# This tries the machinery alone: on other data, the verdicts say nothing about the paper.
reconstruction: {dataset: GunPoint, runs: 40, tables: [6, 10, 11]}

study:
  datasets: [GunPoint, ItalyPowerDemand]
  resamples: 2
  rare_groups: {datasets: [OSULeaf], resamples: 4}
  measurements:
    synthetic: [uniform]
    datasets: [ItalyPowerDemand]
    simulators: [pendulum]
    sizes: [20, 200]
    resamples: 3
