PYTHON ?= python3
BIN := .venv/bin
LLAMA := $(shell grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)
NEEDED := $(shell cat .python-version)
# Add your own flags with CMAKE_ARGS.
BUILD := -DLLAVA_BUILD=OFF;-DCMAKE_PROJECT_INCLUDE=$(CURDIR)/scripts/llama-build.cmake

.PHONY: setup demo test check wheel bench fuzz
setup: .venv/installed

# With SOURCE_DATE_EPOCH set, llama.cpp silently builds without SIMD. pip's cache would ignore the flags.
.venv/compiled: .python-version scripts/llama-build.cmake
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(NEEDED)".split("."))))' || { \
	    echo "This needs Python $(NEEDED) or later. Install it, then run: make PYTHON=python$(NEEDED)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	@echo "Compiling llama.cpp. This takes a few minutes, once." >&2
	env -u SOURCE_DATE_EPOCH SKBUILD_CMAKE_ARGS="$(BUILD)" $(BIN)/pip install -q --no-cache-dir --no-deps $(LLAMA)
	touch $@

.venv/installed: .venv/compiled pyproject.toml
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

demo: setup
	$(BIN)/abstain-gguf fetch smollm2-135m minilm
	$(BIN)/abstain-gguf run --model smollm2-135m --pairs 6 --max-tokens 48 --out results/demo
	$(BIN)/abstain-gguf calibrate --tools examples/tools.json --examples examples/examples.csv \
	    --requests examples/calibration.csv --max-false-calls 0.1 -o results/demo/policy.json
	$(BIN)/abstain-gguf route results/demo/policy.json "Where is my parcel?"
	$(BIN)/abstain-gguf route results/demo/policy.json "Sing me a song."

test: setup
	$(BIN)/pytest

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: setup
	bash scripts/check-installs.sh

fuzz: setup
	$(BIN)/pytest -m hypothesis --hypothesis-profile=fuzz

bench: setup
	$(BIN)/pip install -q cmake
	$(BIN)/abstain-gguf fetch smollm2-135m smollm3-3b minilm metatool bfcl clinc150 hint3
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m benchmarks.speed $(ARGS)
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.semantic
