# Each target sets up what it needs, in a virtual environment of its own.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
KERNELS := setup.py $(shell find fasttree -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' -o -name '*.h')
CHECKED := build/checked-copy

.PHONY: demo test lint bench bench-quick test-checked test-install clean

demo: $(VENV)/has-core $(VENV)/compiled
	$(BIN)/fasttree-cli train examples/weather.csv --target play --algorithm c45

test: $(VENV)/has-test $(VENV)/compiled
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(KERNELS))
	$(BIN)/mypy

bench: $(VENV)/has-bench $(VENV)/compiled
	$(BIN)/python -m pytest bench -q $(ARGS)

bench-quick: $(VENV)/has-bench $(VENV)/compiled
	$(BIN)/python -m pytest bench -q --quick $(ARGS)

test-install: $(VENV)/has-test $(VENV)/compiled
	$(BIN)/python -m pytest -m install tests/test_install.py $(ARGS)

# Works on a copy, so that the slow kernels never take the place of the fast ones. Python itself
# is not built with the sanitizer, so its runtime is preloaded, and C++'s, which it hooks into.
test-checked: $(VENV)/has-test
	mkdir -p $(CHECKED)
	cd $(CHECKED) && rm -rf fasttree tests bench docs examples
	cp -Rp fasttree tests bench docs examples *.md LICENSE pyproject.toml setup.py $(CHECKED)
	find $(CHECKED)/fasttree -name '*.so' -delete
	cd $(CHECKED) && FASTTREE_CHECKED=1 $(BIN)/python setup.py -q build_ext --inplace
	cd $(CHECKED) && PYTHONPATH=$$PWD PYTHONMALLOC=malloc \
	    LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
	    ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1:quarantine_size_mb=64:malloc_context_size=3 \
	    $(BIN)/python -m pytest --capture=sys $(ARGS)

clean:
	rm -rf build dist *.egg-info $(VENV)/compiled
	find fasttree -name '*.so' -delete

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --upgrade pip setuptools Cython

$(VENV)/has-core: EXTRAS :=
$(VENV)/has-test: EXTRAS := [test,lint]
$(VENV)/has-bench: EXTRAS := [bench]
$(VENV)/has-core $(VENV)/has-test $(VENV)/has-bench: pyproject.toml | $(VENV)/pyvenv.cfg
	@echo "Installing and compiling fasttree. This takes a few minutes."
	$(BIN)/python -m pip install -q -e '.$(EXTRAS)'
	touch $@ $(VENV)/has-core $(VENV)/compiled

$(VENV)/compiled: $(KERNELS) | $(VENV)/pyvenv.cfg
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@
