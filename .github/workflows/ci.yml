# The same make targets as on your own machine. docs/contributing.md explains them.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [lint, docs, test, test-slow, test-lowest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install LaTeX and PyTorch, without which some tests are skipped
        if: matrix.targets == 'test' || matrix.targets == 'test-slow'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends texlive-latex-base
          make .venv/.installed-torch
      - run: make ${{ matrix.targets }}
      - if: matrix.targets == 'docs'
        uses: actions/upload-artifact@v4
        with:
          name: manual
          path: site
          if-no-files-found: error

  paper:
    name: The paper's tables
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      # The copy of HandOutlines in a Python package, so that the run needs no other host.
      UCR_SOURCES: package
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make tables
      - run: cat results/overview.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: results
          path: |
            results/report.html
            results/summary.csv
            results/tables
          if-no-files-found: error
