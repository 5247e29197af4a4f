# Each target sets up what it needs, in a virtual environment of its own.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
KERNELS := setup.py $(shell find fasttree -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' -o -name '*.h')
DEMO := build/demo
CHECKED := build/checked-copy
MINIMUM := build/minimum-copy
AARCH64 := build/aarch64-copy

# Copies the source, without its compiled modules, into the folder $(1). Other builds work on such
# a copy, so that their kernels never take the place of the usual ones.
define copy_source
mkdir -p $(1)
cd $(1) && rm -rf fasttree tests bench docs examples
cp -Rp fasttree tests bench docs examples *.md LICENSE pyproject.toml setup.py $(1)
find $(1)/fasttree -name '*.so' -delete
endef

.PHONY: demo test lint bench bench-quick test-checked test-install test-sklearn test-minimum \
    test-aarch64 clean

demo: $(VENV)/has-core $(VENV)/compiled
	$(BIN)/python examples/make_tables.py $(DEMO)
	$(BIN)/fasttree-cli train $(DEMO)/loans_2023.csv --target outcome \
	    --costs bad=5 --max-leaf-nodes 6 -o $(DEMO)/policy.json --plot $(DEMO)/policy.svg
	$(BIN)/fasttree-cli evaluate $(DEMO)/policy.json $(DEMO)/loans_2024.csv
	@echo "The picture is $(DEMO)/policy.svg."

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

test-sklearn: $(VENV)/has-test $(VENV)/compiled
	$(BIN)/python -m pytest -p tests.outside.sklearn_suite -q $(ARGS) --pyargs \
	    $(addprefix sklearn.tree.tests.test_,tree export monotonic_tree split)

test-minimum:
	$(call copy_source,$(MINIMUM))
	test -d $(MINIMUM)/.venv || $(PYTHON) -m venv $(MINIMUM)/.venv
	$(PYTHON) .ci/requirements.py --minimum test >$(MINIMUM)/requirements.txt
	cd $(MINIMUM) && .venv/bin/python -m pip install -q -r requirements.txt
	cd $(MINIMUM) && .venv/bin/python -m pip install -q --no-deps --no-build-isolation -e .
	cd $(MINIMUM) && .venv/bin/python -m pytest $(ARGS)

test-aarch64: $(VENV)/has-test $(VENV)/compiled
	$(call copy_source,$(AARCH64))
	cd $(AARCH64) && "$(CURDIR)/.ci/aarch64" $(BIN)/python "$(CURDIR)" $(ARGS)

# Python itself is not built with the sanitizer, so the sanitizer's runtime is preloaded. So is the
# C++ runtime, whose functions the sanitizer intercepts.
test-checked: $(VENV)/has-test
	$(call copy_source,$(CHECKED))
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

$(VENV)/has-core: pyproject.toml | $(VENV)/pyvenv.cfg
	@echo "Installing and compiling fasttree. This takes a few minutes."
	$(BIN)/python -m pip install -q -e .
	touch $@ $(VENV)/compiled

# `pip install -e '.[test]'` would compile everything again, so pip gets only the requirements.
$(VENV)/has-test: EXTRAS := test lint
$(VENV)/has-bench: EXTRAS := bench
$(VENV)/has-test $(VENV)/has-bench: $(VENV)/has-core
	$(BIN)/python .ci/requirements.py $(EXTRAS) >$@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	touch $@

$(VENV)/compiled: $(KERNELS) | $(VENV)/has-core
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@
