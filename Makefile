# Each target installs what it needs into $(VENV). Only Python 3.10 or later is assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint
.DEFAULT_GOAL := demo

demo: $(VENV)/installed-demo
	$(BIN)/warpbuild build --kernels softmax --out build/demo
	$(BIN)/python examples/demo.py build/demo

test: $(VENV)/installed-test
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist loadfile -m "not slow" $(PYTEST_FLAGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
