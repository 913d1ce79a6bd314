"""XDF, as LabRecorder writes it: one EEG stream, and the markers of every marker stream."""

import logging
from collections.abc import Iterator
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.raws import BREAK, make_raw
from eegcodec.readers.variables import texts
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.errors import InputError

Stream = dict[str, Any]

_RATE_TOLERANCE = 0.02  # a measured rate within this share of the nominal one is taken for it
_BREAK_SECONDS = 0.5  # pyxdf smooths the time stamps between breaks, and before 1.17 does not list those


def read_xdf(path: Path) -> mne.io.BaseRaw:
    streams, damaged = _load(path)
    sampled = [stream for stream in streams if not _is_markers(stream) and len(stream["time_stamps"])]
    candidates = [stream for stream in sampled if _text(stream["info"], "type").casefold() in ("eeg", "exg")] or sampled
    if not candidates:
        found = listing(_text(stream["info"], "name") for stream in streams)
        raise InputError(f"{path} has no stream of regular samples. Streams found: {found}.")
    eeg = max(candidates, key=lambda stream: stream["time_series"].shape[1])
    nominal, measured = float(_text(eeg["info"], "nominal_srate")), float(eeg["info"]["effective_srate"])
    sfreq = measured if measured and abs(measured / nominal - 1) > _RATE_TOLERANCE else nominal
    names, types, units = zip(*_channels(eeg), strict=True)
    jumps = np.abs(np.diff(eeg["time_stamps"])) > max(_BREAK_SECONDS, 2 / sfreq)
    markers = [(float(last + 1), BREAK) for last in np.flatnonzero(jumps)]
    for stream in filter(_is_markers, streams):
        positions = _positions(np.asarray(stream["time_stamps"]), eeg["time_stamps"], sfreq)
        markers += zip(positions, (",".join(texts(sample)) for sample in stream["time_series"]), strict=True)
    raw = make_raw(eeg["time_series"].T, names, sfreq, [unit or "uV" for unit in units], types, markers)
    if any(unit is None and kind == "eeg" for unit, kind in zip(units, types, strict=True)):
        note("The EEG stream states no known unit; µV is assumed.")
    if sfreq != nominal:
        note(f"The EEG stream claims {nominal:g} Hz; its time stamps show {sfreq:g} Hz, which is used.")
    if others := [_text(stream["info"], "name") for stream in sampled if stream is not eeg]:
        note(f"Read the stream {_text(eeg['info'], 'name')!r}, and not {listing(others)}.")
    if damaged:
        note("The file is cut short or damaged; the parts that could be read are used.")
    return raw


def _load(path: Path) -> tuple[list[Stream], bool]:
    """The streams, and whether pyxdf met damage, which it reports only to its log."""
    import pyxdf

    log, heard = logging.getLogger("pyxdf"), BufferingHandler(capacity=10**9)
    heard.setLevel(logging.ERROR)
    log.addHandler(heard)
    try:
        return pyxdf.load_xdf(str(path))[0], bool(heard.buffer)
    finally:
        log.removeHandler(heard)


def _child(element: Any, tag: str) -> Any:
    return ((element or {}).get(tag) or [None])[0]


def _text(element: Any, tag: str) -> str:
    return str(_child(element, tag) or "").strip()


def _is_markers(stream: Stream) -> bool:
    return _text(stream["info"], "channel_format") == "string" or not float(_text(stream["info"], "nominal_srate"))


def _channels(stream: Stream) -> Iterator[tuple[str, str, str | None]]:
    """Each channel's name, type and unit."""
    described = (_child(_child(stream["info"], "desc"), "channels") or {}).get("channel", [])
    for at in range(stream["time_series"].shape[1]):
        channel = described[at] if at < len(described) else None
        name, stated = _text(channel, "label") or f"EEG{at + 1}", _text(channel, "type")
        implied = [kind for kind in map(channel_type, (name, stated)) if kind != "eeg"]
        other = "eeg" if stated.casefold() in ("", "eeg", "exg") else "misc"
        yield name, implied[0] if implied else other, known_unit(_text(channel, "unit"))


def _positions(times: np.ndarray, stamps: np.ndarray, sfreq: float) -> np.ndarray:
    """The sample nearest to each time, or -1 where none was being recorded."""
    nearest = np.rint(np.interp(times, np.maximum.accumulate(stamps), np.arange(len(stamps)))).astype(int)
    return np.where(np.abs(stamps[nearest] - times) <= 2 / sfreq, nearest, -1)
