"""Finds the channels that a reader gives among the rows of a file's regions, by comparing their values.

So a layout need know nothing of names, types or units, and cannot disagree with the reader about them. A channel is
found only if every one of its samples is its row's, calibrated, bit for bit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eegcodec.readers.formats.layouts.files import Files, Samples
from eegcodec.waveform.feeds import Contents, Feed, region_feed
from eegcodec.waveform.view import CALIBRATION, Source, Span, View, calibrate, spans_within
from eidformat.wfl.descriptor import Box, Origin, Track
from eidformat.wfl.regions import Region

_SKIP = "BAD_ACQ_SKIP"  # MNE's mark for the zeros that it puts where nothing was recorded
_EARLY = 1 / 4  # samples; such a mark starts on its first sample, or half a sample before
_PROBES, _PROBE_SAMPLES = 8, 64
_TRIED_ROWS = 3  # for each channel, of the most similar
_VALUES_AT_ONCE = 1 << 20
_MOST_COPIED = 1 / 8  # of the channels; if more are not found, the files are better read by their reader
_ROUNDING_SHARE = 1 + 2**-10  # leaves room for the error of printing and parsing a number


@dataclass(frozen=True)
class Match:
    regions: list[Region]
    feeds: list[Feed]  # one for each region, then one for the channels that are in none
    metadata: dict[str, Any]


def match(signal: Contents, found: Sequence[Samples], files: Files, bound: float) -> Match | None:
    feed, metadata = signal.feeds[0], signal.metadata or {}
    if not math.prod(feed.track.shape):
        return None
    found = [_oriented(samples, feed.track) for samples in found]
    feeds = [region_feed(samples.region, files.content, 0.0) for samples in found]
    length = max((each.track.cube[2] for each in feeds), default=0)
    spans = _spans(feed.track.cube[2], metadata if signal.origin == Origin.RAW and length < feed.track.cube[2] else {})
    sources = _same_array(feed, feeds) or _find_channels(feed, found, feeds, spans)

    missing = [channel for channel, source in enumerate(sources) if source is None]
    units = np.broadcast_to(feed.unit, len(sources))
    rarely_changing = metadata.get("types", []).count("stim")
    if len(missing) > min(_MOST_COPIED * len(sources) + rarely_changing, len(sources) - 1):
        return None
    for number, samples in enumerate(found):
        feeds[number] = replace(feeds[number], unit=_row_units(number, samples, sources, units, bound))
    if missing:
        trials, _, length = feed.track.cube
        copies = Track(feed.track.dtype, (trials, len(missing), length))
        feeds.append(Feed(copies, partial(_read_channels, feed, missing), 0.0))
    rows = iter(range(len(missing)))
    view = View(signal.origin, feed.track, [source or Source(len(found), next(rows)) for source in sources], spans)
    view = replace(view, copies=len(found) if missing else None)
    return Match([samples.region for samples in found], feeds, metadata | {"view": view.to_json()})


def _oriented(samples: Samples, wanted: Track) -> Samples:
    """An array's layout had to guess which axis is time."""
    region = samples.region
    trials, channels, length = region.track.cube
    if len(region.runs) > 1 or channels == length or (trials, length, channels) != wanted.cube:
        return samples
    if region.runs["blocks"][0] != trials or any(np.ndim(getattr(samples, name)) for name in CALIBRATION[:-1]):
        return samples
    runs = region.runs.copy()
    runs["samples"] = channels
    return Samples(Region(replace(region.track, transposed=not region.track.transposed), runs))


def _spans(length: int, metadata: dict[str, Any]) -> list[Span]:
    """The stretches of a recording that were recorded."""
    spans, start, held = [], 0, 0
    for onset, duration, text, *_ in metadata.get("annotations", []):
        if text == _SKIP and start <= (stop := math.ceil(onset * metadata["sfreq"] - _EARLY)) < length:
            spans.append(Span(start, held, stop - start))
            start, held = stop + round(duration * metadata["sfreq"]), held + stop - start
    return [span for span in (*spans, Span(start, held, length - start)) if span.length > 0]


def _boxes(track: Track) -> Iterator[Box]:
    """All channels, and a little of the trials or samples at a time."""
    (trials, channels, samples), (_, count, length) = track.whole, track.cube
    together, each = max(_VALUES_AT_ONCE // (count * length), 1), _VALUES_AT_ONCE // count + 1
    for trial in trials[::together]:
        for start in samples[::each]:
            yield trials[trial : trial + together], channels, samples[start : start + each]


def _same_array(signal: Feed, feeds: Sequence[Feed]) -> list[Source | None] | None:
    """Where a region is the signal itself, whatever its type."""
    for number, feed in enumerate(feeds):
        alike = (feed.track.cube, feed.track.dtype) == (signal.track.cube, signal.track.dtype)
        if alike and all(feed.read(box).tobytes() == signal.read(box).tobytes() for box in _boxes(feed.track)):
            return [Source(number, row) for row in feed.track.whole[1]]
    return None


def _find_channels(
    signal: Feed, found: Sequence[Samples], feeds: Sequence[Feed], spans: list[Span]
) -> list[Source | None]:
    (trials, channels, _), needed = signal.track.cube, sum(span.length for span in spans)
    tracks = {
        number: feed
        for number, feed in enumerate(feeds)
        if feed.track.cube[0] == trials and feed.track.cube[2] >= needed and feed.track.dtype.kind != "c"
    }
    if not tracks or not spans or signal.track.dtype != np.float64:
        return [None] * channels
    rows = [
        Source(number, row, *map(float, calibration))
        for number, feed in tracks.items()
        for row, *calibration in np.broadcast(
            feed.track.whole[1], *(getattr(found[number], name) for name in CALIBRATION[:-1])
        )
    ]
    with np.errstate(all="ignore"):
        probes = [_read_both(signal, tracks, box, spans) for box in _probes(signal.track, spans)]
        wanted, stored = (np.concatenate(parts, axis=1) for parts in zip(*probes, strict=True))
        sources = _guess(wanted, stored, rows, np.broadcast_to(signal.gains, channels))
        places = {(row.track, row.row): at for at, row in enumerate(rows)}
        for box in _boxes(signal.track):
            if not (chosen := {channel: source for channel, source in enumerate(sources) if source}):
                break
            wanted, stored = _read_both(signal, tracks, box, spans)
            values = _calibrated(stored[[places[each.track, each.row] for each in chosen.values()]], [*chosen.values()])
            values[:, ~_recorded(box, spans)] = 0
            for channel, same in zip(chosen, _equal(values, wanted[list(chosen)]), strict=True):
                sources[channel] = sources[channel] if same else None
    return sources


def _probes(track: Track, spans: list[Span]) -> Iterator[Box]:
    """A few short boxes, spread over the longest span and the trials."""
    span = max(spans, key=lambda span: span.length)
    recorded = range(span.start, span.start + span.length)
    for step in range(_PROBES):
        trial, start = track.cube[0] * step // _PROBES, len(recorded) * step // _PROBES
        yield range(trial, trial + 1), track.whole[1], recorded[start : start + _PROBE_SAMPLES]


def _read_both(signal: Feed, tracks: dict[int, Feed], box: Box, spans: list[Span]) -> tuple[np.ndarray, np.ndarray]:
    """A box as the reader gives it and as all the tracks' rows hold it, each with the trials one after another."""
    stored, first = np.zeros((sum(feed.track.cube[1] for feed in tracks.values()), len(box[0]), len(box[2]))), 0
    for feed in tracks.values():
        rows = feed.track.whole[1]
        for place, held in spans_within(spans, box[2]):
            stored[first : first + len(rows), :, place] = feed.read((box[0], rows, held)).swapaxes(0, 1)
        first += len(rows)
    return signal.read(box).swapaxes(0, 1).reshape(len(box[1]), -1), stored.reshape(first, -1)


def _recorded(box: Box, spans: list[Span]) -> np.ndarray:
    recorded = np.zeros((len(box[0]), len(box[2])), bool)
    for place, _ in spans_within(spans, box[2]):
        recorded[:, place] = True
    return recorded.ravel()


def _guess(wanted: np.ndarray, stored: np.ndarray, rows: list[Source], gains: np.ndarray) -> list[Source | None]:
    """For each channel a row and a gain that give its probes. Flat or equal rows are told apart by their order."""
    similarity = np.abs(_standardised(wanted) @ _standardised(stored).T)
    sources: list[Source | None] = []
    following, last_gain, taken = 0, 1.0, set()
    for channel, values in enumerate(wanted):
        tried = [following % len(rows), *np.argsort(-similarity[channel], kind="stable")[:_TRIED_ROWS].tolist()]
        fits = (
            (at, fitting_gain(values, stored[at], rows[at], gains[channel], last_gain))
            for at in tried
            if at not in taken
        )
        at, gain = next(((at, gain) for at, gain in fits if gain), (0, None))
        sources.append(replace(rows[at], gain=gain) if gain else None)
        if gain:
            following, last_gain = at + 1, gain
            taken.add(at)
    return sources


def fitting_gain(wanted: np.ndarray, stored: np.ndarray, row: Source, *likely: float) -> float | None:
    """One that makes a row's stored values the wanted ones, bit for bit."""
    values = _calibrated(stored[None], [row])[0]
    largest = np.argmax(np.where(np.isfinite(values), np.abs(values), 0))
    ratio = wanted[largest] / values[largest]
    gains = (*likely, ratio, np.nextafter(ratio, math.inf), np.nextafter(ratio, -math.inf))
    return next((float(gain) for gain in gains if 0 < abs(gain) < math.inf and _equal(values * gain, wanted)), None)


def _calibrated(stored: np.ndarray, sources: list[Source]) -> np.ndarray:
    return calibrate(stored, np.array([source.calibration for source in sources]), np.empty(stored.shape))


def _equal(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    same = one == other
    return np.asarray(same.all(axis=-1) if same.all() else (same | (np.isnan(one) & np.isnan(other))).all(axis=-1))


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = np.where(np.isfinite(rows), rows, 0.0)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.asarray(np.nan_to_num(centred / np.linalg.norm(centred, axis=1, keepdims=True)))


def _row_units(
    number: int, samples: Samples, sources: Sequence[Source | None], units: np.ndarray, bound: float
) -> np.ndarray:
    """How much of each row's values one unit of the bound is, less what printing them will take of the bound."""
    found = np.zeros(samples.region.track.cube[1])
    for source, unit in zip(sources, units, strict=True):
        if source and source.track == number and source.scale:
            found[source.row] = unit * abs(source.divisor / source.scale / source.gain)
    return np.maximum(found - _ROUNDING_SHARE * np.asarray(samples.rounding) / bound, 0) if bound else found


def _read_channels(feed: Feed, channels: list[int], box: Box) -> np.ndarray:
    chosen = np.array(channels[box[1].start : box[1].stop])
    return feed.read((box[0], range(chosen[0], chosen[-1] + 1), box[2]))[:, chosen - chosen[0]]
