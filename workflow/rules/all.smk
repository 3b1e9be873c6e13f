# All rules of the workflow. Each that does work runs one function of nonsmooth.pipeline.steps:
#
#   params.run        names it, and hands it the rule's named inputs and outputs as paths;
#   params.settings   holds its other arguments, so that a change of the config reruns the job;
#   params.code       is a hash of the code that it runs, so that a change of that does too.
#
# `mem_mb` is in megabytes and `runtime` in minutes. They are what a job asks of a cluster, and
# `memory(a, b)` is a megabytes, and b more for each megabyte of input.
from snakemake.utils import min_version

min_version("9.17.3")


include: "common.smk"
include: "targets.smk"
include: "data.smk"
include: "tables.smk"
include: "reconstruction.smk"
include: "study.smk"
