PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install pins

run: install
	$(BIN)/medleaf serve

test: install
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pin what .venv holds now. A build label such as +cpu would tie the pin to one package index.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
