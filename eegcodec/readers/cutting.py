"""Playing recordings through the cutter, to train on them, to encode them or to replay them as if live."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.channels import find_channels
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.names import marker_name
from eegcodec.preprocessing import Preprocessing
from eegcodec.preprocessing.cutter import Cut, Cutter
from eegcodec.preprocessing.settings import PreprocessingLike
from eegcodec.readers.epochs import eeg_channels
from eegcodec.readers.events import EventPlan, Events, Stimulus, mismatch, parse_events, stimulus_columns
from eegcodec.readers.markers import Markers, choose_markers, find_bad_spans, find_breaks, find_markers, table_markers
from eegcodec.readers.recording import read_recording
from eegcodec.support.errors import listing, option, reading
from eegcodec.support.files import PathLike
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError

_BLOCK = 2**20  # values read at a time
_TYPED_MARKERS = 10  # the most that someone would list by hand


@dataclass(frozen=True)
class Playback:
    """A recording, its chosen events, and the cutter that they go through."""

    raw: mne.io.BaseRaw
    markers: Markers
    cutter: Cutter

    def play(self, seconds: float | None = None) -> Iterator[tuple[float, list[Cut]]]:
        """Feed blocks of this length. Yield the time of each block's end and the trials that it finished."""
        raw, cutter = self.raw, self.cutter
        size = max(1, round(seconds * cutter.sfreq) if seconds else _BLOCK // len(raw.ch_names))
        breaks, bad = set(find_breaks(raw)), find_bad_spans(raw)
        waiting, start = self.markers.events[::-1], 0
        gave_trial = False
        for stop in sorted({*range(size, raw.n_times, size), *breaks, raw.n_times}):
            cuts = []
            while waiting and (stop == raw.n_times or waiting[-1].onset + cutter.extent[0] <= stop / cutter.sfreq):
                event = waiting.pop()
                first, last = (event.onset + edge for edge in cutter.extent)
                if np.any((bad[:, 0] <= last) & (bad[:, 1] > first)):
                    cutter.dropped["the window touches a stretch that is annotated as bad"] += 1
                else:
                    cuts += cutter.push_marker(event.onset, event.stimulus.label, event.stimulus)
            if start in breaks:
                cutter.push_break()
            with reading(cutter.name, "a recording"):
                block = raw.get_data(start=start, stop=stop, verbose="critical")
            cuts += cutter.push_samples(block)
            yield stop / cutter.sfreq, [replace(cut, label=cut.tag.label) for cut in cuts]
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
        onsets, stimuli = list[float](), []
        for _, cuts in playback.play():
            for cut in cuts:
                data[len(onsets)] = cut.data
                onsets.append(cut.onset)
                stimuli.append(cut.tag)
        trials = Trials(
            data[: len(onsets)], settings.rate, cutter.tmin, "uV", settings.channels, np.array(onsets), cutter.name
        )
        subject = re.match(r"sub-([^\W_]+)_", Path(path).name) if path else None
        datasets.append(
            Dataset(
                trials,
                subjects=(subject[1],) * len(trials) if subject else None,
                preprocessing=settings.to_json(),
                **stimulus_columns(stimuli),
            )
        )
    return datasets


def _prepare(
    raws: Sequence[mne.io.BaseRaw], paths: Sequence[PathLike | None], plan: EventPlan | None, settings: Preprocessing
) -> tuple[list[Playback], Preprocessing]:
    names = [str(path or (f"recording {at}" if len(raws) > 1 else "the recording")) for at, path in enumerate(paths, 1)]
    markers, events = _events(raws, paths, names, plan, settings)
    for chosen in markers:
        for message in chosen.held:
            note(message)
    if settings.channels is None:
        find_channels(settings.bad, list(dict.fromkeys(name for raw in raws for name in raw.ch_names)), names[0])
        marked = [name for raw in raws for name in raw.info["bads"]]
        settings = replace(settings, bad=tuple(dict.fromkeys([*settings.bad, *marked])))
    slowest, name = min((raw.info["sfreq"], name) for raw, name in zip(raws, names, strict=True))
    eeg = settings.channels or eeg_channels(raws[0].info, names[0])
    unsettled = settings.channels is None
    settings = replace(settings.settled(eeg, slowest, name), events=events)
    used = settings.channels or ()
    if marked := [name for raw in raws for name in raw.info["bads"] if name in used]:
        note(f"These channels are marked bad, but are needed and so are used: {listing(marked, 8)}.")
    others = [n for n, kind in zip(raws[0].ch_names, raws[0].get_channel_types(), strict=True) if kind != "stim"]
    if unsettled and (unused := [name for name in others if name not in used]):
        note(f"Using {len(used)} EEG channels, and not {listing(unused, 8)}; {option('channels')} chooses others.")
    playbacks = [
        # The events are chosen already, some of them by time, so the cutter takes all that it is given.
        Playback(raw, chosen, Cutter(replace(settings, events=()), raw.ch_names, raw.info["sfreq"], "V", name))
        for raw, chosen, name in zip(raws, markers, names, strict=True)
    ]
    return playbacks, settings


def _events(
    raws: Sequence[mne.io.BaseRaw],
    paths: Sequence[PathLike | None],
    names: Sequence[str],
    plan: EventPlan | None,
    settings: Preprocessing,
) -> tuple[list[Markers], tuple[tuple[str, str], ...]]:
    """Each recording's chosen events, and the mapping to store."""
    if plan and plan.table:
        accounts = table_markers(plan.table)
        if not accounts or not accounts[0].events:
            raise InputError(f"{plan.table.path} has no row with both an onset and a label.")
        labels = {event.onset: event.stimulus.label for event in accounts[0].events}
        # Where the table also gives marker codes, a later recording can be cut by those, with no table.
        coded = {(event.name, labels[event.onset]) for event in accounts[-1].events if event.onset in labels}
        pairs = {(event.name, event.stimulus.label) for event in accounts[0].events}
        return accounts[:1], tuple(sorted(pairs | coded if len(dict(coded)) == len(coded) else pairs))

    stimuli = plan.stimuli if plan else {marker_name(marker): Stimulus(label) for marker, label in settings.events}
    chosen, found = [], set[str]()
    for raw, path, name in zip(raws, paths, names, strict=True):
        with reading(name, "a recording"):
            accounts = find_markers(raw, Path(path) if path else None)
        here = {event.name for account in accounts for event in account.events}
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
    if plan and (absent := [marker for marker in stimuli if marker not in found]):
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
