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

# The live figures in docs/performance.md: make bench DATA=FOLDER
bench: ENGLISH = $(DATA)/librispeech-test-other $(DATA)/fleurs-en:en_long --from en
bench: .venv/test.installed
	$(BIN)/booth bench live $(ENGLISH) --to fr,de
	$(BIN)/booth bench capacity $(ENGLISH) --to fr --first 4

.venv/run.installed: EXTRAS := cpu,export
.venv/test.installed: EXTRAS := dev
.venv/%.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	touch $@
