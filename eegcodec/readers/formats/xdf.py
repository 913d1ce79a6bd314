"""XDF, as LabRecorder writes it: one EEG stream, and the markers of every marker stream."""

import logging
from collections.abc import Iterator
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegcodec.data.channels import stream_unit
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.clock import Clock, Stamps
from eegcodec.readers.raws import facts_of, make_raw
from eegcodec.readers.triggers import column_events, is_sampled
from eegcodec.readers.variables import texts
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.errors import InputError

Stream = dict[str, Any]

_LONGEST_WAIT = 1.0  # seconds of a silence that count against a stream's rate; more may be a dropout
_RATE_TOLERANCE = 0.02  # a measured rate within this share of the nominal one is taken for it


def read_xdf(path: Path) -> mne.io.BaseRaw:
    streams, damaged = _load(path)
    sampled = [stream for stream in streams if not _is_markers(stream) and len(stream["time_stamps"]) > 1]
    candidates = [stream for stream in sampled if _text(stream["info"], "type").casefold() in ("eeg", "exg")] or sampled
    if not candidates:
        found = listing(_text(stream["info"], "name") for stream in streams)
        raise InputError(f"{path} has no stream of regular samples. Streams found: {found}.")
    eeg = max(candidates, key=lambda stream: stream["time_series"].shape[1])
    clock = _clock(eeg)
    events = [event for stream in streams if _is_markers(stream) for event in _events(stream)]
    times = np.array([stamp for stamp, _ in events]) - clock.origin
    markers = zip(np.rint(clock.position_of(times)), (name for _, name in events), strict=True)
    names, types, units = zip(*_channels(eeg), strict=True)
    raw = make_raw(eeg["time_series"].T, names, clock.sfreq, units, types, markers, clock)
    if len(times) and not np.any((times >= 0) & (times <= clock.times.max())):
        facts_of(raw).why_no_markers = (
            f"all {len(times)} of its markers lie outside the samples. They are stamped from "
            f"{times.min() + clock.origin:.1f} s, and the EEG from {clock.origin:.1f} s for {clock.times.max():.1f} s, "
            "so the streams have different clocks"
        )
    if others := [_text(stream["info"], "name") for stream in sampled if stream is not eeg]:
        note(f"Read the stream {_text(eeg['info'], 'name')!r}, and not {listing(others)}.")
    if damaged:
        note("The file is cut short or damaged; the parts that could be read are used.")
    return raw


def _load(path: Path) -> tuple[list[Stream], bool]:
    """The streams, and whether pyxdf met damage, which it reports only to its log.

    Its own smoothing of time stamps is off: that spreads a short dropout over the whole stream, and spaces the markers
    of a stream that states a rate evenly.
    """
    import pyxdf

    log, heard = logging.getLogger("pyxdf"), BufferingHandler(capacity=10**9)
    heard.setLevel(logging.ERROR)
    log.addHandler(heard)
    log.propagate = False  # Curry's reader gives the root logger a handler, which would print pyxdf's every remark
    try:
        return pyxdf.load_xdf(str(path), dejitter_timestamps=False)[0], bool(heard.buffer)
    finally:
        log.removeHandler(heard)


def _child(element: Any, tag: str) -> Any:
    return ((element or {}).get(tag) or [None])[0]


def _text(element: Any, tag: str) -> str:
    return str(_child(element, tag) or "").strip()


def _rate(stream: Stream) -> float:
    return float(_text(stream["info"], "nominal_srate"))


def _is_markers(stream: Stream) -> bool:

    info = stream["info"]
    if _text(info, "channel_format") == "string" or channel_type(_text(info, "type")) == "stim":
        return True
    return not _rate(stream) and _text(info, "type").casefold() not in ("eeg", "exg")


def _clock(stream: Stream) -> Clock:
    stamps, nominal = np.asarray(stream["time_stamps"], float), _rate(stream)
    if not np.isfinite(stamps).all() or not np.ptp(stamps):
        raise ValueError("the time stamps of its EEG do not advance")
    fitted = Stamps.fit(stamps)
    drift = abs(fitted.period * nominal - 1)
    if drift <= _RATE_TOLERANCE + 2 * fitted.scatter / (fitted.period * len(stamps)):
        return fitted.clock(nominal)
    note(f"The EEG stream claims {nominal:g} Hz; its time stamps show {1 / fitted.period:g} Hz, which is used.")
    return fitted.clock(1 / fitted.period)


def _events(stream: Stream) -> list[tuple[float, str]]:
    """A stream that keeps to its rate is a trigger channel. In any other, each sample is a marker."""
    stamps, rate = np.asarray(stream["time_stamps"], float), _rate(stream)
    names = [",".join(texts(sample)) for sample in stream["time_series"]]
    active = float(np.minimum(np.abs(np.diff(stamps)), _LONGEST_WAIT).sum())
    if active and is_sampled(len(stamps), active, rate):
        found = column_events(names, rate)
        clock = Stamps.fit(stamps).clock(rate)
        return [(clock.origin + float(clock.time_of(np.array(at))), name) for at, name in found]
    return [(stamp, name) for stamp, name in zip(stamps.tolist(), names, strict=True) if name != "0" or not rate]


def _channels(stream: Stream) -> Iterator[tuple[str, str, str | None]]:
    """Each channel's name, type and unit."""
    described = (_child(_child(stream["info"], "desc"), "channels") or {}).get("channel", [])
    for at in range(stream["time_series"].shape[1]):
        channel = described[at] if at < len(described) else None
        name = _text(channel, "label") or f"EEG{at + 1}"
        yield name, channel_type(name, _text(channel, "type")), stream_unit(_text(channel, "unit"))
