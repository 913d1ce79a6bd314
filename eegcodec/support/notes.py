"""Things that a user should know but that stop nothing. Every one travels through `note`."""

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

# A note points at the first line outside these, which is the caller's.
_OWN_CODE = (
    f"{Path(__file__).parents[1]}{os.sep}",
    *(str(module.__file__).removesuffix(".py") for module in (contextlib, functools)),
)

_STEERING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # controls, and changes of direction

_listener = ContextVar[Callable[[str], object] | None]("listener", default=None)
_quiet = ContextVar("quiet", default=False)


class Note(UserWarning):
    """Silence these with `warnings.simplefilter("ignore", eegcodec.Note)`."""


def printable(text: object) -> str:
    """Text from a file, a cell or a name, unable to steer a terminal. Line feeds and tabs stay."""
    return _STEERING.sub(" ", str(text))


def note(message: str) -> None:
    """Give a message to this thread's listener, or where there is none, to Python's warnings."""
    message = printable(message)
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, Note, skip_file_prefixes=_OWN_CODE)


@contextlib.contextmanager
def notes_to(listener: Callable[[str], object]) -> Iterator[None]:
    with _listener.set(listener):
        yield


@contextlib.contextmanager
def held_notes() -> Iterator[list[str]]:
    """Collect notes in place of showing them, for work that may be thrown away."""
    held: list[str] = []
    with notes_to(held.append):
        yield held


class _WhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _quiet.get() and not issubclass(category, Note)


class _LibraryWarning(Warning, metaclass=_WhileQuiet):
    """Matches every warning but a Note, and only on a thread that is within `quiet_libraries`."""


@contextlib.contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide other libraries' warnings. Unlike `warnings.catch_warnings`, this is safe on threads."""
    ignore = ("ignore", None, _LibraryWarning, None, 0)
    warnings.filters.insert(0, ignore)  # type: ignore[attr-defined]
    try:
        with _quiet.set(True):
            yield
    finally:
        with contextlib.suppress(ValueError):  # a library has put back a list of its own
            warnings.filters.remove(ignore)  # type: ignore[attr-defined]
