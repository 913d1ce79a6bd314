"""Channels by name, and their units."""

from collections import Counter
from collections.abc import Sequence

from eegcodec.data.dataset import UNITS
from eegcodec.support.errors import listing
from eidformat.errors import InputError

_UNIT_WORDS = {"volt": "V", "millivolt": "mV", "microvolt": "uV", "nanovolt": "nV", "μv": "uV"}


def known_unit(text: str) -> str | None:
    """The key of UNITS that `text` spells, as in `µV` or `microvolts`."""
    word = text.strip().casefold().removesuffix("s")
    return _UNIT_WORDS.get(word) or next((unit for unit in UNITS if unit.casefold() == word), None)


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
