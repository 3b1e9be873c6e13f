# Every target builds .venv when it is missing. Pass Snakemake options as ARGS="...".
PYTHON ?= python3
CORES ?= all
BENCHMARKS ?= pipeline sweep many_datasets \
	dense_fits activation_fits real_fits weighted_fits sparse_fits \
	constrained_fits spline_fits grid_fits predicting approximation shallow_networks \
	deep_networks function_fits reading multiclass
LOWEST ?= .venv-lowest
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

WORKERS ?= 2
# Tests that share a run of the pipeline share a worker. BLAS threads would only compete with them.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup

.PHONY: tables reconstruction literal extensions study test test-slow test-lowest lint docs bench pins

tables: .venv/.installed
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

reconstruction literal extensions study: .venv/.installed
	$(BIN)/snakemake $@ --cores $(CORES) $(ARGS)

test: .venv/.installed-test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/.installed-test
	$(PYTEST) -m slow $(ARGS)

# The library on the lowest versions that pyproject.toml allows. They have wheels for Python 3.11 and 3.12.
test-lowest: UV = VIRTUAL_ENV=$(LOWEST) $(LOWEST)/bin/uv --quiet pip
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(UV) compile pyproject.toml --resolution lowest-direct --output-file $(LOWEST)/lowest.txt
	$(UV) install --constraint $(LOWEST)/lowest.txt --editable ".[test]"
	$(LOWEST)/bin/pytest --ignore tests/workflow $(ARGS)

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# The pages link to files all over the repository, so its root is the site's source.
docs: .venv/.installed-docs
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site
	@echo "Open site/index.html"

bench: .venv/.installed-bench .venv/.installed-torch
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

# Pins the newest versions that pyproject.toml allows. Use the oldest Python that it supports.
# A Python too new to have wheels of the pinned versions gets the newest ones instead.
pins:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[slurm,test,lint,docs,bench,torch]"
	{ echo "# The tested versions. Written by 'make pins'."; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu//; s/$$/; python_version < "3.15"/'; \
	} > constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.installed-%: .venv/.installed
	$(INSTALL) ".[$*]"
	touch $@
