rule study_split:
    """Draw a data set's resamples for every cell; all models share them."""
    input:
        "data/datasets/{dataset}.npz",
    output:
        split="results/study/splits/{dataset}.npz",
        design="results/study/splits/{dataset}.json",
    log:
        "results/logs/study/split/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 3),
        runtime=10,
    params:
        job=lambda w: plan.study_split_job(w.dataset),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input:q}"
        " --out {output.split:q} --design {output.design:q} <<< {params.job:q}"


rule study_fit:
    """Train one model on every resample of one data set."""
    input:
        dataset="data/datasets/{dataset}.npz",
        split="results/study/splits/{dataset}.npz",
        design="results/study/splits/{dataset}.json",
    output:
        "results/study/fits/{dataset}/{model}.npz",
    log:
        "results/logs/study/fit/{dataset}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 5),
        runtime=120,
    params:
        job=lambda w: plan.study_fit_job(w.dataset, w.model),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input.dataset:q} --split {input.split:q}"
        " --design {input.design:q} --out {output:q} <<< {params.job:q}"


rule study_score:
    """Score every fit on one data set."""
    input:
        dataset="data/datasets/{dataset}.npz",
        split="results/study/splits/{dataset}.npz",
        design="results/study/splits/{dataset}.json",
        fits=lambda w: [
            f"results/study/fits/{w.dataset}/{model}.npz"
            for model in plan.section("study")["models"]
        ],
    output:
        "results/study/scores/{dataset}.csv",
    log:
        "results/logs/study/score/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=10,
    params:
        job=lambda w: plan.study_score_job(w.dataset),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --dataset {input.dataset:q} --split {input.split:q}"
        " --design {input.design:q} --fits {input.fits:q} --out {output:q} <<< {params.job:q}"


rule study_report:
    """Test the hypothesis across the data sets, and write the study's page."""
    input:
        scores=lambda w: expand(
            "results/study/scores/{name}.csv", name=plan.section("study")["datasets"]
        ),
        designs=lambda w: expand(
            "results/study/splits/{name}.json", name=plan.section("study")["datasets"]
        ),
    output:
        page=report(
            "results/study/report.html",
            caption="../report/study.rst",
            category="Study",
            labels={"item": "report"},
        ),
        scores="results/study/scores.csv",
        overview="results/study/overview.md",
        figure=report(
            "results/study/hypothesis.svg",
            caption="../report/hypothesis.rst",
            category="Study",
            labels={"item": "hypothesis"},
        ),
    log:
        "results/logs/study/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(800, 15),
        runtime=20,
    params:
        job=lambda w: plan.study_report_job(),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --scores {input.scores:q} --designs {input.designs:q} --page {output.page:q}"
        " --out {output.scores:q} --overview {output.overview:q} --figure {output.figure:q} <<< {params.job:q}"
