# `make` builds Table 3 and prints it. `make test` runs the tests. Each sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --quiet --disable-pip-version-check --constraint requirements.txt --editable

.PHONY: table test test-slow lint

table: .venv/installed
	@$(BIN)/bertgrams run -j8 results/table3.csv
	@$(BIN)/python -m bertgrams.paper.legend results

test: .venv/tools
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: .venv/tools
	$(BIN)/pytest -m slow -n 2

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/python tests/lint_workflow.py

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/tools: .venv/installed
	$(INSTALL) ".[dev,cluster,datatrove,trl]"
	touch $@
