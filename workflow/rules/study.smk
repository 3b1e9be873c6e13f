# The study of where the max-norm beats other losses. all.smk explains the params.
#
# It has three questions: hypothesis, rare_groups and measurements. Each fits its models to many
# random training sets, the trials, from each source of rows. A source's `kind` is real, synthetic
# or simulator, and a `batch` is the models that share a job.
rule study_trials:
    """Sample, fit and score one question's trials on one source of rows, for a batch of models."""
    input:
        FRESH,
        dataset=trial_dataset,
    output:
        scores="results/study/trials/{question}/{kind}/{dataset}/{batch}.json",
    log:
        "results/logs/study/{question}/{kind}/{dataset}/{batch}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 5),
        runtime=120,
    params:
        run=step("study:trials"),
        code=fingerprint(
            *TRAINING,
            *("study/design.py", "study/sources.py", "study/trials.py"),
            "pipeline/steps/study.py",
        ),
        settings=lambda w: settings(
            key=w.question,
            question=study().question(w.question).for_one_job(),
            kind=w.kind,
            name=w.dataset,
            models=[(name, plan.model(name)) for name in batch_models(w)],
            seed=plan.config.seed,
        ),
        imported=planned(lambda w: list(map(plan.imported_code, batch_models(w)))),
    shell:
        RUN


rule study_report:
    """Test the hypothesis across the data sets, and write the study's page."""
    input:
        scores=lambda w: trial_files("hypothesis"),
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
        run=step("study_report:answer"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: page_settings("hypothesis"),
    shell:
        RUN


rule study_question:
    """Judge one of the further questions, and write its page."""
    input:
        scores=lambda w: trial_files(w.question),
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
        run=step("study_report:answer"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: page_settings(w.question),
    shell:
        RUN


rule study_summary:
    """Plot the answers to all three questions in one figure."""
    input:
        hypothesis="results/study/scores.csv",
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
        run=step("study_report:summary"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(study=study()),
    shell:
        RUN
