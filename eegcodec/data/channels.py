"""Channels by name, and their units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from eegcodec.data.names import clean_text
from eegcodec.support.errors import listing
from eidformat.errors import InputError

# Micro also as it comes out of UTF-8 or Shift JIS that was read as Latin-1, or of a conversion that lost it.
_PREFIXES = {
    "uV": r"u|μ|mu|mc|mi[ck]ro|âμ|î1\u20444|[\x83ƒ]ê|\?|\ufffd",
    "mV": r"m|milli",
    "nV": r"n|nano",
    "V": r"",
}
_POWERS = {"0": "V", "-3": "mV", "-6": "uV", "-9": "nV"}


def known_unit(text: str) -> str | None:
    """The key of UNITS that `text` spells, as in `µV`, `microV` or `[Volts]`."""
    word = unicodedata.normalize("NFKC", text).casefold().strip(" \0\t[]()")
    spelled = (unit for unit, prefix in _PREFIXES.items() if re.fullmatch(rf"({prefix})[ _-]?v(olts?)?", word))
    return next(spelled, None)


def stream_unit(text: str) -> str | None:
    """The unit of an LSL channel, which MNE-LSL gives as a power of ten."""
    return _POWERS.get(text.strip()) or known_unit(text)


def channel_key(name: str) -> str:
    """What identifies a channel: not its letter case, EDF's `EEG ` prefix or the dots that pad it."""
    return clean_text(name).casefold().strip(" .").removeprefix("eeg ")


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
