PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint wheel-check bench clean

demo: $(VENV)/.installed  ## make demo ARGS=--live uses your own model
	$(BIN)/python examples/clinic.py $(ARGS)

test: $(VENV)/.installed
	$(BIN)/pytest -n 2

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel by itself, in a new environment outside the checkout: first the core, then with CrewAI.
wheel-check: $(VENV)/.installed
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/python -m build --installer pip --outdir "$$away/dist" . >/dev/null; \
	cp -r examples constraints.txt "$$away"; cd "$$away"; $(PYTHON) -m venv env; \
	env/bin/pip install --quiet -c constraints.txt dist/*.whl; \
	env/bin/python examples/without_a_framework.py | grep REDACTED_SALARY; \
	env/bin/pip install --quiet -c constraints.txt "$$(echo dist/*.whl)[crewai]"; \
	env/bin/python examples/clinic.py | grep "1 blocked"

# In an environment of its own, because one peer also imports as `agentleak`.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -e . -r benchmarks/requirements.txt
	.venv-bench/bin/python benchmarks/speed.py

clean:
	rm -rf $(VENV) .venv-bench dist

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[crewai,dev]"
	touch $@
