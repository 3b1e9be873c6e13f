# micromamba create --file environment.yml && micromamba activate nonsmooth
# pyproject.toml declares the dependencies, and constraints.txt pins them.
name: nonsmooth
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
