PYTHON ?= python3
BIN := .venv/bin
TORCH := $(shell sed -n 's/^torch==//p' requirements.lock)
# On Linux with no GPU, spare PyTorch's CUDA libraries, unless pip already has a build without them.
CPU_TORCH := [ "$$(uname)" != Linux ] || command -v nvidia-smi >/dev/null \
	|| $(BIN)/pip index versions torch 2>/dev/null | grep -qF '$(TORCH)+cpu' \
	|| { $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --quiet --python .venv --torch-backend cpu torch==$(TORCH); }

.PHONY: book test site lint lock

book: .venv/installed
	$(BIN)/fairscreen build

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

# Builds the book, and opens every page of it in Chromium.
site: book
	$(BIN)/pytest -m site --numprocesses 2 --dist worksteal tests/site

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	-$(CPU_TORCH)
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint requirements.lock --editable '.[dev,mmlu,ray]'
	touch $@

# Pin the newest versions that pyproject.toml allows, except torch, which the recordings were made with.
lock:
	$(PYTHON) -m venv --clear _build/lock
	_build/lock/bin/pip install --quiet torch==2.13.0 '.[dev,mmlu,ray]'
	_build/lock/bin/pip freeze --exclude fairscreen | sed 's/+cpu$$//' > requirements.lock
