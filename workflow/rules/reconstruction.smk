# Testing the paper's numbers. all.smk explains the params that every rule has.
#
# Neither of the paper's methods, a baseline network and a max-norm fit, has one answer. So each
# published number is set against a population: many seeded runs on its table's rows. Its verdict
# says whether it could be one more of them. A `design` pairs the tables with their populations.
wildcard_constraints:
    population=one_of(POPULATIONS),


# Where a scenario of the config reproduces a table, one job trains the baseline for both.
ruleorder: scenario_baseline > population_baseline
ruleorder: scenario_baseline > fit


rule reconstruction:
    """The verdicts on the config's `reconstruction.tables`, with a figure for each."""
    input:
        "results/reconstruction/report.html",
        "results/reconstruction/overview.md",
        "results/reconstruction/verdicts.csv",


rule population_optima:
    """Sample many exact max-norm fits on one published table, in each of two ways."""
    input:
        dataset=population_data,
    output:
        split="results/reconstruction/splits/{population}.npz",
        fits=[f"results/reconstruction/fits/{{population}}/{m}.npz" for m in OPTIMA],
        runs=[f"results/reconstruction/runs/{{population}}/{m}.json" for m in OPTIMA],
    log:
        "results/logs/reconstruction/optima/{population}.log",
    # The longest jobs of a run start first.
    priority: 4
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        run=step("population:optima"),
        code=fingerprint(*POPULATION_CODE),
        settings=lambda w: population_settings(
            w, specs=[POPULATIONS[w.population].spec(model) for model in OPTIMA]
        ),
    shell:
        RUN


rule population_baseline:
    """Run the baseline many times on one published table."""
    input:
        dataset=population_data,
    output:
        fits="results/reconstruction/fits/{population}/baseline.npz",
        runs="results/reconstruction/runs/{population}/baseline.json",
    log:
        "results/logs/reconstruction/baseline/{population}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        run=step("population:baseline"),
        code=fingerprint(*POPULATION_CODE),
        settings=lambda w: baseline_settings(w),
    shell:
        RUN


rule scenario_baseline:
    """Run the baseline many times on one published table, and keep the runs as its scenario's."""
    input:
        dataset=population_data,
    output:
        fits="results/reconstruction/fits/{population}/baseline.npz",
        runs="results/reconstruction/runs/{population}/baseline.json",
        scenario_fits=f"results/fits/{{population}}/{plan.paper.baseline}.npz",
        models=directory(f"results/models/{{population}}/{plan.paper.baseline}"),
    log:
        f"results/logs/fit/{{population}}/{plan.paper.baseline}.log",
    wildcard_constraints:
        population=one_of(SHARED),
    priority: 3
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        run=step("population:scenario_baseline"),
        code=fingerprint(*POPULATION_CODE),
        settings=lambda w: baseline_settings(
            w, scenario_recipe=plan.split(w.population)
        ),
    shell:
        RUN


rule verdicts:
    """Test each published number against its population."""
    input:
        runs=lambda w: run_files(verdicts_design()),
    output:
        csv=report(
            "results/reconstruction/verdicts.csv",
            caption="../report/verdicts.rst",
            category="Replication",
            labels={"item": "verdicts"},
        ),
    log:
        "results/logs/reconstruction/verdicts.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    params:
        run=step("tables:verdicts"),
        code=fingerprint(*EVERYTHING),
        settings=lambda w: settings(design=verdicts_design()),
    shell:
        RUN


rule paper_tables:
    """Put the run's published tables in one LaTeX file."""
    input:
        scores=expand("results/scores/{name}.json", name=plan.paper.judged),
        runs=run_files(plan.paper.design("")),
    output:
        latex=report(
            "results/tables.tex",
            caption="../report/paper_tables.rst",
            category="Replication",
            labels={"item": "all published tables"},
        ),
    log:
        "results/logs/paper_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    params:
        run=step("tables:paper_tables"),
        code=fingerprint(*EVERYTHING),
        settings=settings(design=plan.paper.design("")),
    shell:
        RUN


rule paper_figures:
    """Plot the published numbers among our runs."""
    input:
        runs=run_files(plan.paper.design("")),
    output:
        folder=report(
            directory("results/figures/paper"),
            patterns=["{name}.svg"],
            caption="../report/reconstruction.rst",
            category="Replication",
            labels={"item": "{name}"},
        ),
    log:
        "results/logs/paper_figures.log",
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
        runtime=10,
    params:
        run=step("report:paper_figures"),
        code=fingerprint(*EVERYTHING),
        settings=settings(design=plan.paper.design("")),
    shell:
        RUN


rule reconstruction_report:
    """Write the verdicts' own tables, a figure for each, and their page."""
    input:
        runs=run_files(plan.paper.reconstruction),
    output:
        tables=expand(
            "results/reconstruction/tables/{name}.{format}",
            name=RECONSTRUCTED,
            format=["md", "csv", "tex"],
        ),
        figures=expand(
            "results/reconstruction/figures/{name}.{format}",
            name=RECONSTRUCTED,
            format=["pdf", "svg"],
        ),
        overview="results/reconstruction/overview.md",
        page=report(
            "results/reconstruction/report.html",
            caption="../report/reconstruction.rst",
            category="Reconstruction",
            labels={"item": "report"},
        ),
    log:
        "results/logs/reconstruction/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=20,
    params:
        run=step("report:reconstruction"),
        code=fingerprint(*EVERYTHING),
        settings=settings(design=plan.paper.reconstruction),
    shell:
        RUN
