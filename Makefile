# Every target sets up what it needs. PYTHON may be any Python 3; it only finds or fetches the right one.
PYTHON ?= python3
BIN := .venv/bin
NEXT := .venv-next/bin
# Test files run side by side, a core each.
SPREAD := --numprocesses auto --maxprocesses 4 --dist loadfile
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 NUMBA_NUM_THREADS=1

.PHONY: demo install test lint test-next extension window

demo: install
	$(BIN)/rlmuscle demo

install: .venv/installed

test: lint
	$(ONE_THREAD) $(BIN)/python -m pytest $(SPREAD)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Blender 5.2, and the CUDA kernels, which need no card.
test-next: install .venv-next/installed
	RLMUSCLE_PYTHON="$$PWD/$(BIN)/python" $(ONE_THREAD) $(NEXT)/python -m pytest $(SPREAD) tests/blender tests/cuda

extension: .venv/installed-dev
	$(BIN)/python tools/build_extension.py

# Needs Xvfb, and a Blender with a window: `make window BLENDER=/path/to/blender`.
window: extension
	$(BIN)/python -m tests.window --pictures docs/images

$(BIN)/python:
	$(PYTHON) tools/make_venv.py .venv 3.11 3.13

$(NEXT)/python:
	$(PYTHON) tools/make_venv.py .venv-next 3.13

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[blender,pinned]"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --editable ".[blender,pinned,dev,benchmarks]"
	$(BIN)/python -m pip install --no-deps "opensim==4.6"  # tests' reference; it asks for NumPy 2, and works with bpy's 1
	touch $@

.venv-next/installed: pyproject.toml tools/requirements-next.txt | $(NEXT)/python
	$(NEXT)/python -m pip install --requirement tools/requirements-next.txt
	$(NEXT)/python -m pip install --no-deps --editable .
	touch $@
