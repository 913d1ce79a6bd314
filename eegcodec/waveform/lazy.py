"""An MNE Raw that decodes what is read of it."""

import tempfile
import zlib
from pathlib import Path
from typing import Any, Self

import mne
import numpy as np

from eegcodec.readers.formats.brainvision import read_brainvision
from eegcodec.readers.raws import reading_with_mne, type_by_name
from eegcodec.support.files import PathLike, map_file
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.formats import brainvision
from eegcodec.waveform.formats.edf_signal import EdfSignal
from eegcodec.waveform.formats.facts import make_annotations, make_info
from eegcodec.waveform.signals import in_place, signal_of
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.tile_cache import TileCache
from eegcodec.waveform.view import Viewed
from eidformat.errors import InputError
from eidformat.reader import parse
from eidformat.wfl.descriptor import Origin

_MARK_BYTES = 1 << 16  # from each end of a file, to know it again
_VALUES_AT_ONCE = 1 << 22


def read_raw(source: PathLike | bytes, threads: int | None = None) -> mne.io.BaseRaw:
    samples = _FileSamples(source if isinstance(source, bytes) else Path(source).absolute(), threads)
    if signal := samples.open():
        return RawEid(_recording(signal), samples, samples.source if isinstance(samples.source, Path) else None)
    note("This recording cannot be read in parts, so all of it is decoded now.")
    with signal_of(Stored(parse(samples.content()), threads=threads)) as signal:
        raw = RawEid(_recording(signal))
        with reading_with_mne("the stored file", "a recording"):
            raw.load_data()
    raw._raw_extras[0].pop("samples")
    return raw


class Samples:
    """Reads a signal into channels × samples. Copies of a Raw share it."""

    def __init__(self, signal: Stored | None) -> None:
        self.signal = signal

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def open(self) -> Stored | None:
        return self.signal

    def read_into(self, out: np.ndarray, channels: range, samples: range) -> None:
        signal, window = self.signal or self.open(), (range(1), channels, samples)
        assert signal is not None
        if isinstance(signal, Viewed):
            signal.read_into(out[None], window)
            return
        for place, cube in signal.pieces(0, window):
            out[place[1:]] = cube[0]


class _FileSamples(Samples):
    """Pickled as the name of its file, which the process that receives it opens again."""

    def __init__(self, source: Path | bytes, threads: int | None) -> None:
        super().__init__(None)
        self.source, self._threads = source, threads
        self._mark: tuple[int, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"signal": None}

    def content(self) -> memoryview:
        if isinstance(self.source, Path) and not self.source.is_file():
            raise InputError(f"{self.source} is not a file.")
        return memoryview(self.source) if isinstance(self.source, bytes) else map_file(self.source)

    def open(self) -> Stored | None:
        content, known = self.content(), self._mark
        mark = len(content), zlib.crc32(content[-_MARK_BYTES:], zlib.crc32(content[:_MARK_BYTES]))
        if known not in (None, mark):
            raise InputError(f"{self.source!s} has changed since it was opened. Open it again.")
        stored = Stored(parse(content), strict=False, threads=self._threads)
        with held_notes() as held:
            self._mark, self.signal = mark, in_place(TileCache(stored))
            stored.note_damage()
        for message in () if known else held:
            note(message)
        return self.signal


class RawEid(mne.io.BaseRaw):
    def __init__(self, signal: Stored, samples: Samples | None = None, path: Path | None = None) -> None:
        channels, length = signal.descriptor.tracks[0].cube[1:]
        signal.check(0, (range(1), range(channels), range(length)), sparse=True)
        with reading_with_mne("the stored metadata", "a recording's"):
            info, first, annotations = _described(signal)
            for channel in info["chs"]:  # the samples come calibrated
                channel.update(cal=1.0, range=1.0)
            extras = {"samples": samples or Samples(signal), "first": first, "channels": range(channels)}
            edges = {"first_samps": [first], "last_samps": [first + length - 1]}
            super().__init__(info, filenames=[path], raw_extras=[extras], **edges)
            self.set_annotations(annotations)

    def _read_segment_file(
        self, data: np.ndarray, idx: slice | np.ndarray, fi: int, start: int, stop: int, cals: Any, mult: Any
    ) -> None:
        extras = self._raw_extras[fi]
        samples = range(int(start) - extras["first"], int(stop) - extras["first"])
        if mult is None and isinstance(idx, slice) and idx.step in (None, 1):
            extras["samples"].read_into(data, extras["channels"][idx], samples)
            return
        picks = np.array(extras["channels"])[idx]
        channels, step = range(picks.min(), picks.max() + 1), _VALUES_AT_ONCE // len(extras["channels"]) + 1
        for at in range(0, len(samples), step):
            part = np.empty((len(channels), len(samples[at : at + step])), data.dtype)
            extras["samples"].read_into(part, channels, samples[at : at + step])
            part = part[picks - channels.start]
            data[:, at : at + step] = part if mult is None else mult @ part


def _recording(signal: Stored) -> Stored:
    if signal.descriptor.origin != Origin.RAW:
        raise InputError("The file holds trials or a bare array, not a continuous recording. `decode` gives its array.")
    return signal


def _described(signal: Stored) -> tuple[mne.Info, int, mne.Annotations]:
    """Channels, the number of the first sample, and annotations. A header that is stored is given to its reader."""
    if isinstance(signal, EdfSignal):
        return signal.info.copy(), 0, signal.annotations()
    if isinstance(signal, Viewed) and signal.stored.descriptor.origin == Origin.BRAINVISION:
        with tempfile.TemporaryDirectory() as folder, held_notes():
            brainvision.restore(signal.stored, path := Path(folder, "stored.vhdr"), samples=False)
            raw = read_brainvision(path)
        type_by_name(raw)
        return raw.info, 0, raw.annotations
    metadata, (channels, _) = signal.descriptor.metadata, signal.descriptor.tracks[0].shape
    return make_info(metadata, channels), int(metadata["first_sample"]), make_annotations(metadata)
