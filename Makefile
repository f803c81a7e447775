PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/memcastle --palace "$(CURDIR)/.demo"

.PHONY: install demo test lint bench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@

# The runtime component holds the SDK, so it is built again whenever the SDK has changed.
install: .venv/installed
	@$(BIN)/python -P sources/sdk/memcastle_sdk/_runtime/build.py

demo: install
	$(DEMO) mine .
	$(DEMO) search "why does each run get a child process" --limit 3

test: install
	$(BIN)/pytest -q -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for manifest in sources/*/memcastle-source.toml; do $(BIN)/mypy $$(dirname $$manifest)/*.py || exit; done
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks
