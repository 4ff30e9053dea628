"""Errors that a user can act on. Their messages are one line and say what to do."""


class RimlineError(Exception):
    """Bad input or settings, as opposed to a bug."""


class ImageError(RimlineError):
    """An image that is unreadable, truncated or too large. It fails alone."""


class OptionError(RimlineError, ValueError):
    """An option outside its range."""


class ModelError(RimlineError):
    """A model file that this version cannot read."""
