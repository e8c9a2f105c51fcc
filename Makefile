PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = $(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends
TEST_PROGRAMS := iverilog verilator g++ clang git chromium simavr
LOAD_LIBPYTHON := import ctypes, sysconfig; ctypes.CDLL(sysconfig.get_config_var('INSTSONAME'))
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test test-all lint wheel-test lock programs

demo: $(VENV)/.installed
	$(BIN)/tritbm demo

# The workers already fill the cores, so each gets one BLAS thread.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

test: $(VENV)/.development programs
	$(PYTEST) -m "not thorough" $(ARGS)

test-all: $(VENV)/.development programs
	$(PYTEST) $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: programs
	bash .ci/install-and-demo

# A local version label, such as torch's +cpu, would tie the lock to one package index.
lock: | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > requirements-dev.txt

# Debian's Python comes without the shared library that cocotb loads into Icarus.
programs: | $(BIN)/pip
	@missing=$$(for name in $(TEST_PROGRAMS); do command -v $$name >/dev/null || echo $$name; done); \
	$(BIN)/python -c "$(LOAD_LIBPYTHON)" 2>/dev/null || missing="$$missing libpython3.11"; \
	command -v riscv64-unknown-elf-gcc >/dev/null || missing="$$missing gcc-riscv64-unknown-elf"; \
	command -v arm-none-eabi-gcc >/dev/null || missing="$$missing gcc-arm-none-eabi"; \
	command -v avr-gcc >/dev/null || missing="$$missing gcc-avr avr-libc"; \
	[ -z "$$missing" ] || { $(APT_INSTALL) $$missing; }

$(BIN)/pip:
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || { $(APT_INSTALL) python3-venv ca-certificates; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint requirements-dev.txt --editable .
	touch $@

# PyPI's PyTorch is a CUDA build of several GB, so only a CPU build is ever asked for.
$(VENV)/.development: $(VENV)/.installed
	grep -v '^torch==' requirements-dev.txt > $(VENV)/without-torch.txt
	$(BIN)/pip install --quiet --no-compile --no-deps --requirement $(VENV)/without-torch.txt
	$(BIN)/pip install --quiet --no-compile "$$(grep '^torch==' requirements-dev.txt)+cpu" || \
		echo "pip knows of no CPU build of PyTorch, so the tests that need it will be skipped."
	touch $@
