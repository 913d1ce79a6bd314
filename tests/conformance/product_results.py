"""What the product makes of a vector, in the manifest's form. Needs nothing beyond a plain install."""

import tempfile
import warnings
from pathlib import Path

import eegcodec
from conformance.manifest import FORMAT_ERROR, MODEL_ERROR, json_digest, listed, sha256, symbols, values_digest
from eegcodec.live.receiver import Receiver
from eegcodec.semantic.decoder import plan_decoding
from eegcodec.support.notes import held_notes
from eegcodec.waveform import describe_signal, write_signal
from eegcodec.waveform.formats import arrays
from eegcodec.waveform.originals import restore_files
from eegcodec.waveform.stored import Stored
from eidformat.container import Kind
from eidformat.errors import FormatError, ModelError
from eidformat.reader import parse
from eidformat.wfl.descriptor import Origin
from eidformat.wfl.fidelity import MODES

_LEVELS = {
    Kind.OCL: ("label", "labels", "label"),
    Kind.ICL: ("caption", "captions", "caption"),
    Kind.SCL: ("image", "pictures", "image_source"),
}


def product_results(name, data, model, threads=1, piece=None):
    """`threads` decode the waveform. A stream arrives `piece` bytes at a time, or else all at once."""
    model = model and open_model(model)
    with warnings.catch_warnings(action="ignore", category=eegcodec.Note):
        if name.endswith(".eidm"):
            return _attempt(_model, data)
        if name.endswith(".packets"):
            return _attempt(_stream, data, model, piece or len(data))
        return _attempt(_file, data, model, threads)


def open_model(data):
    return eegcodec.Model(data, "the vector's model")


def _attempt(function, *arguments):
    try:
        return function(*arguments)
    except FormatError:
        return FORMAT_ERROR
    except ModelError:
        return MODEL_ERROR


def _model(data):
    model = open_model(data)
    priors = {}
    for kind in model.needs:
        prior = model.prior(kind)
        priors[kind.name.lower()] = json_digest([part.tolist() for part in (prior.weights, prior.low, prior.gate)])
    return {"id": model.id, "priors": priors, "graphs": _attempt(_graphs, model)}


def _graphs(model):
    names = sorted(name.removesuffix(".onnx") for name in model.manifest.members if name.endswith(".onnx"))
    for name in names:
        model.network(name)
    return names


def _stream(data, model, piece):
    receiver = Receiver(model)
    with held_notes():
        arrivals = [arrival for at in range(0, len(data), piece) for arrival in receiver.feed(data[at : at + piece])]
    packets = []
    for arrival in arrivals:  # only now, as an announcement may have placed packets that came before it
        place, latents = arrival.place, arrival.latents
        trial, time = (place.trial, place.time) if place.known else (None, None)
        layers = {kind.name.lower(): _rows(latents, kind)[0] for kind in latents.values}
        packets.append({"trial": trial, "time": time, "flag": int(latents.flags[0]), **layers})
    return {"packets": listed(packets)}


def _rows(latents, kind):
    rows = zip(latents.values[kind].tolist(), latents.present[kind], strict=True)
    return [row if present else None for row, present in rows]


def _file(data, model, threads):
    file = parse(data)
    whole = [kind for kind, found in file.slices.items() if not found.fault and all(c.intact for c in found.chunks)]
    results = {"whole": [kind.name.lower() for kind in whole]}
    for kind, (level, key, attribute) in _LEVELS.items():
        if kind in file.slices:
            results[kind.name.lower()] = _attempt(_slice, file, model, kind, level)
            results[key] = _attempt(_meaning, data, model, level, attribute)
    if Kind.OCL in whole and any(chunk.kind == Kind.TIMES for chunk in file.skippable):
        results["times"] = _attempt(_times, data, model)
    indices = [chunk.index for chunk in file.skippable if chunk.kind == Kind.SOURCES]
    if Kind.OCL in whole and any(index < len(file.slices[Kind.OCL].chunks) for index in indices):
        results["sources"] = _attempt(_sources, data, model)
    if Kind.WFL in file.slices:
        try:
            results |= _waveform(data, file, threads)
        except FormatError:
            salvaged = _attempt(lambda: _tracks(Stored(file, salvage=True, threads=threads)))
            results |= {"tracks": FORMAT_ERROR, "salvaged": salvaged}
    return results


def _slice(file, model, kind, level):
    flags, rows = [], []
    for latents in plan_decoding(file, level, model).latents():
        flags += (latents.flags if kind == Kind.OCL else 1 - latents.present[kind]).tolist()
        rows += _rows(latents, kind)
    return symbols(flags, rows)


def _meaning(data, model, level, attribute):
    texts = [getattr(trial, attribute) for trial in eegcodec.decode(data, level, model=model)]
    return listed([text and text.removeprefix("retrieved: ") for text in texts])


def _times(data, model):
    seconds = [trial.time for trial in eegcodec.decode(data, "label", model=model)]
    return listed([None if second is None else round(second * 1e6) for second in seconds])


def _sources(data, model):
    return listed([[trial.row, trial.marker] for trial in eegcodec.decode(data, "label", model=model)])


def _waveform(data, file, threads):
    stored = Stored(file, threads=threads)
    found = stored.descriptor
    descriptor = {"origin": int(found.origin), "mode": MODES.index(found.mode), "bound": found.bound}
    descriptor |= {"name": found.name, "metadata": found.metadata, "attachments": list(map(sha256, found.attachments))}
    results = {"descriptor": descriptor, "tracks": _tracks(stored)}
    if found.origin in (Origin.EDF, Origin.BRAINVISION):
        results["files"] = _attempt(_files, file, found, threads)
    elif found.origin == Origin.FILES:
        results["files"] = _attempt(_stored_files, file, threads)
        if "view" in found.metadata:
            results["view"] = _attempt(lambda: values_digest(eegcodec.decode(data, "signal").ravel().tolist()))
    else:  # the signal is the first track, and users get it this way
        results["tracks"][0] = _track(eegcodec.decode(data, "signal", threads=threads))
    return results


def _tracks(stored):
    tracks = enumerate(stored.descriptor.tracks)
    return [_track(arrays.read(stored, number, track.whole, track.shape)) for number, track in tracks]


def _track(array):
    return {"type": array.dtype.name, "shape": list(array.shape), "sha256": sha256(array.tobytes())}


def _stored_files(file, threads):
    with tempfile.TemporaryDirectory() as folder:
        paths = restore_files(file, Path(folder, "main"), threads=threads)
        return [sha256(path.read_bytes()) for path in paths if path.is_file()]


def _files(file, descriptor, threads):
    names = descriptor.metadata.get("files") or ["recording" + describe_signal(file)["suffixes"][0]]
    with tempfile.TemporaryDirectory() as folder:
        write_signal(file, Path(folder, names[0]), threads=threads)
        return [sha256(Path(folder, name).read_bytes()) for name in names]
