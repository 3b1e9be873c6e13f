rule split:
    """Choose a scenario's training and test rows."""
    input:
        dataset_file,
    output:
        "results/splits/{scenario}.npz",
    log:
        "results/logs/split/{scenario}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=30,
    params:
        job=lambda w: plan.split_job(w.scenario),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input:q}"
        " --out {output:q} <<< {params.job:q}"


rule fit:
    """Train one model on one scenario, for all its draws and seeds."""
    input:
        dataset=dataset_file,
        split="results/splits/{scenario}.npz",
    output:
        fits="results/fits/{scenario}/{model}.npz",
        models=directory("results/models/{scenario}/{model}"),
    log:
        "results/logs/fit/{scenario}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 10),
        runtime=120,
    params:
        job=lambda w: plan.fit_job(w.scenario, w.model),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input.dataset:q} --split {input.split:q}"
        " --out {output.fits:q} --folder {output.models:q} <<< {params.job:q}"


rule score:
    """Compare a scenario's stored predictions with the test labels."""
    input:
        dataset=dataset_file,
        split="results/splits/{scenario}.npz",
        fits=fit_files,
    output:
        "results/{suite}scores/{scenario}.json",
    log:
        "results/logs/{suite}score/{scenario}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 3),
        runtime=10,
    params:
        job=lambda w: plan.score_job(w.suite, w.scenario),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input.dataset:q} --split {input.split:q}"
        " --fits {input.fits:q} --out {output:q} <<< {params.job:q}"


rule table:
    """Write a scenario's table in Markdown, CSV and LaTeX."""
    input:
        "results/{suite}scores/{scenario}.json",
    output:
        report(
            "results/{suite}tables/{scenario}.md",
            caption="../report/table.rst",
            category=suite_label,
            labels={"item": "{scenario}"},
        ),
        "results/{suite}tables/{scenario}.csv",
        "results/{suite}tables/{scenario}.tex",
    log:
        "results/logs/{suite}table/{scenario}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(200, 10),
        runtime=10,
    params:
        job=lambda w: plan.table_job(w.suite, w.scenario),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --score {input:q}"
        " --outs {output:q} <<< {params.job:q}"


rule summary:
    """Write a row for each fit, and the overview of all tables."""
    input:
        score_files,
    output:
        csv=report(
            "results/{suite}summary.csv",
            caption="../report/summary.rst",
            category=suite_label,
            labels={"item": "every fit"},
        ),
        overview="results/{suite}overview.md",
    log:
        "results/logs/{suite}summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(200, 10),
        runtime=10,
    params:
        job=lambda w: plan.summary_job(w.suite),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --scores {input:q}"
        " --out {output.csv:q} --overview {output.overview:q} <<< {params.job:q}"


rule exact_optima:
    """Construct exact fits of any test accuracy. No model or table reads them."""
    input:
        dataset=dataset_file,
        split="results/splits/{scenario}.npz",
    output:
        "results/exact_optima/{scenario}.json",
    log:
        "results/logs/exact_optima/{scenario}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=10,
    params:
        job=job("exact_optima:construct"),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input.dataset:q} --split {input.split:q}"
        " --out {output:q} <<< {params.job:q}"


rule replication_report:
    """Put tables, figures, evidence and provenance on one page."""
    input:
        scores=score_files,
        datasets=lambda w: expand(
            "data/datasets/{name}.npz", name=plan.datasets(w.suite)
        ),
        optima=lambda w: expand(
            "results/exact_optima/{name}.json", name=plan.constructed(w.suite)
        ),
    output:
        report(
            "results/{suite}report.html",
            caption="../report/replication.rst",
            category=suite_label,
            labels={"item": "report"},
        ),
    log:
        "results/logs/{suite}report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 2),
        runtime=20,
    params:
        job=lambda w: plan.report_job(w.suite),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --scores {input.scores:q} --datasets {input.datasets:q}"
        " --constructions {input.optima:q} --out {output:q} <<< {params.job:q}"
