PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable
# Without bytecode, every subprocess would compile the package again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --maxprocesses 4 \
	--dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow lint bench gpu figures api

demo: $(VENV)/installed
	@mkdir -p demo
	$(BIN)/jaxbr run random --batch 10000 --horizon 1e100 --plot demo/random.png
	$(BIN)/jaxbr run soccer --horizon 1e100 --plot demo/soccer.png

test: $(VENV)/installed-dev # ONLY="run play" picks files, with their slow tests
	$(PYTEST) $(or $(ONLY:%=tests/test_%.py),-m "not slow")

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev # ONLY=rivals runs one script, and ARGS="matrix soccer" is passed to it
	for name in $(or $(ONLY),rivals survey horizons accuracy gradients gradient_accuracy \
		learners sweep loading startup); do \
		printf '\n## %s\n\n' $$name; \
		$(BIN)/python experiments/benchmarks/$$name.py $(ARGS) || failed="$$failed $$name"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

gpu: # installs nothing: PYTHON must already have jax for CUDA, and the dev extra
	PYTHONPATH=$(CURDIR) $(PYTHON) experiments/benchmarks/gpu.py

api: $(VENV)/installed-dev
	$(BIN)/python docs/api.py build/api

figures: $(VENV)/installed
	for name in energy open_loop closed_loop rate delta_converging \
		design_speed design_balance design_steer design_recover design_open_loop \
		play_learners play_visits play_approximation play_initial play_rates \
		play_published play_soccer; do \
		$(BIN)/python experiments/$$name.py --out docs/figures || exit; \
	done

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "jaxbr needs Python 3.14 or later: try make PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) '.[dev]'
	@touch $@
