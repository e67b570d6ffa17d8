PYTHON ?= python3
# For KenLM and Stitch: 3.11 or 3.12, with its headers and a C++ compiler.
OLDER_PYTHON ?= python3.12
BIN := .venv/bin
PYTEST := -m pytest --numprocesses 2 --dist loadgroup
export BREVILEX_OLDER_PYTHON ?= $(shell test -e .venv-older/installed && echo "$(CURDIR)/.venv-older/bin/python")

.PHONY: demo test test-oldest lint generate bench image

demo: .venv/installed
	@$(BIN)/brevilex demo

test: .venv/installed-dev
	$(BIN)/python $(PYTEST)

EXTRAS ?= dev,all
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	$(PYTHON) tools/oldest.py >.venv-oldest/bounds.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/bounds.txt --editable '.[$(EXTRAS)]'
	.venv-oldest/bin/python $(PYTEST) $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/stubs.py --check

generate: .venv/installed-dev
	$(BIN)/python tools/stubs.py
	$(BIN)/python tools/options.py

SERVICES ?= everything interfaces reading phonotactics compression iterated_learning morphology reconstruction dpd cluster
bench: .venv/installed-peers .venv-older/installed
	set -e; for name in $(SERVICES); do $(BIN)/python -m benchmarks.$$name; done

IMAGE ?= brevilex
VARIANT ?= cpu
TAG ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
image:
	docker build --file deploy/Dockerfile $(addprefix --build-arg ,VARIANT=$(VARIANT) $(BUILD_ARGS)) \
	    --tag $(IMAGE):$(TAG)$(if $(filter cuda,$(VARIANT)),-cuda) .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The rest of the file's name is an extra in pyproject.toml.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv-older/installed: pyproject.toml | $(BIN)/python
	$(OLDER_PYTHON) -m venv --without-pip .venv-older
	$(BIN)/python -m pip --python .venv-older install --quiet --group older
	touch $@
