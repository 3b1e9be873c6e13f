# For Snakemake's workflow catalogue.
usage:
  mandatory-flags:
    desc: >-
      None. The rules import the `nonsmooth` package, so first install this repository with pip in
      Snakemake's environment, and run `nonsmooth init .` in the project's folder. That keeps any
      deployed config, and runs the rules of the installed version.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
