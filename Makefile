# `make` builds Table 3 and prints it. `make test` runs the tests. Each sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: table test test-slow lint

table: .venv/installed
	@$(BIN)/bertgrams run -j8 results/table3.csv
	@$(BIN)/python -m bertgrams.paper.legend results

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: .venv/installed
	$(BIN)/pytest -m slow -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/python tests/lint_workflow.py

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --quiet --disable-pip-version-check --constraint requirements.txt --editable ".[dev,cluster,datatrove,trl]"
	touch $@
