# For `snakemake --sdm conda`: the libraries of pyproject.toml, the numeric ones as constraints.txt
# pins them. Jobs run the same `nonsmooth` package as Snakemake does, so it is not listed.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock
      - jinja2
      - jsonschema
      - matplotlib
      - msgspec
      - numpy==2.4.6
      - pandas
      - python-calamine
      - pyyaml
      - referencing
      - requests
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - sktime
      - tqdm
      - urllib3
