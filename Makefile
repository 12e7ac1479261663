PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable

.PHONY: run test quick gpu-check lint install pins

run: .venv/installed-to-serve
	$(BIN)/medleaf serve

test: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

quick: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile -m "not slow"

# It installs nothing, so that it needs no network. ARTICLES may name PubMed XML to tag instead of synthetic texts.
gpu-check: BIN_PYTHON = $(or $(wildcard $(BIN)/python),$(PYTHON))
gpu-check:
	$(BIN_PYTHON) -m benchmarks.gpu $(ARTICLES)
	$(BIN_PYTHON) -m pytest -m gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed-to-serve: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]'
	@# Compile the tagger now, or each of the tests' processes would.
	MEDLEAF_DEVICE=cpu $(BIN)/python -c 'import medleaf; medleaf.Tagger.load("starter")'
	touch $@ .venv/installed-to-serve

# Pin what .venv holds now. A build label such as +cpu would tie the pin to one package index.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
