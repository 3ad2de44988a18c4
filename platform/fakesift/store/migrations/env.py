"""Run by Alembic, inside the transaction that `Database` opened."""

from alembic import context

from fakesift.store.schema import Row

context.configure(context.config.attributes["connection"], target_metadata=Row.metadata, transactional_ddl=True)
context.run_migrations()
