"""What every reader checks in the facts that a file states about its trials."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from eegcodec.dataset import UNITS, Trials
from eidformat.errors import EidError, InputError

_UNIT_WORDS = {"volt": "V", "millivolt": "mV", "microvolt": "uV", "nanovolt": "nV", "μv": "uV"}


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Report whatever another library raises on a damaged file as one InputError, and keep its warnings quiet."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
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


def known_unit(text: str) -> str | None:
    """The key of UNITS that `text` spells, as in `µV` or `microvolts`."""
    word = text.strip().casefold().removesuffix("s")
    return _UNIT_WORDS.get(word) or next((unit for unit in UNITS if unit.casefold() == word), None)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def as_trials(data: np.ndarray, name: str) -> np.ndarray:
    """Give one trial its leading axis, without copying."""
    if data.dtype.kind not in "fiu":
        raise InputError(f"{name} holds values of type {data.dtype}; EEG must be real numbers.")
    if data.ndim == 4 and len(data) == 1:
        data = data[0]
    if data.ndim not in (2, 3) or not data.size:
        raise InputError(
            f"{name} has shape {data.shape}; it must be channels × samples or trials × channels × samples, "
            "with no empty axis."
        )
    return data if data.ndim == 3 else data[None]


def described_trials(
    data: np.ndarray, name: str, sfreq: Any = None, tmin: Any = None, unit: Any = None, channels: Any = None
) -> Trials:
    """Trials with the rate, start, unit and channel names that a file gives, each checked."""
    data = as_trials(data, name)
    if sfreq is not None and not (is_number(sfreq) and 0 < sfreq < 1e9):
        raise InputError(f"{name}: sfreq is {sfreq!r}; it must be a positive number of samples a second.")
    if tmin is not None and not (is_number(tmin) and abs(tmin) < 1e9):
        raise InputError(f"{name}: tmin is {tmin!r}; it must be a number of seconds.")
    if unit is not None and not (isinstance(unit, str) and known_unit(unit)):
        raise InputError(f"{name}: the unit {unit!r} is not one of {', '.join(UNITS)}. Leave it out if there is none.")
    if channels is not None:
        channels = _channel_names(channels, name)
        if len(channels) != data.shape[1] and len(channels) == data.shape[2]:
            data = data.transpose(0, 2, 1)
        if len(channels) != data.shape[1]:
            raise InputError(f"{name} names {len(channels)} channels, but its trials have {data.shape[1]}.")
    return Trials(
        data,
        sfreq=None if sfreq is None else float(sfreq),
        tmin=None if tmin is None else float(tmin),
        unit=None if unit is None else known_unit(unit),
        channels=channels,
        name=name,
    )


def channel_key(name: str) -> str:
    """What identifies a channel: not its letter case, EDF's `EEG ` prefix or the dots that pad it."""
    return name.casefold().strip(" .").removeprefix("eeg ")


def find_channels(wanted: Sequence[str], found: Sequence[str], name: str, limit: int = 20) -> list[int]:
    """The index in `found` of each wanted channel. An error lists at most `limit` names."""
    exact = {channel: at for at, channel in enumerate(found)}
    keys = [channel_key(channel) for channel in found]
    counts = Counter(keys)
    loose = {key: at for at, key in enumerate(keys) if counts[key] == 1}
    rows = [exact.get(channel, loose.get(channel_key(channel), -1)) for channel in wanted]
    if missing := [channel for channel, row in zip(wanted, rows, strict=True) if row < 0]:
        raise InputError(f"{name} lacks the channels {listing(missing, limit)}; it has {listing(found, limit)}.")
    return rows


def _channel_names(channels: Any, name: str) -> tuple[str, ...]:
    if not isinstance(channels, list | tuple) or not all(isinstance(channel, str) for channel in channels):
        raise InputError(f"{name}: channels must be a list of names.")
    names = tuple(channel.strip() for channel in channels)
    if twice := [channel for channel, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} gives two channels the name {twice[0]!r}.")
    return names
