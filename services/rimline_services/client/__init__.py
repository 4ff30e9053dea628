"""The Python client of the HTTP service."""

from rimline_services.client.client import Client
from rimline_services.client.connection import ServiceError
from rimline_services.client.submission import Submission

__all__ = ["Client", "ServiceError", "Submission"]
