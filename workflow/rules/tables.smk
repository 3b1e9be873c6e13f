# From a data set to a report: split, fit, table, figure, summary. all.smk explains the params.
#
# A scenario is one experiment of the config. The wildcard `suite` is a target's folder in results/:
# "" for the default, "literal/" or "extensions/". All suites share the splits and fits. A `design`
# says which of the paper's tables are tested, and `runs` are the fits that they are tested against.
#
# A sweep of data sets has a split and fits for each, named SCENARIO.DATASET.
PARTS = rf"(?:{plan.pattern('scenarios')})(?:\.[\w-]+)?"


rule split:
    """Choose a scenario's training and test rows."""
    input:
        dataset=dataset_file,
    output:
        split="results/splits/{scenario}.npz",
    log:
        "results/logs/split/{scenario}.log",
    wildcard_constraints:
        scenario=PARTS,
    priority: 2
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=30,
    params:
        run=step("training:divide"),
        code=fingerprint(*TRAINING, "pipeline/steps/training.py"),
        settings=lambda w: settings(**plan.split_settings(w.scenario)),
    shell:
        RUN


rule fit:
    """Train one model on one scenario, for all its swept values, training sets and seeds."""
    input:
        dataset=dataset_file,
        split="results/splits/{scenario}.npz",
    output:
        fits="results/fits/{scenario}/{model}.npz",
        models=directory("results/models/{scenario}/{model}"),
    log:
        "results/logs/fit/{scenario}/{model}.log",
    wildcard_constraints:
        scenario=PARTS,
    # Before the short table jobs, which then fill the cores while the last fit ends.
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1500, 10),
        runtime=120,
    params:
        run=step("training:train"),
        code=fingerprint(*TRAINING, "pipeline/steps/training.py"),
        settings=lambda w: settings(**plan.fit_settings(w.scenario, w.model)),
        # A hash of an imported estimator's code, so that a change of it refits the model.
        imported=planned(lambda w: plan.imported_code(w.model)),
    shell:
        RUN


rule table:
    """Score a scenario's stored predictions, and write its table in Markdown, CSV and LaTeX."""
    input:
        datasets=scenario_datasets,
        splits=split_files,
        fits=fit_files,
        runs=lambda w: run_files(plan.paper.design(w.suite, w.scenario)),
    output:
        scores="results/{suite}scores/{scenario}.json",
        tables=[
            report(
                "results/{suite}tables/{scenario}.md",
                caption="../report/table.rst",
                category=suite_label,
                labels={"item": "{scenario}"},
            ),
            "results/{suite}tables/{scenario}.csv",
            "results/{suite}tables/{scenario}.tex",
        ],
    log:
        "results/logs/{suite}table/{scenario}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 3),
        runtime=10,
    params:
        run=step("tables:table"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(
            scenario=plan.scenario(w.suite, w.scenario),
            design=plan.paper.design(w.suite, w.scenario),
        ),
    shell:
        RUN


rule figure:
    """Plot a scenario's curves, or its scores and errors."""
    input:
        datasets=scenario_datasets,
        splits=split_files,
        fits=fit_files,
        scores="results/{suite}scores/{scenario}.json",
    output:
        figures=[
            report(
                "results/{suite}figures/{scenario}.svg",
                caption="../report/figure.rst",
                category=suite_label,
                labels={"item": "{scenario}, figure"},
            ),
            "results/{suite}figures/{scenario}.pdf",
        ],
    log:
        "results/logs/{suite}figure/{scenario}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 3),
        runtime=10,
    params:
        run=step("figure:scenario"),
        code=fingerprint(*EVERYTHING),
        settings=settings(),
    shell:
        RUN


rule functions:
    """Put the tables and figures of the function approximations on one page."""
    input:
        scores=expand("results/extensions/scores/{name}.json", name=plan.functions()),
    output:
        page=report(
            "results/extensions/functions.md",
            caption="../report/functions.rst",
            category="Extensions",
            labels={"item": "function approximation"},
        ),
    log:
        "results/logs/extensions/functions.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(200, 10),
        runtime=10,
    params:
        run=step("tables:collection"),
        code=fingerprint(*EVERYTHING),
        settings=settings(),
    shell:
        RUN


rule summary:
    """Write a row for each fit, and the overview of all tables."""
    input:
        scores=score_files,
        runs=lambda w: run_files(plan.paper.design(w.suite)),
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
        run=step("tables:summary"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(design=plan.paper.design(w.suite)),
    shell:
        RUN


rule exact_optima:
    """Construct exact fits of any test accuracy. No model or table reads them."""
    input:
        dataset=dataset_file,
        split="results/splits/{scenario}.npz",
    output:
        optima="results/exact_optima/{scenario}.json",
    log:
        "results/logs/exact_optima/{scenario}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 10),
        runtime=10,
    params:
        run=step("population:exact_optima"),
        code=fingerprint(
            *TRAINING, "paper/exact_optima.py", "pipeline/steps/population.py"
        ),
        settings=settings(),
    shell:
        RUN


rule report_figures:
    """Plot the data sets and the solver's progress, while other fits run."""
    input:
        datasets=dataset_files,
        fits=traced_files,
    output:
        folder=report(
            directory("results/{suite}figures/report"),
            patterns=["{name}.svg"],
            caption="../report/report_figure.rst",
            category=suite_label,
            labels={"item": "{name}"},
        ),
    log:
        "results/logs/{suite}report_figures.log",
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 2),
        runtime=10,
    params:
        run=step("figure:report"),
        code=fingerprint(*EVERYTHING),
        settings=planned(
            lambda w: settings(
                titles=plan.traced(w.suite).models,
                tolerance=plan.traced(w.suite).tolerance,
            )
        ),
    shell:
        RUN


rule replication_report:
    """Put tables, figures, evidence and provenance on one page."""
    input:
        scores=score_files,
        datasets=dataset_files,
        runs=lambda w: run_files(plan.paper.design(w.suite)),
        folders=report_folders,
        optima=lambda w: expand(
            "results/exact_optima/{name}.json", name=plan.constructed(w.suite)
        ),
        figures=lambda w: figure_files(w.suite, plan.plotted(w.suite), ["svg"]),
    output:
        page=report(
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
        run=step("report:replication"),
        code=fingerprint(*EVERYTHING),
        settings=planned(
            lambda w: settings(
                traced=plan.traced(w.suite).scenario, design=plan.paper.design(w.suite)
            )
        ),
    shell:
        RUN
