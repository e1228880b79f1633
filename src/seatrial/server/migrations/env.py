"""Alembic's entry. `schema.py` gives it a connection that is already in a transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
