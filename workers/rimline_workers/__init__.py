"""The Celery app, its two tasks and the aggregator."""
