"""Settings, tables, queries and file storage. Postgres holds all of the service's state."""
