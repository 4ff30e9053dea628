"""The HTTP interface: ingestion, queries, exports, health and the gallery's files."""
