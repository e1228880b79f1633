BIN := .venv/bin

.PHONY: setup test test-slow lint demo docs migration bench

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

migration: setup
	$(BIN)/python scripts/new_migration.py "$(NAME)"
	$(BIN)/ruff format src/seatrial/server/migrations

bench: setup
	@$(BIN)/python -m bench $(ONLY)
