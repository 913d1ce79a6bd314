"""The waveform codec for numcodecs and Zarr. Each chunk of the array becomes a whole `.eid` file."""

import asyncio
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_bytes, ensure_ndarray, ndarray_copy
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from eegcodec.waveform import Fidelity, decode_signal, signal_file
from eegcodec.waveform.stored import Stored
from eidformat.errors import FormatError
from eidformat.reader import parse
from eidformat.wfl.descriptor import Origin

NAME = "eidcodec"
_THREADS = 1  # Zarr and Dask already run chunks side by side


def _decode(data: bytes, shape: tuple[int, ...] | None = None) -> np.ndarray:
    file = parse(data)
    descriptor = Stored(file).descriptor
    if descriptor.origin != Origin.ARRAY or shape not in (None, descriptor.tracks[0].shape):
        raise FormatError(f"A Zarr chunk holds shape {descriptor.tracks[0].shape}, not an array of the chunks' shape.")
    return decode_signal(file, threads=_THREADS)


class Eid(Codec):
    """For numcodecs, and as the compressor of an array in Zarr format 2."""

    codec_id = NAME

    def __init__(self, max_error: float | None = None, rms_error: float | None = None, effort: str = "default") -> None:
        Fidelity(max_error, rms_error, effort)
        self.max_error, self.rms_error, self.effort = max_error, rms_error, effort

    def encode(self, buf: Any) -> bytes:
        array = ensure_ndarray(buf)
        if array.flags.f_contiguous:  # a codec gives back the same memory, so its order is what gets coded
            array = array.T
        # Plain bytes, such as a filter hands on, are not samples: an error of 1 in a high byte is a huge one.
        bounds = (None, None) if array.ndim == 1 and array.dtype == np.uint8 else (self.max_error, self.rms_error)
        return signal_file(array, Fidelity(*bounds, self.effort), _THREADS)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(_decode(ensure_bytes(buf)).reshape(-1), out)


@dataclass(frozen=True)
class EidSerializer(Fidelity, ArrayBytesCodec):
    """The serializer of an array in Zarr format 3."""

    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": asdict(self)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError  # how Zarr expects a codec to say that its sizes vary

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await asyncio.to_thread(signal_file, chunk_data.as_numpy_array(), self, _THREADS)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array = await asyncio.to_thread(_decode, chunk_data.to_bytes(), chunk_spec.shape)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)
