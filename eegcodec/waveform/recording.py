"""A stored recording in volts: as samples, or as an MNE Raw that decodes what is read of it."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from eegcodec.support.notes import note
from eegcodec.waveform.formats import brainvision, edf
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Origin

if TYPE_CHECKING:
    from mne.io import BaseRaw

LOST = "BAD_lost"  # MNE's analyses leave out a span whose annotation begins with BAD

type Read = Callable[[int, int], np.ndarray]  # channels × samples from `start` to `stop`, counted within the window


@dataclass(frozen=True)
class Hole:
    """What salvage lost of a file format, which has no NaN. Samples count from the start of the whole recording."""

    channels: Sequence[int]
    start: int
    stop: int


@contextmanager
def read_samples(stored: Stored, window: Window) -> Iterator[tuple[tuple[int, int], Read]]:
    """The shape of a window of an EDF or BrainVision recording, and a way to read it with NaN for what is lost."""
    track = stored.descriptor.tracks[0]
    if stored.descriptor.origin == Origin.BRAINVISION and brainvision.track_channels(stored.descriptor):
        chosen, rate, read = brainvision.open_samples(stored, window)
        _find_losses(stored, [(*track.whole[:2], chosen)])
        yield (track.cube[1], len(chosen)), _with_nan(read, _holes(stored, track.cube[2], rate), chosen.start)
        return
    from eegcodec.readers.raws import reading_with_mne  # imports MNE

    def read_raw(start: int, stop: int) -> np.ndarray:
        with reading_with_mne("the stored file", "a recording"):
            return np.asarray(raw.get_data(start=start, stop=stop))

    with as_raw(stored, window) as (raw, holes):
        yield (len(raw.ch_names), int(raw.n_times)), _with_nan(read_raw, holes, raw.first_samp)


@contextmanager
def as_raw(stored: Stored, window: Window, folder: Path | None = None) -> Iterator[tuple[BaseRaw, list[Hole]]]:
    """MNE opens BrainVision only by name, so that format alone is restored to a scratch folder within `folder`."""
    from eegcodec.readers.formats.brainvision import read_brainvision  # these import MNE
    from eegcodec.readers.raws import reading_with_mne, type_by_name
    from eegcodec.waveform.formats.mne_objects import crop, make_raw

    if stored.descriptor.origin == Origin.RAW:
        yield make_raw(stored, window), []
        return
    with ExitStack() as scratch:
        if stored.descriptor.origin == Origin.BRAINVISION:
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory(dir=folder)), "recording.vhdr")
            brainvision.restore(stored, window, path)
        with reading_with_mne("the stored file", "a recording"):
            raw = _open_edf(stored, window) if stored.descriptor.origin == Origin.EDF else read_brainvision(path)
            if not raw.n_times:
                raise InputError("The stored recording holds no samples.")
            type_by_name(raw)
            rate = raw.info["sfreq"]
            holes = _holes(stored, raw.n_times, rate)
            for hole in holes:
                raw.annotations.append(hole.start / rate, hole.stop / rate - hole.start / rate, LOST)
            crop(raw, window)
        yield raw, holes


def _open_edf(stored: Stored, window: Window) -> BaseRaw:
    from eegcodec.readers.formats.edf import correct_samples, open_edf

    file = edf.StoredFile(stored)
    raw = open_edf(cast(BinaryIO, file), file.header)
    _find_losses(stored, file.choose(window))
    correct_samples(raw, file.header)
    return raw


def _find_losses(stored: Stored, boxes: Sequence[Box]) -> None:
    """Only decoding a tile shows that it is lost, and holes must be known before anything is written."""
    if stored.salvage:
        for number, box in enumerate(boxes):
            deque(stored.pieces(number, box), maxlen=0)


def _holes(stored: Stored, length: int, rate: float) -> list[Hole]:
    """The lost tiles of samples, each with a note, in a recording of `length` samples."""
    descriptor, holes = stored.descriptor, []
    channels = (edf if descriptor.origin == Origin.EDF else brainvision).track_channels(descriptor)
    for tile, (number, (_, rows, samples)) in stored.lost.items():
        if number in channels:
            start, stop = (edge * length // descriptor.tracks[number].cube[2] for edge in (samples.start, samples.stop))
            holes.append(Hole(channels[number][rows.start : rows.stop], start, stop))
            stored.explained.add(tile)
            note(
                f"Lost: {start / rate:g} s to {stop / rate:g} s of {len(rows)} of the channels. An array has NaN "
                f"there, and a recording the annotation {LOST}."
            )
    return holes


def _with_nan(read: Read, holes: Sequence[Hole], first: int) -> Read:
    def read_with_nan(start: int, stop: int) -> np.ndarray:
        data = read(start, stop)
        for hole in holes:
            rows = [row for row in hole.channels if row < len(data)]
            data[rows, max(hole.start - first - start, 0) : max(hole.stop - first - start, 0)] = np.nan
        return data

    return read_with_nan
