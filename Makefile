PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# cpu, gpu or webgpu. The first two can't share an environment.
RUNTIME ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu)

# See tests/workers.py.
DEAL := --dist loadgroup --no-loadscope-reorder
# Tests start Python dozens of times, and each start would compile whatever it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install check test lint bench

run: .venv/$(RUNTIME),export.installed
	$(BIN)/booth serve $(ARGS)

install: .venv/$(RUNTIME),dev.installed

# No model, browser, Redis, PyTorch or network.
check: lint
	$(BIN)/pytest --quick --numprocesses 3 $(DEAL) $(ARGS)

# Four workers suit two cores, since many tests wait for speech in real time.
test: install
	$(BIN)/pytest --numprocesses 4 $(DEAL) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/performance.sh "$(DATA)"

.venv/%.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip uninstall --quiet --yes $(if $(filter gpu,$(RUNTIME)),onnxruntime,onnxruntime-gpu) 2>/dev/null
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	find .venv -maxdepth 1 -name "*.installed" ! -name "$(RUNTIME),*" -delete
	touch $@
