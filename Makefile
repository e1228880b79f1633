BIN := .venv/bin

.PHONY: setup test test-slow lint demo docs bench

setup:
	@sh scripts/setup.sh

test: setup
	$(BIN)/pytest -n auto -m "not slow"

test-slow: setup
	$(BIN)/pytest -n auto -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: setup
	@$(BIN)/python examples/demo.py

docs: setup
	$(BIN)/python scripts/cli_reference.py

bench: setup
	@$(BIN)/python -m bench $(ONLY)
