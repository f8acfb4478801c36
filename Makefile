# `make run` and `make test` need only Python 3.11 or later; they install the rest into .venv.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Detected once: a login node without GPUs keeps an environment that was installed for them.
ACCELERATOR ?= $(shell (test -e "$(VENV)/.cuda" || nvidia-smi -L) >/dev/null 2>&1 && echo cuda || echo cpu)
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check

ifeq ($(filter cpu cuda,$(ACCELERATOR)),)
$(error ACCELERATOR must be cpu or cuda, not '$(ACCELERATOR)')
endif

# snakefmt looks for shfmt on the PATH.
lint format: export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: run test install dev lint format schema pins

run: install
	"$(BIN)/gresbench" run $(ARGS)

test: dev
	"$(BIN)/python" -m pytest $(ARGS)

install: $(VENV)/.$(ACCELERATOR)

dev: install $(VENV)/.dev $(VENV)/.pytorch

lint: install $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/snakefmt" --check Snakefile workflow
	"$(BIN)/snakemake" --lint

format: install $(VENV)/.dev
	"$(BIN)/ruff" check --fix-only .
	"$(BIN)/ruff" format .
	"$(BIN)/snakefmt" Snakefile workflow

schema: install
	"$(BIN)/python" -m gresbench.config.schema >workflow/schemas/config.schema.yaml

# Needs uv. Versions that are already pinned stay, unless pyproject.toml rules them out.
PIN := uv pip compile pyproject.toml --quiet --python-version 3.11 --python-platform linux \
	--no-header --no-annotate
# Snakemake copies a conda file elsewhere, so it must hold the pins and cannot refer to them.
CONDA = { printf '%s\n' '\# Made from $(1).txt by `make pins`.' 'name: gresbench' \
	'channels: [conda-forge]' 'dependencies:' '  - python=3.11' '  - pip' '  - pip:'; \
	sed 's/^/      - /' envs/$(1).txt; }
pins:
	$(PIN) -o envs/cpu.txt
	$(PIN) -o envs/cuda.txt -c envs/cpu.txt --extra cuda
	$(PIN) -o envs/dev.txt -c envs/cpu.txt --extra dev
	$(call CONDA,cpu) >envs/conda.yaml
	$(call CONDA,cuda) >envs/conda-cuda.yaml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gresbench needs Python 3.11 or later; name one with make PYTHON=...")'
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.cpu $(VENV)/.cuda: $(VENV)/.%: envs/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing envs/$*.txt into $(VENV); this takes a few minutes."
	$(PIP) --requirement $<
	$(PIP) --no-deps --editable .
	@touch "$@"

$(VENV)/.dev: envs/dev.txt | $(VENV)/.$(ACCELERATOR)
	$(PIP) --requirement $<
	@touch "$@"

$(VENV)/.pytorch: envs/pytorch.txt | $(VENV)/.dev
	$(PIP) --requirement $< torch==2.13.0
	@touch "$@"
