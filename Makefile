# `make run` and `make test` need only git, make and a Python 3 with venv; uv installs the other dependencies.
UV := .tools/bin/uv
PYTHON := $(shell cat .python-version)
# Once installed, vLLM stays, since a cluster's login and GPU nodes share .venv. `make setup GPU=vllm` forces it.
GPU := $(shell { test -e .venv/.installed-vllm || nvidia-smi -L; } >/dev/null 2>&1 && echo vllm)
INSTALLED := .venv/.installed$(GPU:%=-%)
# vLLM pins its own PyTorch and Numba, so it has its own lock.
LOCK := requirements$(GPU:%=-%).lock
EXTRAS := dev pyhealth ray
COMPILE = $(UV) pip compile pyproject.toml --universal --python-version $(PYTHON) --no-header --no-annotate --quiet $(LOCK_OPTIONS)
# `make setup PRECOMPILE=` leaves the compilation of each module to its first import.
PRECOMPILE := yes
# Most tests use only one core.
PYTEST := OMP_NUM_THREADS=1 .venv/bin/pytest -n 2 --dist worksteal -p no:benchmark --durations=40 --durations-min=1
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup run records test test-quick lint gate bench lock

setup: $(INSTALLED)

run: setup
	.venv/bin/dvc repro

records: setup
	.venv/bin/dvc --cd pipelines/records repro

test: setup
	$(PYTEST)

test-quick: setup
	$(PYTEST) -m "not slow"

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

gate: setup
	scripts/gate.sh
	scripts/records-gate.sh

bench: setup
	scripts/vllm-cpu.sh
	.venv/bin/pytest benchmarks --benchmark-columns=min,mean,rounds --benchmark-json=.benchmarks/last.json

# `make lock LOCK_OPTIONS=--upgrade` upgrades every package to its latest release.
lock: $(UV)
	$(COMPILE) $(EXTRAS:%=--extra %) -o requirements.lock
	$(COMPILE) --all-extras -o requirements-vllm.lock

# Created from outside the checkout, so that .python-version does not shadow the system Python.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/pip install --quiet uv==0.14.1

# $(call install,DIRECTORY,OPTIONS) replaces the environment in DIRECTORY.
install = $(UV) venv --quiet --clear --python $(PYTHON) $(1) && \
	$(UV) pip install --quiet --python $(1) $(2) -c $(LOCK) -r pyproject.toml $(addprefix --extra ,$(EXTRAS) $(GPU)) -e .
FETCH_ERROR := The packages could not be fetched, so .venv is unchanged. \
	Run `make setup$(GPU:%= GPU=%)` on a machine with network access, such as the login node.$(if $(GPU), \
	To run without vLLM in an environment that lacks it: `make run GPU=`.)

# An existing .venv is cleared only after a trial installation has put every package in uv's cache.
$(INSTALLED): pyproject.toml $(LOCK) .python-version | $(UV)
	@test ! -d .venv || { $(call install,.venv-trial); } || { rm -rf .venv-trial; echo '$(FETCH_ERROR)' >&2; exit 1; }
	@rm -rf .venv-trial
	$(call install,.venv,$(if $(PRECOMPILE),--compile-bytecode))
	.venv/bin/python -m compileall -q src
	@.venv/bin/python -c "import lightgbm" 2>/dev/null || \
		{ echo "LightGBM needs OpenMP: apt install libgomp1, or brew install libomp." >&2; exit 1; }
	$(if $(PRECOMPILE),.venv/bin/python -c "import umap")  # its first import compiles it
	mkdir -p .benchmarks && touch $@
