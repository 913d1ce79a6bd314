"""What every reader checks in the facts that a file states about its trials."""

from collections import Counter
from typing import Any

import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import UNITS, Trials
from eegcodec.data.names import clean_text
from eegcodec.support.errors import is_number
from eidformat.errors import InputError

_ABSURD = 1e9  # as a rate in Hz, or as a time in seconds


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
    if sfreq is not None and not (is_number(sfreq) and 0 < sfreq < _ABSURD):
        raise InputError(f"{name}: sfreq is {sfreq!r}; it must be a positive number of samples a second.")
    if tmin is not None and not (is_number(tmin) and abs(tmin) < _ABSURD):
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


def _channel_names(channels: Any, name: str) -> tuple[str, ...]:
    if not isinstance(channels, list | tuple) or not all(isinstance(channel, str) for channel in channels):
        raise InputError(f"{name}: channels must be a list of names.")
    names = tuple(map(clean_text, channels))
    if twice := [channel for channel, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} gives two channels the name {twice[0]!r}.")
    return names
