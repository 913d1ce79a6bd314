"""A stored EDF or BDF file as a recording in volts, equal to what its reader gives."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import BinaryIO, cast

import mne
import numpy as np

from eegcodec.readers.formats.edf import correct_samples, open_edf
from eegcodec.readers.formats.edf_layout import EdfHeader, Signal
from eegcodec.readers.raws import reading_with_mne, type_by_name
from eegcodec.support.notes import held_notes
from eegcodec.waveform.formats.edf import regions_of, stored_header
from eegcodec.waveform.formats.matching import fitting_gain
from eegcodec.waveform.stored import Stored, TrackReader
from eegcodec.waveform.view import ELSEWHERE, Source, Span, Uncalibrated, View, Viewed
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Origin, Track
from eidformat.wfl.regions import Region

_CODE_BITS = (1 << 17) - 1  # what MNE keeps of a trigger channel
_PROBE_SAMPLES = 64  # at least
_SAMPLES_AT_ONCE = 1 << 16


class EdfSignal(Viewed):
    """The reader is shown a few records of noise, to learn its calibration; then tiles are read directly.

    Channels that it treats otherwise, such as the slower ones that it resamples, are read through it.
    """

    def __init__(self, stored: Stored) -> None:
        self.header, self._records = stored_header(stored.descriptor)
        if not (self._records and self.header.fastest):
            raise InputError("The stored recording holds no samples.")
        self._regions = regions_of(self.header, self._records)
        for number, region in enumerate(self._regions):
            stored.check(number, region.track.whole, sparse=True)
        self._codes: list[int] = []
        self.info, sources = self._probe(stored)
        length = self._records * self.header.fastest
        view = View(Origin.RAW, Track(np.dtype(float), (len(sources), length)), sources, [Span(0, 0, length)])
        super().__init__(stored, view, {"sfreq": self.info["sfreq"]})
        self._others = [channel for channel, source in enumerate(sources) if source.track == ELSEWHERE]

    def annotations(self) -> mne.Annotations:
        """This decodes the tracks of annotations, and no samples."""
        with reading_with_mne("the stored file", "a recording"):
            return open_edf(self._file(self.stored, []), self.header).annotations

    def uncalibrated(self, window: Box) -> Iterator[Uncalibrated]:
        yield from super().uncalibrated(window)
        wanted = [at for at, channel in enumerate(self._others) if channel in window[1]]
        for start in range(0, len(window[2]) if wanted else 0, _SAMPLES_AT_ONCE):
            samples = window[2][start : start + _SAMPLES_AT_ONCE]
            with reading_with_mne("the stored file", "a recording"):
                rows = self._through_reader.get_data(wanted, samples.start, samples.stop)
            for channel, row in zip((self._others[at] for at in wanted), rows, strict=True):
                for hole in self.holes():
                    if channel in hole.channels:
                        row[max(hole.start - samples.start, 0) : max(hole.stop - samples.start, 0)] = self.filler
                place = slice(channel - window[1].start, channel - window[1].start + 1)
                yield (slice(0, 1), place, slice(start, start + len(samples))), row[None, None], None

    def calibrate(self, values: np.ndarray, channels: slice, out: np.ndarray) -> None:
        super().calibrate(values, channels, out)
        for channel in self._codes:
            if channels.start <= channel < channels.stop:
                out[:, channel - channels.start] = values[:, channel - channels.start].astype(int) & _CODE_BITS

    def channels_in(self, track: int, rows: range) -> list[int]:
        return [at for at, (number, row) in enumerate(self._places) if number == track and row in rows]

    def signal_samples(self, track: int, samples: range) -> range:
        ratio = self.view.track.cube[2] / self._regions[track].track.cube[2]
        return range(round(samples.start * ratio), round(samples.stop * ratio))

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """Each channel's track and row."""
        rows = {
            start: (number, row)
            for number, region in enumerate(self._regions)
            for row, start in enumerate(region.starts)
        }
        signals = zip(self.header.signals, self.header.starts, strict=True)
        return [rows[start] if signal.samples else (ELSEWHERE, 0) for signal, start in signals if not signal.is_text]

    @cached_property
    def _through_reader(self) -> mne.io.BaseRaw:
        tracks = {self._places[channel][0] for channel in self._others} - {ELSEWHERE}
        with held_notes():
            return _read(self._file(self.stored, sorted(tracks)), self.header).pick(self._others)

    def _file(self, stored: Stored, tracks: list[int]) -> BinaryIO:
        annotations = [number for number, region in enumerate(self._regions) if region.width == 1]
        regions = {number: self._regions[number] for number in (*annotations, *tracks)}
        return cast(BinaryIO, _StoredFile(stored, self.header, self._records, regions))

    def _probe(self, stored: Stored) -> tuple[mne.Info, list[Source]]:
        header = self.header
        count = min(math.ceil(_PROBE_SAMPLES / header.fastest), self._records)
        content = np.frombuffer(
            bytearray(self._file(stored, []).read(len(header.bytes) + count * header.record_size)), "u1"
        )
        limit, random, noise = 1 << 8 * header.width - 1, np.random.default_rng(0), {}
        for number, region in enumerate(regions_of(header, count)):
            if region.width > 1:
                noise[number] = random.integers(-limit, limit, region.track.cube, region.track.dtype)
                region.write(lambda _: content, region.track.whole, noise[number])
        with reading_with_mne("the stored file", "a recording"):
            raw = _read(io.BytesIO(content.tobytes()), header)
            given = raw.get_data()
        sources = []
        for channel, (signal, (track, row), values) in enumerate(
            zip(header.channels, self._places, given, strict=False)
        ):
            held = noise[track][0, row] if signal.samples == header.fastest else None
            if held is not None and np.array_equal(held.astype(int) & _CODE_BITS, values):
                self._codes.append(channel)
                sources.append(Source(track, row))
            else:
                sources.append(_calibrated(Source(track, row), signal, held, values))
        return raw.info, sources


def _calibrated(source: Source, signal: Signal, held: np.ndarray | None, values: np.ndarray) -> Source:
    if held is not None and len(held) == len(values):
        with suppress(ValueError):
            lowest, lowest_stored = (float(pair[0].replace(",", ".")) for pair in (signal.physical, signal.digital))
            source = replace(source, scale=signal.resolution, offset=lowest - lowest_stored * signal.resolution)
        for tried in (source, Source(source.track, source.row)):
            with np.errstate(all="ignore"):
                if gain := fitting_gain(values, held.astype(float), tried, 1e-6, 1e-3, 1.0):
                    return replace(tried, gain=gain)
    return Source(ELSEWHERE, 0)


def _read(file: BinaryIO, header: EdfHeader) -> mne.io.BaseRaw:
    with held_notes():  # of its length and its pauses, which are not the probe's
        raw = open_edf(file, header)
    correct_samples(raw, header)
    type_by_name(raw)
    return raw


class _StoredFile(io.RawIOBase):
    """The file's header and whole records, decoded as they are read. All but the given regions read as 0."""

    def __init__(self, stored: Stored, header: EdfHeader, records: int, regions: dict[int, Region]) -> None:
        self._header, self._position = header, 0
        self._size = len(header.bytes) + records * header.record_size
        self._parts = [(each, TrackReader(stored, number, each.track.cube[2])) for number, each in regions.items()]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, head, record_size = self._position, self._header.bytes, self._header.record_size
        stop = self._position = self._size if size < 0 else min(start + int(size), self._size)
        first, end = max(start - len(head), 0), max(stop - len(head), 0)
        body = self._records(range(first // record_size, math.ceil(end / record_size)))
        return head[start:stop] + body[first % record_size :][: end - first].tobytes()

    def _records(self, chosen: range) -> np.ndarray:
        records = np.zeros(len(chosen) * self._header.record_size, np.uint8)
        for region, reader in self._parts if chosen else ():
            runs = region.runs.copy()
            runs["offset"], each = 0, int(runs["samples"][0])
            box = *region.track.whole[:2], range(len(chosen) * each)
            values = reader.read(chosen.start * each, chosen.stop * each)
            replace(region, runs=runs).write(lambda _: records, box, values[None])
        return records
