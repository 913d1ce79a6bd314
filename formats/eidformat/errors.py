"""Errors that are the user's to fix. Their messages say what was found, what was needed and what to do."""


class EidError(ValueError):
    """Base of every error that eidcodec raises on purpose."""


class FormatError(EidError):
    """A `.eid` file or packet is cut, damaged, past a limit or from a newer format."""


class ModelError(EidError):
    """A model is missing, malformed or not the one that a file needs."""


class InputError(EidError):
    """Trials, a recording, a table or an option cannot be used as given."""
