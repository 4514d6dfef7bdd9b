PYTHON ?= python3
NEWEST_PYTHON ?= python3.14
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

# One thread for each worker. numba, which some tutorials load, would otherwise raise torch's too.
ONE_THREAD := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1
TESTS ?= --numprocesses auto --dist loadfile

.PHONY: demo test test-lowest test-newest lint docs serve pictures all-pictures benchmark

demo: .venv/.base
	$(BIN)/sharp demo

test: .venv/.dev
	$(ONE_THREAD) $(BIN)/pytest $(TESTS)

test-lowest: VERSIONS := --resolution lowest-direct
# Asked for by name, or else a package that caps pandas would quietly hold it back.
test-newest: VERSIONS := "pandas>=3"
test-newest: PYTHON := $(NEWEST_PYTHON)

# Each gets a fresh environment. pip installs torch first, so that it is the same build as in .venv.
test-lowest test-newest:
	$(PYTHON) -m venv --clear .venv-$@
	.venv-$@/bin/pip install --quiet --constraint constraints.txt torch uv
	.venv-$@/bin/uv pip install --python .venv-$@ --constraint constraints.txt \
		$(VERSIONS) --editable ".[dev]"
	$(ONE_THREAD) .venv-$@/bin/pytest $(TESTS)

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

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.base
	$(INSTALL) --editable ".[dev]"
	touch $@
