# `make run` and `make test` need only Python 3.11 or later; they install the rest into .venv.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# cuda puts TensorFlow's GPU libraries into .venv, and is remembered. Without it,
# `gresbench install` fetches the GPU libraries of the frameworks that the config uses.
ACCELERATOR ?= $(shell test -e "$(VENV)/.cuda" && echo cuda || echo cpu)
BASE := $(VENV)/.$(ACCELERATOR)
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check

ifeq ($(filter cpu cuda,$(ACCELERATOR)),)
$(error ACCELERATOR must be cpu or cuda, not '$(ACCELERATOR)')
endif

# snakefmt looks for shfmt on the PATH.
lint format: export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: run test install dev lint format schema docs pins

# Where this machine has a GPU and the config uses TensorFlow, its libraries go into .venv,
# so that `gresbench tf-cnn` and `AIBenchmark` find them too.
define INSTALL_FOR_CONFIG
@if nvidia-smi -L >/dev/null 2>&1 && \
	"$(BIN)/gresbench" install --dry-run $(ARGS) | grep 'Would build tensorflow-cuda' >/dev/null; \
then \
	echo "Installing envs/cuda.txt into $(VENV); this takes a few minutes."; \
	$(PIP) --requirement envs/cuda.txt && touch "$(VENV)/.cuda"; \
fi
"$(BIN)/gresbench" install $(ARGS)
endef

run: $(BASE)
	$(INSTALL_FOR_CONFIG)
	"$(BIN)/gresbench" run $(ARGS)

test: dev
	"$(BIN)/python" -m pytest $(ARGS)

install: $(BASE)
ifeq ($(origin ACCELERATOR),file)
	$(INSTALL_FOR_CONFIG)
endif

dev: $(BASE) $(VENV)/.dev $(VENV)/.pytorch

lint: $(BASE) $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/snakefmt" --check Snakefile workflow
	"$(BIN)/snakemake" --lint

format: $(BASE) $(VENV)/.dev
	"$(BIN)/ruff" check --fix-only .
	"$(BIN)/ruff" format .
	"$(BIN)/snakefmt" Snakefile workflow

schema: $(BASE)
	"$(BIN)/python" -m gresbench.config.schema >workflow/schemas/config.schema.yaml

docs: $(BASE)
	"$(BIN)/python" tools/generate_docs.py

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

$(VENV)/.dev: envs/dev.txt | $(BASE)
	$(PIP) --requirement $<
	@touch "$@"

# pip installs envs/pytorch.txt, and torch==2.13.0: its CPU build, where pip can find that.
$(VENV)/.pytorch: envs/pytorch.txt workflow/gresbench/environments/builds.py | $(VENV)/.dev
	"$(BIN)/python" -m gresbench.environments
	@touch "$@"
