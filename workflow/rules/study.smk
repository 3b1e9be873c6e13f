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
        figures=[
            report(
                "results/study/hypothesis.svg",
                caption="../report/hypothesis.rst",
                category="Study",
                labels={"item": "hypothesis"},
            ),
            "results/study/hypothesis.pdf",
        ],
        rankings=directory("results/study/rankings"),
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
            config=plan.excerpt(
                study=[k for k in plan.written["study"] if k not in study().questions],
                models=study().models,
            ),
        ),
    shell:
        RUN


rule study_rare_groups:
    """Hide groups within two classes of one data set; fit and score every model."""
    input:
        dataset="data/datasets/{dataset}.npz",
    output:
        scores="results/study/rare_groups/scores/{dataset}.json",
    log:
        "results/logs/study/rare_groups/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 5),
        runtime=120,
    params:
        run=step("study_trials:rare_groups"),
        code=fingerprint(*TRIALS, "study/rare_groups/trials.py"),
        settings=lambda w: trial_settings(study().rare_groups, name=w.dataset),
        imported=lambda w: imported_code(study().rare_groups),
    shell:
        RUN


rule study_measurements:
    """Fit and score every model on one source of inputs, at every size and under every noise."""
    input:
        FRESH,
        dataset=lambda w: [f"data/datasets/{w.dataset}.npz"] * (w.kind == "real"),
    output:
        scores="results/study/measurements/scores/{kind}/{dataset}.json",
    log:
        "results/logs/study/measurements/{kind}/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 5),
        runtime=120,
    params:
        run=step("study_trials:measurements"),
        code=fingerprint(
            *TRIALS, "study/measurements/trials.py", "study/measurements/sources.py"
        ),
        settings=lambda w: trial_settings(
            study().measurements, kind=w.kind, name=w.dataset
        ),
        imported=lambda w: imported_code(study().measurements),
    shell:
        RUN


rule study_question:
    """Judge one of the further questions, and write its page."""
    input:
        scores=trial_files,
    output:
        page=report(
            "results/study/{question}/report.html",
            caption="../report/question.rst",
            category="Study",
            labels={"item": "{question}"},
        ),
        csv="results/study/{question}/scores.csv",
        overview="results/study/{question}/overview.md",
        figures=multiext("results/study/{question}/figure", ".svg", ".pdf"),
    log:
        "results/logs/study/{question}.log",
    wildcard_constraints:
        question="rare_groups|measurements",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(800, 15),
        runtime=20,
    params:
        run=step("study_questions:report"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(
            name=w.question,
            question=getattr(study(), w.question),
            seed=plan.config.seed,
            config=plan.excerpt(
                study=[w.question], models=getattr(study(), w.question).models
            ),
        ),
    shell:
        RUN


rule study_summary:
    """Draw the answers to all three questions in one figure."""
    input:
        scores="results/study/scores.csv",
        rare_groups="results/study/rare_groups/scores.csv",
        measurements="results/study/measurements/scores.csv",
    output:
        figures=[
            report(
                "results/study/summary.svg",
                caption="../report/answers.rst",
                category="Study",
                labels={"item": "summary"},
            ),
            "results/study/summary.pdf",
        ],
    log:
        "results/logs/study/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(800, 15),
        runtime=20,
    params:
        run=step("study_questions:summary"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(study=study()),
    shell:
        RUN
