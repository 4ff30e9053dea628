"""Alembic's migrations. A wheel carries this folder as the package `rimline_migrations`."""
