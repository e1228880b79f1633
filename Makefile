BIN := .venv/bin

.PHONY: setup test test-slow lint demo docs migration bench

setup:
	@sh scripts/setup.sh

test: setup
	$(BIN)/pytest -n auto -m "not slow"

# One more than the cores, as many of these wait for a server, a lease or a download.
test-slow: setup
	$(BIN)/pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal -m slow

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
