PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: report serve test lint bench

report: $(VENV)/with-base
	$(BIN)/derivant report -o report.html

serve: $(VENV)/with-base
	$(BIN)/derivant serve

test: $(VENV)/with-dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".$(if $(filter base,$*),,[$*])"
	touch $@
