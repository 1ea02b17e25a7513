PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)-oldest
WINDOWS := $(VENV)-windows
INSTALL ?= $(BIN)/pip install -q --no-compile
TESTS ?= -n auto --dist worksteal
CALIBRATION ?= --only fast:300
WINDOWS_TESTS ?= $(addprefix tests/,cli kernels/test_against_numpy.py kernels/test_cache.py \
	large/test_commands.py reading report/test_commands.py store table)

.PHONY: demo test lint types style docs processors calibration conformance install-check oldest windows bench clean

demo: $(VENV)/.base
	$(BIN)/nnstat demo

test: lint
	$(BIN)/pytest -q $(TESTS)

lint: $(VENV)/.dev
	$(MAKE) -j2 types docs style

types: $(VENV)/.dev
	$(BIN)/mypy

style: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

processors: $(VENV)/.dev
	ALL_KERNELS=1 $(BIN)/pytest -q $(TESTS) tests/kernels/test_processors.py

calibration: $(VENV)/.dev
	$(BIN)/python -m benchmarks.inference --check $(CALIBRATION)

conformance: $(VENV)/.dev
	$(BIN)/python scripts/conformance.py

install-check: $(VENV)/.release
	$(BIN)/python scripts/check_install.py

oldest: $(OLDEST)/pins.txt
	$(OLDEST)/bin/pytest -q $(TESTS)

windows: $(VENV)/.release
	PATH="$(abspath $(BIN)):$$PATH" scripts/check_windows.sh $(WINDOWS) $(WINDOWS_TESTS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.training

clean:
	rm -rf $(VENV) $(OLDEST) $(WINDOWS) site .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

# pip would compile the bytecode on one core, and for every library's own tests too.
$(VENV)/.base $(VENV)/.dev $(VENV)/.bench $(VENV)/.release: $(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) -e ".$(if $(filter base,$*),,[$*])"
	-$(BIN)/python -m compileall -qq -j0 -x '/tests?/' $(VENV)/lib src
	touch $@

# Only what users install is held to its lower bound. The test tools are the newest that suit it.
$(OLDEST)/pins.txt: $(VENV)/.release
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip compile pyproject.toml --extra dask --extra onnx --extra stats \
		--resolution lowest-direct --no-deps --no-annotate --no-header --python $(OLDEST) -o $@.new
	$(BIN)/uv pip install -q --python $(OLDEST) -c $@.new -e ".[test]"
	mv $@.new $@
