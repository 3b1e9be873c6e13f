rule study_split:
    """Draw a data set's resamples for every cell; all models share them."""
    input:
        dataset="data/datasets/{dataset}.npz",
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
        run=step("study:split"),
        code=fingerprint(*TRAINING, "study/design.py", "pipeline/steps/study.py"),
        settings=lambda w: settings(
            name=w.dataset, grid=study().grid, seed=plan.config.seed
        ),
    shell:
        RUN


rule study_fit:
    """Train one model on every resample of one data set."""
    input:
        dataset="data/datasets/{dataset}.npz",
        split="results/study/splits/{dataset}.npz",
        design="results/study/splits/{dataset}.json",
    output:
        fits="results/study/fits/{dataset}/{model}.npz",
    log:
        "results/logs/study/fit/{dataset}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 5),
        runtime=120,
    params:
        run=step("study:fit"),
        code=fingerprint(*TRAINING, "study/design.py", "pipeline/steps/study.py"),
        settings=lambda w: settings(
            spec=plan.model(w.model), seed=plan.model_seed(w.model)
        ),
        imported=planned(lambda w: plan.imported_code(w.model)),
    shell:
        RUN


rule study_score:
    """Score every fit on one data set."""
    input:
        dataset="data/datasets/{dataset}.npz",
        split="results/study/splits/{dataset}.npz",
        design="results/study/splits/{dataset}.json",
        fits=lambda w: [
            f"results/study/fits/{w.dataset}/{model}.npz" for model in study().models
        ],
    output:
        scores="results/study/scores/{dataset}.csv",
    log:
        "results/logs/study/score/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=10,
    params:
        run=step("study_score:score"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(name=w.dataset, models=study().models),
    shell:
        RUN


rule study_report:
    """Test the hypothesis across the data sets, and write the study's page."""
    input:
        scores=lambda w: expand(
            "results/study/scores/{name}.csv", name=study().datasets
        ),
        designs=lambda w: expand(
            "results/study/splits/{name}.json", name=study().datasets
        ),
    output:
        page=report(
            "results/study/report.html",
            caption="../report/study.rst",
            category="Study",
            labels={"item": "report"},
        ),
        csv="results/study/scores.csv",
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
        run=step("study_report:report"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(
            study=study(),
            specs={name: plan.model(name) for name in study().models},
            seed=plan.config.seed,
            config=plan.excerpt(study=plan.written["study"], models=study().models),
        ),
    shell:
        RUN
