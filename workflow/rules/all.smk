from snakemake.utils import min_version

min_version("9.17.3")


include: "common.smk"
include: "reconstruction_common.smk"
include: "study_common.smk"
include: "targets.smk"
include: "data.smk"
include: "tables.smk"
include: "reconstruction.smk"
include: "study.smk"
