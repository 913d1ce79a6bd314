"""What error messages are made of: lists of names, options as the caller spells them, other libraries' failures."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from eegcodec.support.notes import quiet_libraries
from eidformat.errors import EidError, InputError

_FLAGS = {"base": "--from", "conditioning": "--no-conditioning", "subjects": "--subject"}  # not named as the keyword
_commands_running = 0


class UsageError(InputError):
    """Options are wrong in themselves, or cannot apply, whatever the data holds. A command exits with 2."""


def option(keyword: str, value: object = None) -> str:
    """An option as the caller would write it: `level='signal'` in Python, and `--level signal` in a command."""
    if not _commands_running:
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = _FLAGS.get(keyword, "--" + keyword.replace("_", "-"))
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"


def given(**options: Any) -> dict[str, Any]:
    return {keyword: value for keyword, value in options.items() if value is not None}


def refuse_options(keywords: Iterable[str], where: str) -> None:
    """Raise for the first of some options that were given and cannot apply."""
    for keyword in keywords:
        raise UsageError(f"{option(keyword)} applies only {where}.")


@contextmanager
def naming_flags() -> Iterator[None]:
    """Within it, on every thread, `option` gives flags."""
    global _commands_running
    _commands_running += 1
    try:
        yield
    finally:
        _commands_running -= 1


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Report whatever another library raises on a damaged file as one InputError, and keep its warnings quiet."""
    try:
        with quiet_libraries():
            yield
    except EidError, PermissionError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"Cannot read {name} as {kind}: {reason}") from error


def listing(names: Iterable[object], limit: int = 20) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(map(repr, distinct[:limit])) + more if distinct else "none"


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
