"""The `.eidm` file: an uncompressed zip of a manifest, ONNX graphs and arrays. Members are checked as they are read."""

import hashlib
import io
import math
import re
import zipfile
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import wraps
from typing import IO, Any, cast

import numpy as np

from eidformat.container import MODEL_ID_BYTES
from eidformat.errors import ModelError
from eidformat.graphs import check_graph
from eidformat.manifest import Manifest, is_text_list, parse_json, parse_manifest

MANIFEST = "manifest.json"
MAX_MEMBERS = 256
MAX_MEMBER_BYTES = (1 << 31) - 1
MAX_JSON_BYTES = 1 << 25

_NPY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(<f4|<i4|<u8|\|u1)', 'fortran_order': False, "
    rb"'shape': \(((?:\d{1,10},? ?){0,4})\), \} *\n",
    re.DOTALL,
)
_ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError, RuntimeError, EOFError, ValueError, OverflowError, OSError)


def _once[Method: Callable[..., Any]](method: Method) -> Method:
    """Keep a ModelFile method's results for the life of the file, as a live link decodes one trial at a time."""

    @wraps(method)
    def remembered(self: ModelFile, *arguments: Hashable) -> Any:
        key = (method.__name__, *arguments)
        if key not in self._parsed:
            self._parsed[key] = method(self, *arguments)
        return self._parsed[key]

    return cast(Method, remembered)


class ModelFile:
    """An open model. `id` is the start of the manifest's SHA-256, and the manifest holds every member's."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self._parsed: dict[Hashable, Any] = {}
        self.size = file.seek(0, io.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_ERRORS:
            raise ModelError(f"{name} is not a .eidm model, or it is cut short.") from None
        if len(self._zip.infolist()) > MAX_MEMBERS:
            raise ModelError(f"{name} has {len(self._zip.infolist()):,} members; the limit is {MAX_MEMBERS}.")
        packed = self._stored(MANIFEST)
        self.manifest = parse_manifest(packed)
        self.id = hashlib.sha256(packed).digest()[:MODEL_ID_BYTES].hex()

    def read(self, member: str) -> bytes:
        data = self._stored(member)
        if hashlib.sha256(data).hexdigest() != self.manifest.members.get(member):
            raise ModelError(f"{self.name} is damaged: {member} does not match the manifest's checksum.")
        return data

    def graph(self, member: str) -> bytes:
        data = self.read(f"{member}.onnx")
        check_graph(data)
        return data

    @_once
    def blob(self, member: str) -> bytes:
        return self.read(f"{member}.bin")

    @_once
    def texts(self, member: str) -> list[str]:
        texts = parse_json(self.read(f"{member}.json"), member)
        if not (texts and is_text_list(texts)):
            raise ModelError(f"{self.name} is malformed: {member}.json is not a list of texts.")
        return list(texts)

    @_once
    def array(self, member: str, dtype: type, *shape: int | None) -> np.ndarray:
        """Read an array of this type and shape; None stands for any length but 0."""
        data = self.read(f"{member}.npy")
        if header := _NPY_HEADER.fullmatch(data, 0, 10 + int.from_bytes(data[8:10], "little")):
            found = tuple(map(int, header[2].replace(b",", b" ").split()))
            item = np.dtype(header[1].decode())
            if (
                item == np.dtype(dtype).newbyteorder("<")
                and len(found) == len(shape)
                and all(
                    size > 0 if wanted is None else size == wanted for size, wanted in zip(found, shape, strict=True)
                )
                and math.prod(found) * item.itemsize == len(data) - header.end()
            ):
                array: np.ndarray = (
                    np.frombuffer(data, item, offset=header.end()).reshape(found).astype(dtype, copy=False)
                )
                if np.isfinite(array).all():
                    return array
        raise ModelError(f"{self.name} is malformed: {member}.npy is not a finite {dtype.__name__} array of {shape}.")

    def _stored(self, member: str) -> bytes:
        limit = min(self.size, MAX_JSON_BYTES if member.endswith(".json") else MAX_MEMBER_BYTES)
        try:
            info = self._zip.getinfo(member)
        except KeyError:
            raise ModelError(f"{self.name} is not a whole .eidm model: it has no {member}.") from None
        if info.compress_type != zipfile.ZIP_STORED or max(info.file_size, info.compress_size) > limit:
            raise ModelError(f"{self.name} is malformed: {member} is compressed, or claims over {limit:,} bytes.")
        try:
            return self._zip.read(info)
        except _ZIP_ERRORS:
            raise ModelError(f"{self.name} is damaged: {member} cannot be read.") from None


def write_model(file: IO[bytes], manifest: Manifest, members: Mapping[str, bytes | np.ndarray]) -> None:
    """Write a model. Arrays gain the suffix `.npy`. The same contents give the same bytes."""
    stored = {
        f"{name}.npy" if isinstance(data, np.ndarray) else name: _npy(data) if isinstance(data, np.ndarray) else data
        for name, data in sorted(members.items())
    }
    manifest = replace(manifest, members={name: hashlib.sha256(data).hexdigest() for name, data in stored.items()})
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {MANIFEST: manifest.pack(), **stored}.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def _npy(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array, "<f4" if array.dtype.kind == "f" else array.dtype.newbyteorder("<")))
    return buffer.getvalue()
