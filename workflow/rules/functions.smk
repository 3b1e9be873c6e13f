from nonsmooth.experiment.functions import FUNCTIONS
from nonsmooth.models.settings import NONSMOOTH_KINDS


rule function_fit:
    """Approximate one function with one hidden layer, in one loss."""
    input:
        RECORDS_BEGAN,
    output:
        "results/extensions/functions/{function}/{loss}.json",
    log:
        "results/logs/extensions/functions/{function}/{loss}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        job=lambda w: plan.function_job(w.function, w.loss),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --out {output:q} <<< {params.job:q}"


rule function_table:
    """Tabulate the approximations, and plot their errors."""
    input:
        expand(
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
        job=job("function_table:table"),
    shell:
        "exec nonsmooth-job --parent $PPID --log {log:q} --models {input:q}"
        " --outs {output.tables:q} --figure {output.figure:q} <<< {params.job:q}"
