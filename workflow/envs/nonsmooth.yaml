# For `snakemake --sdm conda` in a checkout. Snakemake builds it in .snakemake/conda, which like
# this folder is two levels below the checkout.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint ../../constraints.txt
      - --editable ../..
