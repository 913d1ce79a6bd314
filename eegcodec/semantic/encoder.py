"""Codes trials into semantic slices, and lays slices out as a file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.semantic.averaging import analyse_groups, first_of_each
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


def encode_semantic(
    model: Model, trials: Trials, kinds: Sequence[Kind], check_unit: bool = True, groups: np.ndarray | None = None
) -> Semantic:
    """Given each trial's group, from 0, it codes one trial for each group."""
    matched = match(trials, model)
    if len(matched) > MAX_TRIALS:
        raise InputError(f"{trials.name} has {len(matched):,} trials; one file holds at most {MAX_TRIALS:,}.")
    result, count, averaged = Semantic(model, {kind: [] for kind in kinds}), len(matched), None
    if groups is not None:
        if len(groups) != len(matched):
            raise InputError(f"To be averaged, {trials.name} must be trials × channels × samples, in that order.")
        averaged = analyse_groups(model, matched, groups, kinds, trials.repetitions)
        trials, count = first_of_each(trials, groups), len(averaged)
    for start in range(0, count, MAX_CHUNK_TRIALS):
        stop = start + MAX_CHUNK_TRIALS
        if averaged is None:
            latents = analyse(model, matched.batches(start, stop), kinds, repetitions=trials.repetitions)
        else:
            latents = averaged.select(slice(start, stop))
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
