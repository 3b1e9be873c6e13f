# snakemake --profile workflow/profiles/slurm
# Needs the `slurm` extra, and a folder and environment that the nodes share.
executor: slurm
jobs: 50
local-cores: 2
latency-wait: 30
keep-going: true

# Add what your cluster asks for:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# Each rule states its own threads, memory and run time. To change them:
# set-resources:
#   fit: {mem_mb: 8000, runtime: 600}
