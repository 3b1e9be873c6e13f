from nonsmooth.project import WORKFLOW


include: WORKFLOW / "rules" / "all.smk"


rule all:
    """The tables of every scenario, their summary and the report."""
    input:
        suite_files(""),
