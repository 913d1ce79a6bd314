"""Things that a user should know but that stop nothing. Python shows them as warnings; the command, on stderr."""

import warnings


class Note(UserWarning):
    """Silence these with `warnings.simplefilter("ignore", eegcodec.Note)`."""


def note(message: str) -> None:
    warnings.warn(message, Note, stacklevel=2)
