# Snakemake reads this on every run from this folder.
# The jobs are short, so solving an integer programme to order them costs more than it saves.
scheduler: greedy
rerun-incomplete: true
