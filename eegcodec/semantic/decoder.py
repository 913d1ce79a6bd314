"""From a `.eid` file to the meaning of each of its trials."""

from collections.abc import Iterator
from dataclasses import dataclass

from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, model_for
from eegcodec.semantic.answers import Decoded, Interpreter
from eegcodec.semantic.latents import LEVELS, Latents, unpack
from eegcodec.support.errors import option
from eegcodec.support.files import PathLike, map_file
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.errors import FormatError, InputError
from eidformat.reader import EidFile, parse
from eidformat.sources import Sources, unpack_sources
from eidformat.times import unpack_times

EidSource = bytes | bytearray | memoryview | PathLike


@dataclass(frozen=True)
class Plan:
    """The slices of a file that a level needs, and the model that reads them."""

    file: EidFile
    model: Model
    kinds: tuple[Kind, ...]

    @property
    def trials(self) -> int:
        return self.file.slices[Kind.OCL].count

    def latents(self) -> Iterator[Latents]:
        for chunks in zip(*(self.file.slices[kind].chunks for kind in self.kinds), strict=True):
            yield unpack(self.model, chunks[0].count, {Kind(chunk.kind): chunk.read() for chunk in chunks})

    def results(self, interpreter: Interpreter) -> Iterator[Decoded]:
        timing = {chunk.index: chunk for chunk in self.file.skippable if chunk.kind == Kind.TIMES}
        tracing = {chunk.index: chunk for chunk in self.file.skippable if chunk.kind == Kind.SOURCES}
        first = 0
        for index, latents in enumerate(self.latents()):
            times = unpack_times(timing[index].read(), len(latents)) if index in timing else None
            sources = unpack_sources(tracing[index].read(), len(latents)) if index in tracing else Sources()
            for result in interpreter(latents, first, times):
                if sources.rows:
                    result.row = sources.rows[result.trial - first]
                if sources.markers:
                    result.marker = sources.markers[result.trial - first]
                yield result
            first += len(latents)


def open_eid(source: EidSource) -> EidFile:
    if isinstance(source, bytes | bytearray | memoryview):
        return parse(memoryview(source))
    return parse(map_file(source))


def plan_decoding(file: EidFile, level: str | None, model: ModelLike | None) -> Plan:
    """With no level, plan for the text levels that are whole."""
    if level is not None and level not in LEVELS:
        raise InputError(f"The levels are {', '.join(LEVELS)}; got {level!r}.")
    if Kind.OCL not in file.slices:
        raise FormatError(
            f"The file holds only the waveform: decode it with {option('level', 'signal')}.\n"
            "Labels need a model from `eidcodec train`."
        )
    file.whole(Kind.OCL)
    if level is not None and not (level == "image" and model_for(file.header.model_id, model).searches_pictures):
        file.whole(LEVELS[level])
    kinds = tuple(
        kind for kind, found in file.slices.items() if kind <= LEVELS[level or "caption"] and found.fault is None
    )
    if fault := next((found.fault for found in file.slices.values() if found.fault), None):
        note(f"{fault} The slices before it are whole.")
    if file.passed_over:
        note(file.passed_over[0])
    if file.trailing:
        note(f"{file.trailing:,} bytes after the last slice are not part of the file, and were passed over.")
    found_model = model_for(file.header.model_id, model)
    found_model.announce()
    return Plan(file, found_model, kinds)
