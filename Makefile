PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: backtest test lint versions bench bench-factor

backtest: $(VENV)/.installed
	$(BIN)/flytrader backtest $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

versions:
	PYTHON=$(PYTHON) .ci/versions $(ARGS)

bench: $(VENV)/.installed .venv-peers/.installed
	$(BIN)/python benchmarks/peers.py --peer-python .venv-peers/$(notdir $(BIN))/python $(ARGS)

bench-factor: $(VENV)/.installed .venv-peers/.installed
	$(BIN)/python benchmarks/factor.py --peer-python .venv-peers/$(notdir $(BIN))/python

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed

.venv-peers/.installed: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/$(notdir $(BIN))/python -m pip install --quiet --requirement $<
	touch $@
