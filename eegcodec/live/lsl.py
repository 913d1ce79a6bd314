"""Trials from an EEG stream and a marker stream on Lab Streaming Layer."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeoutError

from eegcodec.data.channels import find_channels, stream_unit
from eegcodec.data.dataset import UNITS
from eegcodec.data.names import clean_text, marker_name
from eegcodec.live.aligner import Aligner
from eegcodec.live.replay import Timed, matched_cut
from eegcodec.model.loaded import Model
from eegcodec.preprocessing import Preprocessing
from eegcodec.preprocessing.cutter import Cutter
from eegcodec.readers.events import Events, parse_events
from eegcodec.readers.triggers import MarkerStream
from eegcodec.readers.variables import texts
from eegcodec.support.errors import listing, option, plural
from eegcodec.support.notes import note
from eidformat.errors import InputError

_TIMEOUT = 10.0  # seconds for a stream that was found to answer
_POLL = 0.02  # seconds; the longest that a marker which trails its window lies unread
_SILENCE = 5.0  # seconds without samples, at which the user is told
_STRANGERS = 8  # names of unused markers that are reported
_GONE = (LostError, LslTimeoutError)


def listen(
    model: Model, eeg: str | None, markers: str | None, events: Events | None, unit: str | None, wait: float
) -> Timed:
    """Connect to the streams of these names, or to the only ones of type EEG and Markers, within `wait` seconds."""
    settings = _settings(model, events)
    found = _resolve({"EEG": eeg, "Markers": markers}, wait)
    name = f"The stream {found[0].name()!r}"
    if found[0].channel_format() == pylsl.cf_string or not found[0].nominal_srate():
        raise InputError(f"{name} is not regular numeric samples. Name the EEG stream with {option('eeg')}.")
    inlets = [pylsl.StreamInlet(info, as_numpy=True) for info in found]
    try:
        channels, units = zip(*_channels(inlets[0].info(_TIMEOUT)), strict=True)
        cutter = Cutter(settings, channels, found[0].nominal_srate(), "uV", name)
        stated = {units[row] for row in find_channels(cutter.settings.channels or (), channels, name)}
        if unit and stated - {None, unit}:
            raise InputError(f"{name} states that it is in {listing(stated - {None})}, but the unit given is {unit}.")
        if None in stated and not unit:
            note(f"{name} states no known unit; µV is assumed. {option('unit')} sets another.")
        for inlet in inlets:
            inlet.time_correction(_TIMEOUT)  # the first call is slow
            inlet.open_stream(_TIMEOUT)
    except _GONE:
        names = listing(info.name() for info in found)
        raise InputError(f"Found the streams {names}, but cannot connect. Is a firewall in the way?") from None
    note(f"Listening to {found[0].name()!r} at {cutter.sfreq:g} Hz, with markers from {found[1].name()!r}.")
    gains = np.array([UNITS[each or unit or "uV"] for each in units])
    return _trials(model, cutter, inlets[0], gains, _Markers(inlets[1], found[1], settings))


class _Markers:
    """The markers that start a trial."""

    def __init__(self, inlet: pylsl.StreamInlet, info: pylsl.StreamInfo, settings: Preprocessing) -> None:
        self._inlet, self._stream = inlet, MarkerStream(info.nominal_srate())
        self._wanted = {marker_name(marker) for marker, _ in settings.events}
        self._strangers: set[str] = set()

    def pull(self) -> Iterator[tuple[float, str]]:
        samples = zip(*_pull(self._inlet, 0.0), strict=True)
        events = (self._stream.push(stamp, marker_name(",".join(texts(values)))) for values, stamp in samples)
        for stamp, name in chain.from_iterable(events):
            if name in self._wanted or not self._wanted:
                yield stamp, name
            elif name not in self._strangers and len(self._strangers) < _STRANGERS:
                self._strangers.add(name)
                wanted = listing(sorted(self._wanted))
                note(f"Marker {name!r} starts no trial; {wanted} do. See {option('events')}.")


def _trials(model: Model, cutter: Cutter, inlet: pylsl.StreamInlet, gains: np.ndarray, markers: _Markers) -> Timed:
    aligner, reported = Aligner(cutter), Counter[str]()
    heard, deadline = time.monotonic(), np.inf
    while time.monotonic() < deadline:
        try:
            samples, stamps = _pull(inlet, _POLL)
        except _GONE:
            note("The EEG stream has ended.")
            break
        cuts = []
        try:
            for stamp, name in markers.pull() if deadline == np.inf else ():
                cuts += aligner.push_marker(stamp, name)
        except _GONE:
            note("The marker stream has ended.")
            deadline = time.monotonic() + max(cutter.extent[1], 0) + 1  # for the last trial's samples
        if len(stamps):
            cuts += aligner.push_samples((samples * gains).T, stamps)
            heard = time.monotonic()
        elif time.monotonic() > heard + _SILENCE:
            note(f"No EEG has arrived for {_SILENCE:g} s; waiting.")
            heard = np.inf
        yield from ((matched_cut(cut, cutter, model), cut.tag) for cut in cuts)
        for reason, count in (cutter.dropped - reported).items():
            note(f"Dropped {plural(count, 'event')} because {reason}.")
            reported[reason] += count
    aligner.finish()


def _pull(inlet: pylsl.StreamInlet, timeout: float) -> tuple[np.ndarray, np.ndarray]:
    """Samples × channels as soon as there are any, and their stamps on this machine's clock."""
    samples, stamps = inlet.pull_chunk(timeout, min_samples=1)
    # liblsl's own correction is renewed only every 50 samples, which for markers can be many minutes.
    return samples, stamps + (inlet.time_correction(_TIMEOUT) if len(stamps) else 0)


def _settings(model: Model, events: Events | None) -> Preprocessing:
    if model.manifest.preprocessing is None:
        raise InputError(
            f"Model {model.id} was trained on trials that were already cut, so it cannot cut a live stream.\n"
            f"Name with {option('model')} one that was trained on recordings, or give `send` a file of trials "
            "to replay."
        )
    settings = Preprocessing.from_json(model.manifest.preprocessing)
    if events is None:
        return settings
    plan = parse_events(events)
    if plan.path:
        example = option("events", "1,2")
        raise InputError(f"{plan.path} lists a file's events. A live stream needs markers, as in {example}.")
    return replace(settings, events=tuple((marker, stimulus.label) for marker, stimulus in plan.stimuli.items()))


def _resolve(wanted: dict[str, str | None], wait: float) -> list[pylsl.StreamInfo]:
    """One stream for each type, by its name if one is given. A choice between several is never guessed."""
    deadline, told = time.monotonic() + wait, False
    while True:
        streams = {info.uid(): info for info in pylsl.resolve_streams()}.values()
        chosen, missing = [], []
        for kind, name in wanted.items():
            what = f"named {name!r}" if name else f"of type {kind}"
            fitting = [s for s in streams if (s.name() == name if name else s.type().casefold() == kind.casefold())]
            if len(fitting) > 1:
                found = listing(f"{info.name()} on {info.hostname()}" for info in fitting)
                advice = f"Name a single one with {option(kind.lower())}."
                raise InputError(f"{len(fitting)} LSL streams are {what}: {found}. {advice}")
            chosen += fitting
            if not fitting:
                missing.append(what)
        if not missing:
            return chosen
        if time.monotonic() >= deadline:
            found = listing(f"{info.name()} ({info.type()})" for info in streams)
            raise InputError(
                f"No LSL stream {' or '.join(missing)} appeared in {wait:g} s. Streams found: {found}.\n"
                f"Name them with {option('eeg')} and {option('markers')}, or give `send` a file to replay."
            )
        if not told:
            note(f"Waiting for an LSL stream {' and one '.join(missing)}.")
            told = True


def _channels(info: pylsl.StreamInfo) -> Iterator[tuple[str, str | None]]:
    """Names and units, as the XDF reader gives them. pylsl's own helpers can print to stdout, which is the link."""
    channel = info.desc().child("channels").child("channel")
    for at in range(info.channel_count()):
        yield clean_text(channel.child_value("label")) or f"EEG{at + 1}", stream_unit(channel.child_value("unit"))
        channel = channel.next_sibling("channel")
