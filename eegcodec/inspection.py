"""What `info`, `verify` and `truncate` do. None of it needs a model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from eegcodec.layers import LEVELS, parse_layers
from eegcodec.model import Model
from eidformat.container import VERSION, Header, Kind, pack_chunk
from eidformat.errors import EidError, InputError
from eidformat.reader import EidFile


def describe_file(file: EidFile) -> dict[str, Any]:
    base = file.slices.get(Kind.OCL)
    trials = base.count if base and not base.fault else None
    slices, total = [], len(file.header.packed)
    for kind, found in file.slices.items():
        total += found.size
        slices.append(
            {
                "slice": kind.name,
                "bytes": found.size,
                "chunks": len(found.chunks),
                "cumulative_bits_per_trial": round(8 * total / trials, 1) if trials and not found.fault else None,
                "fault": found.fault,
            }
        )
    report: dict[str, Any] = {
        "version": VERSION,
        "bytes": file.size,
        "model": file.header.model_id,
        "trials": trials,
        "levels": [level for level, kind in LEVELS.items() if kind in file.slices and not file.slices[kind].fault],
        "metadata_bytes": sum(len(chunk.raw) for chunk in file.skippable),
        "slices": slices,
    }
    if "signal" in report["levels"]:
        from eegcodec.waveform import describe_signal

        report["signal"] = describe_signal(file)
    return report


def describe_model(model: Model) -> dict[str, Any]:
    manifest = asdict(model.manifest)
    del manifest["members"]
    return {"id": model.id, "bytes": model.file.size, **manifest}


def file_faults(file: EidFile) -> list[str]:
    """Check every chunk of a file, and say what is wrong with it."""
    faults = [found.fault for found in file.slices.values() if found.fault]
    if Kind.WFL in file.slices:
        damaged = (chunk for chunk in file.slices[Kind.WFL].chunks if not chunk.intact)
        faults += [f"The WFL slice is damaged in the chunk at byte {chunk.offset}." for chunk in damaged]
    if Kind.WFL in file.slices and not faults:
        from eegcodec.waveform import verify_signal

        try:
            verify_signal(file)
        except EidError as error:
            faults.append(str(error))
    if file.trailing:
        faults.append(f"{file.trailing:,} bytes follow the last slice.")
    return faults


def model_faults(model: Model) -> list[str]:
    """Check every member of a model, and say what is wrong with it."""
    faults = []
    for member in model.manifest.members:
        try:
            model.network(member.removesuffix(".onnx")) if member.endswith(".onnx") else model.file.read(member)
        except EidError as error:
            faults.append(str(error))
    return faults


def truncated(file: EidFile, level: str | None = None, layers: str | Sequence[str] | None = None) -> Iterator[bytes]:
    """The pieces of a whole file that keeps the slices up to `level`, or just `layers`."""
    if layers is not None:
        kinds = parse_layers(layers)
    elif level in LEVELS:
        kinds = (*(kind for kind in file.slices if kind < LEVELS[level]), LEVELS[level])
    else:
        raise InputError(f"Give layers, or a level among {', '.join(LEVELS)}; got {level!r}.")
    chunks = [*file.skippable, *(chunk for kind in kinds for chunk in file.whole(kind).chunks)]
    header = Header(kinds, file.header.model_id)
    yield header.packed
    for chunk in chunks:
        yield pack_chunk(header, chunk.kind, chunk.index, chunk.count, chunk.read(), chunk.last)
