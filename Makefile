# `make demo` and `make test` do all their own set-up. docs/development.md lists the other targets.

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH):/usr/local/cuda/bin
BUILD := build/python
WERROR ?= OFF
INPUTS := CMakeLists.txt pyproject.toml \
          $(shell find cmake include src python/bindings -not -name '.*')
CXX_FILES = $(shell find bench examples include python/bindings src tests \
                      -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
PYARROW = $$(python -c 'import pyarrow; print(pyarrow.__path__[0])')
# A build without nvcc cannot use a GPU, and "auto" would say so where there is one.
DEMO_DEVICE := $(shell PATH="$(PATH)" sh -c 'command -v nvcc >/dev/null && echo auto || echo cpu')

.PHONY: demo set-up test test-python test-cpp test-races test-package test-gpu bench lint format wheel clean

demo: $(BUILD)/installed
	$(BIN)/headrace demo --device $(DEMO_DEVICE)

set-up: $(BUILD)/installed .venv/has-test .venv/has-lint
	scripts/require-packages libgtest-dev

test: test-cpp test-races test-package test-python

test-python: $(BUILD)/installed .venv/has-test
	$(BIN)/pytest

# Without CUDA, and under AddressSanitizer and UndefinedBehaviorSanitizer.
test-cpp: .venv/has-build
	scripts/require-packages g++ libsimdjson-dev libgtest-dev
	$(BIN)/cmake --preset sanitize -DHEADRACE_WERROR=$(WERROR) -DHEADRACE_PYARROW_DIR="$(PYARROW)"
	$(BIN)/cmake --build --preset sanitize
	$(BIN)/ctest --test-dir build/sanitize --output-on-failure

# The Store's stress tests under ThreadSanitizer.
test-races: .venv/has-build
	scripts/require-packages g++ libsimdjson-dev libgtest-dev
	$(BIN)/cmake --preset races -DHEADRACE_WERROR=$(WERROR) -DHEADRACE_PYARROW_DIR="$(PYARROW)"
	$(BIN)/cmake --build --preset races --target store_tests
	$(BIN)/ctest --test-dir build/races --output-on-failure -R store_tests

# The installed CMake package must build and run the C++ example.
test-package: $(BUILD)/installed
	$(BIN)/cmake --install $(BUILD) --component cpp --prefix build/prefix >/dev/null
	$(BIN)/cmake -G Ninja -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH="$(CURDIR)/build/prefix"
	$(BIN)/cmake --build build/example
	$(BIN)/python -c "import pyarrow as pa, pyarrow.parquet as pq; \
	  pq.write_table(pa.table({'x': [1, 2, 3]}), 'build/example/x.parquet')"
	build/example/to_matrix cpu build/example/x.parquet | grep '^3 x 1 on cpu'

test-gpu: $(BUILD)/installed .venv/has-test .venv/has-gpu
	scripts/require-packages libgtest-dev
	$(BIN)/cmake --preset cuda -DHEADRACE_TESTS=ON -DHEADRACE_PYARROW_DIR="$(PYARROW)"
	$(BIN)/cmake --build --preset cuda --target store_tests
	scripts/test-gpu build/cuda/tests/cpp/store_tests

bench: $(BUILD)/installed .venv/has-test $(if $(wildcard /dev/nvidiactl),.venv/has-gpu)
	$(BIN)/python bench/ranker.py

lint: $(BUILD)/installed .venv/has-test .venv/has-lint
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	cp $(BUILD)/python/bindings/_native.pyi python/headrace/
	$(BIN)/mypy
	scripts/require-packages libgtest-dev
	@scripts/tidy $(BUILD) "$(PYARROW)" $(filter %.cpp,$(CXX_FILES))

format: .venv/has-lint
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

wheel: .venv/has-build
	scripts/require-packages g++ libsimdjson-dev
	$(BIN)/pip wheel --no-deps --no-build-isolation --wheel-dir dist .

clean:
	rm -rf build dist

.venv/created:
	scripts/create-venv .venv
	touch $@

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --group $*
	touch $@

$(BUILD)/installed: $(INPUTS) .venv/has-build
	scripts/require-packages g++ libsimdjson-dev
	@echo "Building Headrace; the first time takes a few minutes"
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[xgboost]' \
	  -Cbuild-dir=$(BUILD) -Ccmake.define.HEADRACE_WERROR=$(WERROR)
	touch $@
