"""Things that a user should know but that stop nothing. Python shows them as warnings; the command, on stderr."""

import contextlib
import functools
import os
import warnings
from pathlib import Path

# A note points at the first line outside these, which is the caller's.
_OWN_CODE = (
    f"{Path(__file__).parent}{os.sep}",
    *(module.__file__.removesuffix(".py") for module in (contextlib, functools)),
)


class Note(UserWarning):
    """Silence these with `warnings.simplefilter("ignore", eegcodec.Note)`."""


def note(message: str) -> None:
    warnings.warn(message, Note, skip_file_prefixes=_OWN_CODE)
