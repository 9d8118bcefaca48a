PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/run.installed
	$(BIN)/booth serve $(ARGS)

test: .venv/test.installed
	$(BIN)/pytest $(ARGS)

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/test.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/performance.sh "$(DATA)"

.venv/run.installed: EXTRAS := cpu,export
.venv/test.installed: EXTRAS := dev
.venv/%.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	touch $@
