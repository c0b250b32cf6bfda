# Every target sets up its own environment in .venv. It needs Python 3.11 or later
# and GCC or Clang.
PYTHON ?= python3
BIN := .venv/bin
# cython-lint runs other tools by name.
lint: export PATH := $(abspath $(BIN)):$(PATH)
KERNELS := $(wildcard skbmm/_hmm/kernels/*.p[xy][ix] skbmm/_hmm/kernels/*.h)

.PHONY: demo test lint doc benchmark-env clean
.PRECIOUS: .venv/%.installed

demo: .venv/built
	$(BIN)/python -m skbmm.demo

test: .venv/built .venv/test.installed
	$(BIN)/pytest -q -n auto -r fEs

lint: .venv/built .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter-out %.h %.pyi,$(KERNELS))
	$(BIN)/mypy
	$(BIN)/lint-imports

doc: .venv/built .venv/test.installed .venv/doc.installed
	$(BIN)/sphinx-build -q -W --keep-going doc doc/_build

benchmark-env: .venv/built .venv/benchmark.installed

clean:
	rm -rf .venv build doc/_build doc/gallery doc/generated skbmm/_hmm/kernels/*.so

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

.venv/built: .venv/created pyproject.toml setup.py $(KERNELS)
	@echo "Compiling the kernels, which takes a minute or two."
	$(BIN)/pip install -q -e .
	touch $@

.venv/%.installed: .venv/created pyproject.toml
	$(BIN)/pip install -q --group $*
	touch $@
