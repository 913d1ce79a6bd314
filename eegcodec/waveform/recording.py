"""A stored recording as MNE reads it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from eegcodec.readers.recording import read_recording, recording_notes
from eegcodec.waveform.decoder import suffixes_for
from eegcodec.waveform.formats import brainvision, edf
from eegcodec.waveform.formats.mne_objects import crop, make_raw
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.wfl.descriptor import Origin

LOST = "BAD_lost"  # MNE's analyses leave out a span whose annotation begins with BAD

Hole = tuple[list[int], np.ndarray]  # channels, and the first sample and the end in the whole recording


@dataclass(frozen=True)
class Recording:
    """`raw` reads on demand. A file format has no NaN, so what salvage lost of one is listed in `holes`."""

    raw: mne.io.BaseRaw
    holes: Sequence[Hole] = ()

    def samples(self, start: int, stop: int) -> np.ndarray:
        data: np.ndarray = self.raw.get_data(start=start, stop=stop)
        for channels, edges in self.holes:
            data[channels, slice(*np.maximum(edges - self.raw.first_samp - start, 0))] = np.nan
        return data


@contextmanager
def as_recording(stored: Stored, window: Window, folder: Path | None) -> Iterator[Recording]:
    """A file format is restored to a scratch file in `folder` first, and read as any other."""
    if stored.descriptor.origin == Origin.RAW:
        yield Recording(make_raw(stored, window))
        return
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "recording" + suffixes_for(stored.descriptor)[0])
        file_format = edf if stored.descriptor.origin == Origin.EDF else brainvision
        file_format.restore(stored, window, path)
        raw = read_recording(path)
        stored.notes += recording_notes(raw)
        holes = list(_mark_holes(stored, raw, file_format.track_channels(stored.descriptor)))
        crop(raw, window)
        yield Recording(raw, holes)


def _mark_holes(stored: Stored, raw: mne.io.BaseRaw, channels: dict[int, Sequence[int]]) -> Iterator[Hole]:
    """Turn the lost tiles of the tracks in `channels` into annotations and notes."""
    for tile, (number, (_, rows, samples)) in list(stored.lost.items()):
        if number in channels:
            del stored.lost[tile]
            edges = np.array([samples.start, samples.stop]) * raw.n_times // stored.descriptor.tracks[number].cube[2]
            start, stop = edges / raw.info["sfreq"]
            lost = [row for row in channels[number][rows.start : rows.stop] if row < len(raw.ch_names)]
            raw.annotations.append(start, stop - start, LOST)
            stored.notes.append(
                f"Lost: {start:g} s to {stop:g} s of {len(lost)} of the channels. An array has NaN there, and a "
                f"recording the annotation {LOST}."
            )
            yield lost, edges
