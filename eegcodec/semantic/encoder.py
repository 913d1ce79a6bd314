"""Codes trials into semantic slices, and lays slices out as a file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import analyse, pack
from eegcodec.semantic.matching import check_scale, match
from eegcodec.semantic.screen import REASONS
from eidformat.container import FIRST_VERSION, MAX_CHUNK_TRIALS, MAX_TRIALS, CodedSignal, Header, Kind, pack_slice
from eidformat.errors import InputError
from eidformat.sources import Sources, pack_sources
from eidformat.times import pack_times

Parts = list[tuple[int, bytes]]


@dataclass
class Semantic:
    """The coded semantic slices of some trials, and how many were flagged for each reason."""

    model: Model
    parts: dict[Kind, Parts]
    times: Parts = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    sources: Parts = field(default_factory=list)

    @property
    def trials(self) -> int:
        return sum(count for count, _ in self.parts[Kind.OCL])


def encode_semantic(model: Model, trials: Trials, kinds: Sequence[Kind], check_unit: bool = True) -> Semantic:
    matched = match(trials, model)
    if len(matched) > MAX_TRIALS:
        raise InputError(f"{trials.name} has {len(matched):,} trials; one file holds at most {MAX_TRIALS:,}.")
    result = Semantic(model, {kind: [] for kind in kinds})
    for start in range(0, len(matched), MAX_CHUNK_TRIALS):
        latents = analyse(model, matched.batches(start, start + MAX_CHUNK_TRIALS), kinds)
        if latents.flags.any():
            if check_unit and start == 0 and np.count_nonzero(latents.flags) > len(latents) / 2:
                check_scale(trials, matched, model)
            result.unknown.update(REASONS[flag] for flag in latents.flags.tolist() if flag)
        for kind in kinds:
            result.parts[kind].append((len(latents), pack(model, latents, kind)))
        chosen = slice(start, start + len(latents))
        if trials.onsets is not None:
            result.times.append((len(latents), pack_times(trials.onsets[chosen])))
        if (sources := _sources(trials, chosen)) != Sources():
            result.sources.append((len(latents), pack_sources(sources)))
    return result


def _sources(trials: Trials, chosen: slice) -> Sources:
    """A marker identifies an event only together with its time."""
    markers = None if trials.onsets is None else trials.markers
    return Sources(None if trials.rows is None else trials.rows[chosen].tolist(), markers and markers[chosen])


def file_pieces(semantic: Semantic | None, waveform: CodedSignal | None = None) -> Iterator[bytes]:
    """The header and chunks of a file. Event times and sources come first, so that every prefix has them."""
    parts: dict[Kind, Iterable[tuple[int, bytes]]] = dict(semantic.parts) if semantic else {}
    if waveform is not None:
        parts[Kind.WFL] = waveform
    version = waveform.version if waveform else FIRST_VERSION
    header = Header(tuple(parts), semantic.model.id if semantic else None, version)
    yield header.packed
    if semantic and semantic.times:
        yield from pack_slice(header, Kind.TIMES, semantic.times)
    if semantic and semantic.sources:
        yield from pack_slice(header, Kind.SOURCES, semantic.sources)
    for kind, slice_parts in parts.items():
        yield from pack_slice(header, kind, slice_parts)
