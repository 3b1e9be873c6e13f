# Reading the data sets. all.smk explains the params that every rule has.
rule dataset:
    """Fetch and verify a data set. Compute nodes often have no network, so this runs locally."""
    input:
        FRESH,
    output:
        dataset="data/datasets/{dataset}.npz",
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
        run=step("dataset:prepare", sources=plan.config.sources),
        code=fingerprint(*READING, "pipeline/steps/dataset.py"),
        settings=planned(
            lambda w: settings(name=w.dataset, spec=plan.dataset(w.dataset))
        ),
        # Tells the engine to keep the old file until a new download has succeeded.
        fetched=lambda w: "ucr" in plan.dataset(w.dataset),
        # Reads the data set again when its local files or its sources change.
        state=planned(lambda w: plan.source_state(w.dataset)),
    shell:
        RUN
