# The targets that can be named on the command line, beside the default and `reconstruction`.
rule literal:
    """The tables again, with the paper's solver exactly as it is written in each."""
    input:
        lambda wildcards: suite_files("literal/"),


rule extensions:
    """The tables again for other losses, activations and a hidden layer; function approximations."""
    input:
        lambda wildcards: suite_files("extensions/"),
        "results/extensions/functions.md",


rule figures:
    """A figure for every scenario, also for those that get none by default."""
    input:
        figure_files("", plan.scenarios("")),


rule study:
    """The paper's hypothesis, tested on many data sets."""
    input:
        lambda wildcards: study_files(),
