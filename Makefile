PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# The tests start Python thousands of times. Without bytecode, each start compiles the whole package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint bench pictures

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	scripts/install-pulumi.sh
	touch $@

demo: .venv/ready
	$(BIN)/accelerators plan accelerators.yaml
	$(BIN)/accelerators sandbox -- pulumi stack select --create demo
	$(BIN)/accelerators sandbox -- pulumi up --yes --skip-preview --suppress-outputs
	@$(BIN)/accelerators sandbox -- pulumi stack output summary
	@echo
	@echo 'Try next:'
	@echo '  Raise the load of chat in accelerators.yaml, and run `make demo` again.'
	@echo '  .venv/bin/accelerators size accelerators.yaml      # what each GPU would do for the model'
	@echo '  .venv/bin/accelerators sandbox -- pulumi stack output gke_scheduling   # what a Pod needs'
	@echo '  Read docs/getting-started.md for a project of your own.'

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SLOW=1 adds the scenarios, all that runs under the real CLI, and the suites that start real servers.
test: lint
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(if $(SLOW),,-m 'not slow and not engine')

test-all:
	$(MAKE) test SLOW=1

bench: .venv/ready
	$(BIN)/python -m benchmarks

pictures: .venv/ready
	$(BIN)/python -m scripts.pictures
