rule dataset:
    """Fetch and verify a data set. Compute nodes often have no network, so this runs locally."""
    input:
        RECORDS_BEGAN,
    output:
        "data/datasets/{dataset}.npz",
    log:
        "results/logs/dataset/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        job=lambda wildcards: plan.dataset_job(wildcards.dataset),
        # A param that takes `output` is no rerun trigger, and a time-out should not be one.
        sources=lambda wildcards, output: plan.sources_text(),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --where {params.sources:q} --out {output:q}"
        " <<< {params.job:q}"
