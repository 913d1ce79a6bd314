"""Data out of pickles and torch files, without torch and without calling anything that the file names."""

import io
import math
import pickle
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from eegcodec.support.errors import reading
from eegcodec.support.files import map_file
from eidformat.errors import InputError

_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "DoubleStorage": "f8",
    "FloatStorage": "f4",
    "HalfStorage": "f2",
    "BFloat16Storage": "u2",  # no other storage is 16-bit unsigned, so this type marks it
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ShortStorage": "i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


def load_pickle(path: Path) -> Any:
    """Containers, numbers, text and arrays from a bare pickle, or from a .npy file that wraps one."""
    with path.open("rb") as file, reading(path, "pickled data"):
        if file.peek(6)[:6] != np.lib.format.MAGIC_PREFIX:
            return _Unpickler(file, path).load()
        old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
        if not dtype.hasobject:
            return np.lib.format.open_memmap(path, mode="r")
        wrapped = _Unpickler(file, path).load()
        return wrapped if shape else wrapped.item()


def load_torch(path: Path) -> Any:
    """What `torch.save` wrote, in either of its formats. Tensors come as arrays mapped from the file."""
    with path.open("rb") as file, reading(path, "a torch file"):
        load = _load_zip if file.peek(2)[:2] == b"PK" else _load_legacy
        return load(file, map_file(path), path)


def _load_zip(file: IO[bytes], content: memoryview, path: Path) -> Any:
    archive = zipfile.ZipFile(file)
    members = {member.filename.partition("/")[2]: member for member in archive.infolist()}

    def stored(name: str) -> memoryview:
        member = members[name]
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError("it was compressed again after torch.save")
        start = member.header_offset + 30 + sum(struct.unpack_from("<HH", content, member.header_offset + 26))
        return content[start : start + member.file_size]

    order = ">" if "byteorder" in members and stored("byteorder") == b"big" else "<"

    def storage(code: str, key: str, count: int) -> np.ndarray:
        return np.frombuffer(stored(f"data/{key}"), order + code, count)

    return _Unpickler(io.BytesIO(stored("data.pkl")), path, storage).load()


def _load_legacy(file: IO[bytes], content: memoryview, path: Path) -> Any:
    """Storages follow the pickle unlabelled, so a first pass learns their types and a second one uses them."""
    if _Unpickler(file, path).load() != _TORCH_MAGIC:
        raise ValueError("it was not written by torch.save")
    for _ in ("protocol", "platform"):
        _Unpickler(file, path).load()
    start = file.tell()
    layouts: dict[str, tuple[str, int]] = {}
    _Unpickler(file, path, lambda code, key, count: layouts.update({key: (code, count)})).load()
    keys = _Unpickler(file, path).load()
    storages, offset = {}, file.tell()
    for key in keys:
        code, count = layouts[key]
        storages[key] = np.frombuffer(content, "<" + code, count, offset + 8)
        offset += 8 + storages[key].nbytes
    file.seek(start)
    return _Unpickler(file, path, lambda code, key, count: storages[key]).load()


class _Dtype:
    """Takes only a type code and a byte order: NumPy's own loader trusts flags that make it follow pointers."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufSUO":
            raise ValueError(f"it holds an array of type {code}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        _, shape, kind, fortran, values = state
        if len(values) != math.prod(shape) * (1 if kind.dtype.hasobject else kind.dtype.itemsize):
            raise ValueError("an array has the wrong number of values")
        super().__setstate__((1, shape, kind.dtype, fortran, values))


class _Dict(dict[Any, Any]):
    """Stands in for OrderedDict, on which torch sets attributes."""


def _tensor(storage: np.ndarray | None, offset: int, shape: Any, strides: Any, *_: object) -> np.ndarray | None:
    if storage is None:
        return None
    if math.prod(shape) > storage.size or offset < 0:
        raise ValueError("a tensor is larger than its storage; save it with .contiguous()")
    size = storage.itemsize
    array = np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])
    return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype.str[1:] == "u2" else array


_STAND_INS: dict[str, Callable[..., Any]] = {
    "collections.OrderedDict": _Dict,
    "builtins.bytes": lambda: b"",
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "numpy.dtype": _Dtype,
    "numpy.ndarray": lambda: None,
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy.core.multiarray.scalar": lambda kind, raw: np.frombuffer(raw, kind.dtype).item(),
    "numpy.core.numeric._frombuffer": lambda raw, kind, shape, order: np.frombuffer(raw, kind.dtype).reshape(
        shape, order=order
    ),
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], path: Path, storage: Callable[[str, str, int], Any] | None = None) -> None:
        super().__init__(file, encoding="latin-1")
        self._path, self._storage = path, storage

    def find_class(self, module: str, name: str) -> Any:
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        known = f"{module}.{name}".replace("numpy._core.", "numpy.core.").replace("__builtin__.", "builtins.")
        if known not in _STAND_INS:
            raise InputError(
                f"{self._path} holds a {module}.{name}, and loading that would run code. "
                "Save only arrays, tensors, numbers and text, in lists or dicts."
            )
        return partial(_STAND_INS[known])  # a new object, so that the file cannot alter a shared one

    def persistent_load(self, pid: Any) -> Any:
        if self._storage is None or pid[0] != "storage" or pid[1] not in _STORAGES.values() or any(pid[5:]):
            raise ValueError("it refers to something other than a tensor's storage")
        return self._storage(pid[1], pid[2], pid[4])
