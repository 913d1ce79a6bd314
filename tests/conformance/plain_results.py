"""What the plain decoder makes of a vector, in the manifest's form."""

from dataclasses import astuple

from conformance.manifest import FORMAT_ERROR, LAYERS, MODEL_ERROR, json_digest, listed, sha256, symbols, values_digest
from conformance.plain.container import read_file
from conformance.plain.conventions import RejectError, reject_if
from conformance.plain.event_times import read_event_times
from conformance.plain.model_file import Model
from conformance.plain.packets import find_frames, receive
from conformance.plain.semantic import decode_slice
from conformance.plain.sources import read_sources
from conformance.plain.wfl_files import viewed_values
from conformance.plain.wfl_origins import original_files
from conformance.plain.wfl_slice import FILES, decode_waveform


def plain_results(name, data, model):
    if name.endswith(".eidm"):
        return _attempt(MODEL_ERROR, _model, data)
    read = _stream if name.endswith(".packets") else _file
    return _attempt(FORMAT_ERROR, read, data, model and Model(model))


def _attempt(error, function, *arguments):
    try:
        return function(*arguments)
    except RejectError:
        return error


def _model(data):
    model = Model(data)
    priors = {layer: json_digest(astuple(model.prior(layer))) for layer in LAYERS if layer in model.manifest["layers"]}
    return {"id": model.id, "priors": priors}


def _stream(data, model):
    for frame in find_frames(data, bytes.fromhex(model.id)):
        reject_if(getattr(frame, "version", 1) != 1, "another version")
    return _attempt(MODEL_ERROR, lambda: {"packets": listed([_packet(packet) for packet in receive(data, model)])})


def _packet(packet):
    latents = {layer: found.latents[0] for layer, found in packet.symbols.items()}
    return {"trial": packet.trial, "time": packet.time, "flag": packet.symbols["ocl"].flags[0], **latents}


def _file(data, model):
    file = read_file(data)
    results = {"whole": file.whole}
    for layer in LAYERS:
        if layer in file.listed:
            results[layer] = _attempt(FORMAT_ERROR, _slice, file, model, layer)
    if "ocl" in file.whole and any(chunk.kind == 8 for chunk in file.skippable):
        results["times"] = _attempt(FORMAT_ERROR, lambda: listed(read_event_times(file)))
    if "ocl" in file.whole and any(c.kind == 9 and c.index < len(file.semantic["ocl"]) for c in file.skippable):
        results["sources"] = _attempt(FORMAT_ERROR, lambda: listed(read_sources(file)))
    if "wfl" in file.listed:
        try:
            results |= _waveform(decode_waveform(file))
        except RejectError:
            salvaged = _attempt(FORMAT_ERROR, lambda: _tracks(decode_waveform(file, salvage=True)))
            results |= {"tracks": FORMAT_ERROR, "salvaged": salvaged}
    return results


def _slice(file, model, layer):
    if layer in file.whole and (file.model_id != model.id or layer not in model.manifest["layers"]):
        return MODEL_ERROR
    return symbols(*astuple(decode_slice(file, model, layer)))


def _waveform(waveform):
    descriptor = {key: getattr(waveform, key) for key in ("origin", "mode", "bound", "name", "metadata")}
    descriptor["attachments"] = [sha256(blob) for blob in waveform.attachments]
    files = _attempt(FORMAT_ERROR, lambda: [sha256(content) for content in original_files(waveform)])
    results = {"descriptor": descriptor, "tracks": _tracks(waveform), "features": sorted(waveform.features)}
    if waveform.origin == FILES and "view" in waveform.metadata:
        results["view"] = _attempt(FORMAT_ERROR, lambda: values_digest(viewed_values(waveform)))
    return results | ({"files": files} if files else {})


def _tracks(waveform):
    return [{"type": track.name, "shape": track.shape, "sha256": sha256(track.to_bytes())} for track in waveform.tracks]
