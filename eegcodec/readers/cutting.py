"""Playing recordings through the cutter, to train on them, to encode them or to replay them as if live."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.channels import find_channels
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.names import marker_name
from eegcodec.preprocessing import Preprocessing
from eegcodec.preprocessing.cutter import Cut, Cutter
from eegcodec.preprocessing.settings import PreprocessingLike
from eegcodec.readers.channel_types import count_steps, is_bookkeeping
from eegcodec.readers.epochs import eeg_channels
from eegcodec.readers.events import EventPlan, Events, Stimulus, mismatch, parse_events, stimulus_columns
from eegcodec.readers.markers import (
    Marker,
    Markers,
    choose_markers,
    file_markers,
    find_bad_spans,
    find_breaks,
    find_markers,
    spans_beside,
    table_markers,
)
from eegcodec.readers.raws import facts_of
from eegcodec.readers.recording import read_recording
from eegcodec.support.errors import listing, option, plural, reading
from eegcodec.support.files import PathLike
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError

_BLOCK = 2**20  # values read at a time
_FIRST_LOOK = 4096  # samples in which nearly every channel of EEG shows itself to be one
_TYPED_MARKERS = 10  # the most that someone would list by hand


@dataclass(frozen=True)
class Playback:
    """A recording, its chosen events, and the cutter that they go through."""

    raw: mne.io.BaseRaw
    markers: Markers
    cutter: Cutter

    def play(self, seconds: float | None = None) -> Iterator[tuple[float, list[Cut]]]:
        """Feed blocks of this length. Yield the time of each block's end and the trials that it finished.

        A trial's `onset` is its event's time, gaps included, and its `tag` is the Marker.
        """
        raw, cutter = self.raw, self.cutter
        size = max(1, round(seconds * cutter.sfreq) if seconds else _BLOCK // len(raw.ch_names))
        breaks, bad = set(find_breaks(raw, self.markers.spans)), find_bad_spans(raw, self.markers.spans)
        placed = [event for event in self.markers.events if not math.isnan(event.onset)]
        cutter.dropped["no sample, or more than one, has its time"] += len(self.markers.events) - len(placed)
        waiting, start = sorted(placed, key=lambda event: event.onset)[::-1], 0
        gave_trial = False
        for stop in sorted({*range(size, raw.n_times, size), *breaks, raw.n_times}):
            cuts = []
            while waiting and (stop == raw.n_times or waiting[-1].onset + cutter.extent[0] <= stop / cutter.sfreq):
                event = waiting.pop()
                first, last = (event.onset + edge for edge in cutter.extent)
                if np.any((bad[:, 0] <= last) & (bad[:, 1] > first)):
                    cutter.dropped["the window touches a stretch that is annotated as bad"] += 1
                else:
                    cuts += cutter.push_marker(event.onset, event.stimulus.label, event)
            if start in breaks:
                cutter.push_break()
            with reading(cutter.name, "a recording"):
                block = raw.get_data(start=start, stop=stop, verbose="critical")
            cuts += cutter.push_samples(block)
            yield stop / cutter.sfreq, [replace(cut, onset=cut.tag.time, label=cut.tag.stimulus.label) for cut in cuts]
            start, gave_trial = stop, gave_trial or bool(cuts)
        with held_notes() as dropped:
            cutter.finish()
        if not gave_trial:
            raise InputError(f"{cutter.name} gives no trial. {' '.join(dropped)}")
        for message in dropped:
            note(message)


def open_playback(path: PathLike, preprocessing: PreprocessingLike, events: Events | None = None) -> Playback:
    """A recording ready to give, block by block, exactly the trials that `read_trials` gives."""
    plan = None if events is None else parse_events(events)
    return _prepare([read_recording(path)], [path], plan, Preprocessing.from_json(preprocessing))[0][0]


def cut_recordings(
    raws: Sequence[mne.io.BaseRaw],
    paths: Sequence[PathLike | None],
    plan: EventPlan | None,
    preprocessing: PreprocessingLike,
) -> list[Dataset]:
    """A dataset for each recording, all with the same channels, rate and stored preprocessing."""
    playbacks, settings = _prepare(raws, paths, plan, Preprocessing.from_json(preprocessing))
    datasets = []
    for playback, path in zip(playbacks, paths, strict=True):
        cutter = playback.cutter
        data = np.empty((len(playback.markers.events), len(settings.channels or ()), settings.samples), np.float32)
        events: list[Marker] = []
        for _, cuts in playback.play():
            for cut in cuts:
                data[len(events)] = cut.data
                events.append(cut.tag)
        trials = Trials(
            data[: len(events)],
            settings.rate,
            cutter.tmin,
            "uV",
            settings.channels,
            onsets=np.array([event.time for event in events]),
            name=cutter.name,
            rows=None if events[0].row is None else np.array([event.row for event in events]),
            markers=tuple(event.name for event in events),
        )
        subject = re.match(r"sub-([^\W_]+)_", Path(path).name) if path else None
        datasets.append(
            Dataset(
                trials,
                subjects=(subject[1],) * len(trials) if subject else None,
                preprocessing=settings.to_json(),
                **stimulus_columns([event.stimulus for event in events]),
            )
        )
    return datasets


def _prepare(
    raws: Sequence[mne.io.BaseRaw], paths: Sequence[PathLike | None], plan: EventPlan | None, settings: Preprocessing
) -> tuple[list[Playback], Preprocessing]:
    names = [str(path or (f"recording {at}" if len(raws) > 1 else "the recording")) for at, path in enumerate(paths, 1)]
    markers, events = _events(raws, paths, names, plan, settings)
    markers = list(map(_ready, markers, raws, paths, names, strict=True))
    if settings.channels is None:
        find_channels(settings.bad, list(dict.fromkeys(name for raw in raws for name in raw.ch_names)), names[0])
        marked = [name for raw in raws for name in raw.info["bads"]]
        settings = replace(settings, bad=tuple(dict.fromkeys([*settings.bad, *marked])))
    slowest, name = min((raw.info["sfreq"], name) for raw, name in zip(raws, names, strict=True))
    eeg = settings.channels or _signal_channels(raws[0], names[0])
    unsettled = settings.channels is None
    settings = replace(settings.settled(eeg, slowest, name), events=events)
    used = settings.channels or ()
    if marked := [name for raw in raws for name in raw.info["bads"] if name in used]:
        note(f"These channels are marked bad, but are needed and so are used: {listing(marked, 8)}.")
    others = [n for n, kind in zip(raws[0].ch_names, raws[0].get_channel_types(), strict=True) if kind != "stim"]
    if unsettled and (unused := [name for name in others if name not in used]):
        using = plural(len(used), "EEG channel")
        note(f"Using {using}, and not {listing(unused, 8)}; {option('channels')} chooses others.")
    playbacks = [
        # The events are chosen already, some of them by time, so the cutter takes all that it is given.
        Playback(raw, chosen, Cutter(replace(settings, events=()), raw.ch_names, raw.info["sfreq"], "V", name))
        for raw, chosen, name in zip(raws, markers, names, strict=True)
    ]
    return playbacks, settings


def _ready(chosen: Markers, raw: mne.io.BaseRaw, path: PathLike | None, name: str) -> Markers:
    """With each event once, and with the breaks and bad stretches of the table beside the recording."""
    for message in chosen.held:
        note(message)
    distinct: dict[tuple[int, str], Marker] = {}
    for event in chosen.events:
        distinct.setdefault((round(event.time * raw.info["sfreq"]), event.stimulus.label), event)
    if repeats := len(chosen.events) - len(distinct):
        note(f"{name}: passed over {plural(repeats, 'repeat')} of an event with the same time and label.")
    spans = [*chosen.spans, *spans_beside(raw, Path(path) if path else None)]
    return Markers(list(distinct.values()), spans=spans)


def _signal_channels(raw: mne.io.BaseRaw, name: str) -> list[str]:
    """The EEG channels, less those whose samples show them to be counters, clocks or markers, whatever their names."""

    def steps(channels: list[str], stop: int) -> np.ndarray:
        rows, size = [raw.ch_names.index(channel) for channel in channels], max(_BLOCK // len(raw.ch_names), 2)
        with reading(name, "a recording"):
            spans = ((start, min(start + size + 1, stop)) for start in range(0, stop, size))
            return np.sum([count_steps(raw.get_data(rows, *span, verbose="critical")) for span in spans], axis=0)

    channels = eeg_channels(raw.info, name)
    first = steps(channels, min(_FIRST_LOOK, raw.n_times))
    suspects = list(compress(channels, is_bookkeeping(first) | (first[:2].sum(0) == 0)))
    others = set(compress(suspects, is_bookkeeping(steps(suspects, raw.n_times)))) if suspects else set()
    lively = len(suspects) < len(channels)  # if none is, this may be how the device records
    return [channel for channel in channels if channel not in others or not lively]


def _events(
    raws: Sequence[mne.io.BaseRaw],
    paths: Sequence[PathLike | None],
    names: Sequence[str],
    plan: EventPlan | None,
    settings: Preprocessing,
) -> tuple[list[Markers], tuple[tuple[str, str], ...]]:
    """Each recording's chosen events, and the mapping to store."""
    if plan and plan.table:
        accounts = table_markers(plan.table, raws[0])
        if not accounts or not accounts[0].events:
            raise InputError(f"{plan.table.path} has no row with both an onset and a label.")
        labels = {event.row: event.stimulus.label for event in accounts[0].events}
        # Where the table also gives marker codes, a later recording can be cut by those, with no table.
        coded = {(event.name, labels[event.row]) for event in accounts[-1].events if event.row in labels}
        pairs = {(event.name, event.stimulus.label) for event in accounts[0].events}
        return accounts[:1], tuple(sorted(pairs | coded if len(dict(coded)) == len(coded) else pairs))

    named = plan is not None and not plan.event_file
    stimuli = (
        plan.stimuli if plan and named else {marker_name(marker): Stimulus(label) for marker, label in settings.events}
    )
    chosen, found = [], set[str]()
    for raw, path, name in zip(raws, paths, names, strict=True):
        with reading(name, "a recording"):
            if plan and plan.event_file:
                accounts = [file_markers(plan.event_file, raw)]
            else:
                accounts = find_markers(raw, Path(path) if path else None)
        here = {event.name for account in accounts for event in account.events}
        if not here and (cause := facts_of(raw, keep=False).why_no_markers):
            raise InputError(f"{name} cannot be cut into trials: {cause}.")
        if not here:
            raise InputError(
                f"{name} has no markers, so it cannot be cut into trials. Give {option('events')} a table with the "
                f"columns onset and label, or store the waveform alone: encode it with {option('lossless', True)} "
                "and no model."
            )
        chosen.append(choose_markers(accounts, stimuli))
        if not chosen[-1].events:
            raise mismatch(stimuli, here, name)
        found |= here
    if named and (absent := [marker for marker in stimuli if marker not in found]):
        error = mismatch(absent, found, names[0] if len(names) == 1 else "The data")
        # A lost class is most likely a typing slip; a table of many pictures may well list some that were not shown.
        present = {stimuli[marker].label for marker in found & stimuli.keys()}
        lost_class = any(stimuli[marker].label not in present for marker in absent)
        if lost_class and not settings.events and len(stimuli) <= _TYPED_MARKERS:
            raise error
        note(str(error))
    if not stimuli:
        stimuli = {event.name: event.stimulus for markers in chosen for event in markers.events}
        taken = listing(sorted(stimuli))
        note(f"Every marker is taken as a label: {taken}. {option('events')} chooses and names them.")
    return chosen, tuple((marker, stimulus.label) for marker, stimulus in stimuli.items())
