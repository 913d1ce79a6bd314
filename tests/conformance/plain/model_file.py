"""The model file: the archive, the manifest, and the arrays of the priors. Graphs stay unread."""

import hashlib
import io
import json
import math
import re
import struct
import zipfile
from dataclasses import dataclass

from .conventions import Reader, RejectError, reject_if

KEYS = (
    *("version", "profile", "channels", "samples", "sfreq", "tmin", "unit", "channel_names", "preprocessing"),
    *("labels", "layers", "text_model", "label_prompt", "captioner", "simulated", "scores", "members"),
)
NEEDS = {"ocl": [[]], "icl": [[], ["ocl"]], "scl": [[], ["ocl"], ["ocl", "icl"]]}
ARRAY_HEADER = re.compile(rb"\{'descr': '<i4', 'fortran_order': False, 'shape': \(([0-9, ]*)\), \} *\n")


@dataclass(frozen=True)
class Prior:
    weights: list[list[list[int]]]
    low: list[int]
    gate: list[list[int]]


def parse_integers(data: bytes, axes: int) -> list:
    """Give a `<i4` array as nested lists."""
    reader = Reader(data)
    reject_if(reader.take(8) != b"\x93NUMPY\x01\x00", "not a .npy file of version 1.0")
    header = ARRAY_HEADER.fullmatch(reader.take(int.from_bytes(reader.take(2), "little")))
    reject_if(header is None, "not the header of a <i4 array")
    shape = [int(size) for size in re.findall(rb"\d+", header[1])]
    reject_if(len(shape) != axes or 0 in shape, "wrong axes")
    values = [value for (value,) in struct.iter_unpack("<i", reader.take(4 * math.prod(shape)))]
    reader.finish()
    for size in reversed(shape[1:]):
        values = [values[at : at + size] for at in range(0, len(values), size)]
    return values


def check_manifest(manifest: object) -> None:
    reject_if(not isinstance(manifest, dict) or not set(KEYS) <= set(manifest), "a key is missing")
    reject_if(manifest["version"] not in (1, 2), "another version")
    reject_if(manifest["version"] == 2 and "image_model" not in manifest, "a key of version 2 is missing")
    channels, samples, labels = manifest["channels"], manifest["samples"], manifest["labels"]
    reject_if(not 1 <= channels <= 4096 or samples < 2 or channels * samples > 2**24, "the shape of a trial")
    reject_if(manifest["unit"] not in ("V", "mV", "uV", "nV", None), "the unit")
    reject_if(manifest["channel_names"] is not None and len(manifest["channel_names"]) != channels, "channel names")
    reject_if(not 2 <= len(labels) <= 65536 or len(set(labels)) < len(labels), "the labels")
    sfreq, tmin = manifest["sfreq"], manifest["tmin"]
    reject_if((sfreq is not None and not 0 < sfreq < 1e9) or not abs(tmin or 0) < 1e9, "the rate or tmin")
    layers = manifest["layers"]
    reject_if(("icl" in layers) != (manifest["captioner"] is not None), "the captioner")
    reject_if("ocl" not in layers, "no OCL")
    for layer, needs in layers.items():
        reject_if(needs not in NEEDS.get(layer, []) or not set(needs) <= set(layers), f"what {layer} needs")


class Model:
    def __init__(self, data: bytes) -> None:
        try:
            self.archive = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile as error:
            raise RejectError("not a zip archive") from error
        reject_if(len(self.archive.infolist()) > 256, "too many members")
        stored = self.stored("manifest.json")
        self.id = hashlib.sha256(stored).hexdigest()[:8]
        try:
            self.manifest = json.loads(stored.decode())
        except ValueError as error:
            raise RejectError("the manifest is not JSON in UTF-8") from error
        check_manifest(self.manifest)
        self.priors: dict[str, Prior] = {}

    def stored(self, name: str) -> bytes:
        try:
            entry = self.archive.getinfo(name)
            reject_if(entry.compress_type != zipfile.ZIP_STORED, f"{name} is compressed")
            reject_if(entry.file_size > (2**25 if name.endswith(".json") else 2**31 - 1), f"{name} is too large")
            return self.archive.read(entry)
        except (KeyError, zipfile.BadZipFile) as error:
            raise RejectError(f"{name} is missing or damaged") from error

    def member(self, name: str) -> bytes:
        data = self.stored(name)
        reject_if(hashlib.sha256(data).hexdigest() != self.manifest["members"].get(name), f"the SHA-256 of {name}")
        return data

    def needs(self, layer: str) -> list[str]:
        reject_if(layer not in self.manifest["layers"], f"the model lacks the {layer}")
        return self.manifest["layers"][layer]

    def prior(self, layer: str) -> Prior:
        if layer not in self.priors:
            self.priors[layer] = self.read_prior(layer)
        return self.priors[layer]

    def read_prior(self, layer: str) -> Prior:
        needed = sum(len(self.prior(name).low) for name in self.needs(layer))
        weights = parse_integers(self.member(f"{layer}/weights.npy"), 3)
        low = parse_integers(self.member(f"{layer}/low.npy"), 1)
        gate = parse_integers(self.member(f"{layer}/gate.npy"), 2)
        contexts, size, alphabet = len(weights), len(weights[0]), len(weights[0][0])
        reject_if(contexts > 64 or size > 4096 or not 2 <= alphabet <= 1024, "the shape of the weights")
        reject_if(any(min(table) < 1 or sum(table) != 2**24 for tables in weights for table in tables), "a table")
        reject_if(len(low) != size or min(low) < -32768 or max(low) > 32768 - alphabet, "low")
        reject_if((len(gate), len(gate[0])) != (needed + 1, contexts), "the shape of the gate")
        return Prior(weights, low, gate)
