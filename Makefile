PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet

# One thread for each worker. numba, which some tutorials load, would otherwise raise torch's too.
ONE_THREAD := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1
TESTS ?= --numprocesses auto --dist loadfile

.PHONY: demo test lint docs serve pictures all-pictures benchmark

demo: .venv/.base
	$(BIN)/sharp demo

test: .venv/.dev
	$(ONE_THREAD) $(BIN)/pytest $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

serve: .venv/.dev
	$(BIN)/mkdocs serve

pictures: .venv/.dev
	$(BIN)/sharp demo -o docs/demo.png
	$(INSTALL) --no-deps ./plugins/sharp-shape-hexagon ./plugins/sharp-shape-outline
	for script in docs/pictures/draw_*.py; do PYTHONPATH=. $(BIN)/python $$script || exit; done
	$(BIN)/pip uninstall --quiet --yes sharp-shape-hexagon sharp-shape-outline

all-pictures: pictures
	$(INSTALL) --editable ".[benchmarks]"
	PYTHONPATH=. $(BIN)/python docs/pictures/reproduce.py

benchmark: .venv/.base
	$(INSTALL) --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks.peers $(DATA)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.base
	$(INSTALL) --editable ".[dev]"
	touch $@
