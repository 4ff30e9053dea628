"""The private stack: Postgres, Redis and every service as child processes, with no Docker."""
