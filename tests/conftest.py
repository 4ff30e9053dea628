import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The reference data and scorers, which lie beside the checkout and are not part of it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture
def unprivileged():
    """A context in which `os.access` answers root as it would an ordinary user."""

    @contextmanager
    def context():
        real = os.getuid()
        os.setreuid(real or 65534, -1)
        try:
            yield
        finally:
            os.setreuid(real, -1)

    return context
