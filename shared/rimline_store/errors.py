"""Why the store turns a request down."""

from rimline.errors import RimlineError


class SettingsError(RimlineError):
    """A `RIMLINE_*` variable that is missing or wrong."""


class NotFoundError(RimlineError):
    """No such batch, image or file."""


class ConflictError(RimlineError):
    """A request that contradicts what is stored."""


class TooLargeError(RimlineError):
    """More bytes, pixels or files than the stated limit."""


class BacklogError(RimlineError):
    """Too many images are waiting. The same request will succeed later."""


class StorageError(RimlineError):
    """The file store is full or out of reach. The same request may succeed later."""
