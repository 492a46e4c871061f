WANTED := $(shell cat .python-version)
PYTHON ?= $(if $(shell command -v python$(WANTED)),python$(WANTED),python3)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: run venv setup test lint gpu-check

run: setup
	$(BIN)/snakemake --cores 8 --resources gpu=2

setup: .venv/installed

venv:
	@$(or $(wildcard $(BIN)/python),$(PYTHON)) --version | grep -qF ' $(WANTED).' || { \
	  echo "The pinned packages need Python $(WANTED). Delete any .venv, and run: make PYTHON=/path/to/python$(WANTED)"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml envs/pins.txt .python-version
	@$(MAKE) --no-print-directory venv
	bash envs/install.sh $(BIN)/python
	touch $@

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Needs only a Python with torch and pytest, as in a CUDA image; it uses .venv if there is one.
gpu-check:
	$(PYTHON) -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "No GPU is visible.")'
	$(PYTHON) -m pytest -q tests/gpu
	$(PYTHON) benchmarks/speed.py $(FLAGS)
