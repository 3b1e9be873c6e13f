from nonsmooth.paper.published import PAPER_DATASET

DESIGN = plan.config.reconstruction
POPULATIONS = DESIGN.populations()
PUBLISHED_NAMES = [table.name for table in DESIGN.published()]


rule reconstruction:
    """Each published number against many seeded runs of its method."""
    input:
        "results/reconstruction/report.html",
        "results/reconstruction/overview.md",


rule population_split:
    """Choose the rows of each run on one published table."""
    input:
        dataset=f"data/datasets/{DESIGN.dataset}.npz",
    output:
        split="results/reconstruction/splits/{population}.npz",
    log:
        "results/logs/reconstruction/split/{population}.log",
    wildcard_constraints:
        population="|".join(POPULATIONS),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        run=step("split:scenario"),
        code=fingerprint(*TRAINING, "pipeline/steps/split.py"),
        settings=lambda w: settings(
            name=w.population,
            rows=POPULATIONS[w.population].seeded_split(plan.config.seed),
        ),
    shell:
        RUN


rule population_fit:
    """Run one method many times on one published table, and store its predictions."""
    input:
        dataset=f"data/datasets/{DESIGN.dataset}.npz",
        split="results/reconstruction/splits/{population}.npz",
    output:
        fits="results/reconstruction/fits/{population}/{method}.npz",
    log:
        "results/logs/reconstruction/fit/{population}/{method}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        run=step("population:fit"),
        code=fingerprint(*TRAINING, "pipeline/steps/population.py"),
        settings=lambda w: settings(
            spec=POPULATIONS[w.population].spec(w.method), seed=plan.config.seed
        ),
    shell:
        RUN


rule reconstruction_report:
    """Score the runs, test each published number, and write the tables, figures and page."""
    input:
        dataset=f"data/datasets/{DESIGN.dataset}.npz",
        splits=expand("results/reconstruction/splits/{name}.npz", name=POPULATIONS),
        fits=[
            f"results/reconstruction/fits/{name}/{model}.npz"
            for name, population in POPULATIONS.items()
            for model in population.models
        ],
    output:
        tables=expand(
            "results/reconstruction/tables/{name}.{format}",
            name=PUBLISHED_NAMES,
            format=["md", "csv", "tex"],
        ),
        figures=expand(
            "results/reconstruction/figures/{name}.{format}",
            name=PUBLISHED_NAMES,
            format=["pdf", "svg"],
        ),
        verdicts="results/reconstruction/verdicts.csv",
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
        run=step("reconstruction:report"),
        code=fingerprint(*EVERYTHING),
        published=settings(tables=DESIGN.published()),
        settings=planned(
            lambda w: settings(
                design=DESIGN,
                seed=plan.config.seed,
                on_paper_data=plan.dataset(DESIGN.dataset) == PAPER_DATASET,
            )
        ),
    shell:
        RUN
