"""How the tracks of stored files make the signal that their reader gave, so that it is read without restoring them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from eegcodec.support.errors import is_number
from eegcodec.support.notes import note
from eegcodec.waveform.stored import Piece, Stored
from eidformat.wfl.descriptor import MAX_AXES, MAX_VALUES, TYPES, Box, Descriptor, Origin, Track
from eidformat.wfl.fields import malformed

CALIBRATION = ("divisor", "scale", "offset", "single", "gain")
_NEUTRAL = (1.0, 1.0, 0.0, 0.0, 1.0)
ELSEWHERE = -1  # as the track of a channel that a subclass of `Viewed` provides
LOST = "BAD_lost"  # MNE's analyses leave out a span whose annotation begins with BAD
_MOST_UNRECORDED = 1 << 32  # values; so that a few bytes cannot ask for terabytes of zeros

# A piece, and which channels it has if their calibration is still due.
type Uncalibrated = tuple[tuple[slice, ...], np.ndarray, slice | None]


@dataclass(frozen=True)
class Source:
    """Where a channel is stored. Its values are `(stored / divisor * scale + offset) * gain`."""

    track: int
    row: int
    divisor: float = 1.0
    scale: float = 1.0
    offset: float = 0.0
    single: float = 0.0  # if not 0, the value is rounded to float32 before the gain
    gain: float = 1.0

    @property
    def calibration(self) -> tuple[float, ...]:
        return self.divisor, self.scale, self.offset, self.single, self.gain


class Span(NamedTuple):
    """Samples of the signal from `start`, which its tracks hold from `held`. Between spans the signal is 0."""

    start: int
    held: int
    length: int


class Hole(NamedTuple):
    """What a lost tile held of a recording."""

    tile: int
    channels: Sequence[int]
    start: int
    stop: int


class Band(NamedTuple):
    """Neighbouring channels from `channel`, which are neighbouring rows of a track."""

    channel: int
    track: int
    row: int
    size: int


@dataclass(frozen=True)
class View:
    origin: Origin  # what the signal would be without its files
    track: Track
    sources: Sequence[Source]
    spans: Sequence[Span]
    copies: int | None = None  # a track of channels that the reader made up; spans do not apply to it

    @cached_property
    def bands(self) -> list[Band]:
        numbered = enumerate(self.sources)
        groups = (list(group) for _, group in groupby(numbered, lambda each: (each[1].track, each[1].row - each[0])))
        return [Band(group[0][0], group[0][1].track, group[0][1].row, len(group)) for group in groups]

    @cached_property
    def calibration(self) -> np.ndarray:
        """A row for each channel."""
        return np.array([source.calibration for source in self.sources])

    def to_json(self) -> dict[str, Any]:
        stated = {"origin": self.origin, "type": self.track.dtype.str, "shape": self.track.shape}
        stated |= {"transposed": self.track.transposed, "rows": [band[1:] for band in self.bands]}
        stated |= {"spans": self.spans, "copies": self.copies}
        for name, neutral, values in zip(CALIBRATION, _NEUTRAL, self.calibration.T, strict=True):
            if (values != neutral).any():
                stated[name] = values.tolist()
        return stated


def read_view(descriptor: Descriptor) -> View | None:
    if descriptor.origin != Origin.FILES or (stated := descriptor.metadata.get("view")) is None:
        return None
    try:
        return _checked_view(stated, descriptor.tracks)
    except ValueError, TypeError, LookupError, AttributeError, OverflowError:
        raise malformed("the view in its metadata does not match its tracks") from None


def _checked_view(stated: dict[str, Any], tracks: Sequence[Track]) -> View:
    def require(condition: bool) -> None:
        if not condition:
            raise ValueError

    def counts(values: Sequence[Any]) -> tuple[int, ...]:
        require(all(type(value) is int and 0 <= value <= MAX_VALUES for value in values))
        return tuple(values)

    shape, origin, copies = counts(stated["shape"]), Origin(stated["origin"]), stated.get("copies")
    require(stated["type"][0] in "<>|" and stated["type"][1:] in TYPES[:-2] and origin <= Origin.RAW)
    track = Track(np.dtype(stated["type"]), shape, bool(stated["transposed"]))
    require(2 * track.transposed <= len(shape) <= MAX_AXES and all(shape))
    (trials, channels, samples), spans = track.cube, [Span(*counts(span)) for span in stated["spans"]]
    ends = [0, *(span.start + span.length for span in spans)]
    require(all(end <= span.start for end, span in zip(ends, spans, strict=False)) and ends[-1] <= samples)
    require(trials * channels * (samples - sum(span.length for span in spans)) <= _MOST_UNRECORDED)
    bands, held = [counts(band) for band in stated["rows"]], max(span.held + span.length for span in spans)
    require(sum(size for _, _, size in bands) == channels == len(stated.get("gain", range(channels))) <= 1 << 20)
    for number, row, size in bands:
        cube, complex_values = tracks[number].cube, tracks[number].dtype.kind == "c"
        require(cube[0] == trials and row + size <= cube[1] and cube[2] >= (samples if number == copies else held))
        require(not complex_values or track.dtype.kind == "c")
    columns = [stated.get(name, [neutral] * channels) for name, neutral in zip(CALIBRATION, _NEUTRAL, strict=True)]
    require(all(is_number(value) for column in columns for value in column))
    require(track.dtype == np.float64 or not stated.keys() & CALIBRATION)
    places = ((number, row + at) for number, row, size in bands for at in range(size))
    sources = [Source(*place, *map(float, values)) for place, *values in zip(places, *columns, strict=True)]
    return View(origin, track, sources, spans, copies)


def calibrate(stored: np.ndarray, calibration: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Of values whose last two axes are channels × samples. Steps that change nothing are left out, being slow."""
    out[...] = stored
    steps: tuple[Callable[..., object], ...] = (np.divide, np.multiply, np.add, _round_to_single, np.multiply)
    for step, column, needed in zip(steps, calibration.T, (calibration != _NEUTRAL).any(axis=0), strict=True):
        if needed:
            step(out, column[:, None], out=out)
    return out


def _round_to_single(values: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    np.copyto(out, values.astype(np.float32), where=chosen != 0)


def spans_within(spans: Sequence[Span], samples: range) -> Iterator[tuple[slice, range]]:
    """Each recorded part of some samples: its place among them, and the samples of a track that hold it."""
    for span in spans:
        start, stop = max(span.start, samples.start), min(span.start + span.length, samples.stop)
        if start < stop:
            first = span.held + start - span.start
            yield slice(start - samples.start, stop - samples.start), range(first, first + stop - start)


class StandIn(Stored):
    """A signal that is made from a slice, and is read as if it were the one track of a slice of another origin."""

    def __init__(self, stored: Stored, descriptor: Descriptor) -> None:
        self.stored, self.descriptor = stored, descriptor
        self.salvage, self.threads, self.lost, self.explained = stored.salvage, stored.threads, {}, set()

    def check(self, number: int, window: Box, sparse: bool = False) -> None:
        pass

    def note_damage(self) -> None:
        self.stored.note_damage()


class Viewed(StandIn):
    filler = math.nan  # for what salvage lost; the 0 of a lost tile of integers would be a plausible voltage

    def __init__(self, stored: Stored, view: View, metadata: dict[str, Any]) -> None:
        track = replace(view.track, tile=stored.descriptor.tracks[view.sources[0].track].tile)
        super().__init__(stored, replace(stored.descriptor, origin=view.origin, tracks=(track,), metadata=metadata))
        self.view = view

    def check(self, number: int, window: Box, sparse: bool = False) -> None:
        for track, _, _, box in self._needed(window):
            self.stored.check(track, box, sparse)

    def pieces(self, number: int, window: Box) -> Iterator[Piece]:
        for place, values, channels in self.uncalibrated(window):
            cube = values
            if channels:
                self.calibrate(values, channels, cube := np.empty(values.shape, self.view.track.dtype))
            yield place, cube

    def read_into(self, out: np.ndarray, window: Box) -> None:
        """As `pieces`, without a copy of each."""
        for place, values, channels in self.uncalibrated(window):
            if channels:
                self.calibrate(values, channels, out[place])
            else:
                out[place] = values

    def calibrate(self, values: np.ndarray, channels: slice, out: np.ndarray) -> None:
        with np.errstate(all="ignore"):
            calibrate(values, self.view.calibration[channels], out)

    def uncalibrated(self, window: Box) -> Iterator[Uncalibrated]:
        yield from self._unrecorded(window)
        for track, bands, first, box in self._needed(window):
            for (trials, rows, samples), cube in self.stored.pieces(track, box):
                held, times = box[1][rows], slice(first + samples.start, first + samples.stop)
                lost = self.salvage and self._is_lost(track, box[0][trials], held, box[2][samples])
                for band in bands:
                    start, stop = max(band.row, held.start), min(band.row + band.size, held.stop)
                    if start < stop:
                        channels = slice(band.channel + start - band.row, band.channel + stop - band.row)
                        place = trials, slice(channels.start - window[1].start, channels.stop - window[1].start), times
                        values = cube[:, start - held.start : stop - held.start]
                        yield (place, np.full(values.shape, self.filler), None) if lost else (place, values, channels)

    def holes(self) -> Iterator[Hole]:
        """Of a recording: what is known so far to be lost."""
        for tile, (track, (_, rows, samples)) in self.stored.lost.items():
            if channels := self.channels_in(track, rows):
                stretch = self.signal_samples(track, samples)
                yield Hole(tile, channels, stretch.start, stretch.stop)

    def channels_in(self, track: int, rows: range) -> list[int]:
        return [at for at, source in enumerate(self.view.sources) if source.track == track and source.row in rows]

    def signal_samples(self, track: int, samples: range) -> range:
        """From the first to the last that these samples of a track hold."""
        backwards = [Span(span.held, span.start, span.length) for span in self._spans(track)]
        parts = [part for _, part in spans_within(backwards, samples)] or [range(0)]
        return range(parts[0].start, parts[-1].stop)

    def note_holes(self) -> None:
        rate = self.descriptor.metadata.get("sfreq", 0)
        for hole in self.holes() if self.view.origin == Origin.RAW and is_number(rate) and rate else ():
            if hole.tile not in self.stored.explained:
                self.stored.explained.add(hole.tile)
                note(
                    f"Lost: {hole.start / rate:g} s to {hole.stop / rate:g} s of {len(hole.channels)} of the channels. "
                    f"An array has NaN there, and a recording the annotation {LOST}."
                )

    def note_damage(self) -> None:
        self.note_holes()
        super().note_damage()

    def _spans(self, track: int) -> Sequence[Span]:
        return [Span(0, 0, self.view.track.cube[2])] if track == self.view.copies else self.view.spans

    def _needed(self, window: Box) -> Iterator[tuple[int, list[Band], int, Box]]:
        """For each track and span: its bands within the window, where it starts in the window, and the box to read."""
        by_track: dict[int, list[Band]] = {}
        for band in self.view.bands:
            start, stop = max(band.channel, window[1].start), min(band.channel + band.size, window[1].stop)
            if start < stop and band.track != ELSEWHERE:
                within = Band(start, band.track, band.row + start - band.channel, stop - start)
                by_track.setdefault(band.track, []).append(within)
        for track, bands in by_track.items():
            rows = range(min(band.row for band in bands), max(band.row + band.size for band in bands))
            for place, held in spans_within(self._spans(track), window[2]):
                yield track, bands, place.start, (window[0], rows, held)

    def _unrecorded(self, window: Box) -> Iterator[Uncalibrated]:
        """Zeros between the spans. They come first, as copied channels have values there."""
        start = 0
        for place in (*(place for place, _ in spans_within(self.view.spans, window[2])), slice(len(window[2]), 0)):
            if start < place.start:
                zeros = np.broadcast_to(0, (len(window[0]), len(window[1]), place.start - start))
                yield (slice(0, len(window[0])), slice(0, len(window[1])), slice(start, place.start)), zeros, None
            start = place.stop

    def _is_lost(self, track: int, *box: range) -> bool:
        return self.view.track.dtype.kind == "f" and any(
            number == track and all(side.start in whole for side, whole in zip(box, lost, strict=True))
            for number, lost in self.stored.lost.values()
        )
