"""Drops slices from a file, without decoding it."""

from collections.abc import Iterator, Sequence

from eegcodec.model.store import model_for
from eegcodec.semantic.latents import LEVELS, choose_layers, parse_layers
from eegcodec.support.notes import note
from eidformat.container import FIRST_DEPENDENT, FIRST_VERSION, Header, Kind, pack_chunk
from eidformat.errors import InputError, ModelError
from eidformat.reader import EidFile


def kept_slices(file: EidFile, level: str | None, layers: str | Sequence[str] | None) -> tuple[Kind, ...]:
    if layers is not None:
        return parse_layers(layers)
    if level not in LEVELS:
        raise InputError(f"Give layers, or a level among {', '.join(LEVELS)}; got {level!r}.")
    return (*(kind for kind in file.slices if kind < LEVELS[level]), LEVELS[level])


def truncated(file: EidFile, level: str | None = None, layers: str | Sequence[str] | None = None) -> Iterator[bytes]:
    """The pieces of a whole file that keeps the slices up to `level`, or just `layers`."""
    kinds = kept_slices(file, level, layers)
    metadata = (chunk for chunk in file.skippable if chunk.kind < FIRST_DEPENDENT)
    chunks = [*metadata, *(chunk for kind in kinds for chunk in file.whole(kind).chunks)]
    if Kind.SCL in kinds and Kind.ICL in file.slices and Kind.ICL not in kinds:
        try:
            choose_layers(model_for(file.header.model_id), None, layers)
        except ModelError:
            note("The file's model is not here. Without the ICL, only a paper model's SCL decodes.")
    header = Header(kinds, file.header.model_id, file.header.version if Kind.WFL in kinds else FIRST_VERSION)
    yield header.packed
    for chunk in chunks:
        yield pack_chunk(header, chunk.kind, chunk.index, chunk.count, chunk.read(), chunk.last)
