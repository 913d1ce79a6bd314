"""Describes and checks a file or a model, for `info` and `verify`."""

from dataclasses import asdict
from typing import Any

from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import LEVELS
from eidformat.container import Kind
from eidformat.errors import EidError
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
        "version": file.header.version,
        "bytes": file.size,
        "model": file.header.model_id,
        "trials": trials,
        "levels": [level for level, kind in LEVELS.items() if kind in file.slices and not file.slices[kind].fault],
        "metadata_bytes": sum(len(chunk.raw) for chunk in file.skippable),
        "slices": slices,
    }
    if "signal" in report["levels"]:
        from eegcodec.waveform import describe_signal
        from eegcodec.waveform.personal import personal_fields

        report["signal"] = describe_signal(file)
        report["personal"] = personal_fields(file)
    return report


def describe_model(model: Model) -> dict[str, Any]:
    manifest = asdict(model.manifest)
    del manifest["members"]
    return {"id": model.id, "bytes": model.file.size, **manifest}


def file_faults(file: EidFile) -> list[str]:
    """Check every chunk of a file, and say what is wrong with it."""
    faults = [found.fault for found in file.slices.values() if found.fault] + file.passed_over
    if Kind.WFL in file.slices:
        faults += [chunk.damage for chunk in file.slices[Kind.WFL].chunks if not chunk.intact]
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
