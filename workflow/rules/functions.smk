from nonsmooth.experiment.functions import FUNCTIONS
from nonsmooth.models.settings import NONSMOOTH_KINDS


rule function_fit:
    """Approximate one function with one hidden layer, in one loss."""
    input:
        FRESH,
    output:
        model="results/extensions/functions/{function}/{loss}.json",
    log:
        "results/logs/extensions/functions/{function}/{loss}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        run=step("function_fit:fit"),
        code=fingerprint(*TRAINING, "pipeline/steps/function_fit.py"),
        settings=lambda w: settings(
            function=w.function, loss=w.loss, seed=plan.config.seed
        ),
    shell:
        RUN


rule function_table:
    """Tabulate the approximations, and plot their errors."""
    input:
        models=expand(
            "results/extensions/functions/{function}/{loss}.json",
            function=FUNCTIONS,
            loss=NONSMOOTH_KINDS,
        ),
    output:
        tables=[
            report(
                "results/extensions/functions.md",
                caption="../report/functions.rst",
                category="Extensions",
                labels={"item": "function approximation"},
            ),
            "results/extensions/functions.csv",
            "results/extensions/functions.tex",
        ],
        figure=report(
            "results/extensions/functions.svg",
            caption="../report/errors.rst",
            category="Extensions",
            labels={"item": "error curves"},
        ),
    log:
        "results/logs/extensions/functions.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        run=step("function_table:table"),
        code=fingerprint(*EVERYTHING),
        settings=settings(),
    shell:
        RUN
