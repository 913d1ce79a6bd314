"""The waveform codec for numcodecs and Zarr. Each chunk of the array becomes a whole `.eid` file.

Zarr writes part of a chunk by decoding and encoding all of it, and pads the last chunk. So a bound is met by rounding
each value to a fixed grid, which holds however often a chunk is written, and the chunk is then stored exactly.
"""

import asyncio
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_bytes, ensure_ndarray, ndarray_copy
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from eegcodec.support.notes import note
from eegcodec.waveform import Fidelity, decode_signal, signal_file
from eegcodec.waveform.grid import on_grid
from eegcodec.waveform.stored import Stored
from eidformat.errors import FormatError
from eidformat.reader import parse
from eidformat.wfl.descriptor import Origin

NAME = "eidcodec"
_THREADS = 1  # Zarr and Dask already run chunks side by side
_FIRST_RELEASE: dict[str, Any] = {"grid": False}  # its stores do not name the setting


def _rounded(array: np.ndarray, fidelity: Fidelity, grid: bool) -> np.ndarray:
    """Without `grid`, chunks may hold values that have used up their bound already, so none may move again."""
    if fidelity.bound and not grid:
        note(
            "This store's lossy codec does not say 'grid': true, as those of eidcodec 0.1 do not, so what is written "
            "now is kept exactly. Copy the original data to a new store to have it compressed within the bound."
        )
    return on_grid(array, fidelity.bound) if fidelity.bound and grid else array


def _encode(array: np.ndarray, effort: str) -> bytes:
    return signal_file(array, Fidelity(effort=effort), _THREADS)


def _decode(data: bytes, shape: tuple[int, ...] | None = None) -> np.ndarray:
    file = parse(data)
    descriptor = Stored(file).descriptor
    if descriptor.origin != Origin.ARRAY or shape not in (None, descriptor.tracks[0].shape):
        raise FormatError(f"A Zarr chunk holds shape {descriptor.tracks[0].shape}, not an array of the chunks' shape.")
    return decode_signal(file, threads=_THREADS)


class Eid(Codec):
    """For numcodecs, and as the compressor of an array in Zarr format 2."""

    codec_id = NAME

    def __init__(
        self,
        max_error: float | None = None,
        rms_error: float | None = None,
        effort: str = "default",
        grid: bool = True,
    ) -> None:
        Fidelity(max_error, rms_error, effort)
        self.max_error, self.rms_error, self.effort, self.grid = max_error, rms_error, effort, grid

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**_FIRST_RELEASE | config)

    def encode(self, buf: Any) -> bytes:
        array = ensure_ndarray(buf)
        # A codec gives back the same memory, so its order is what gets coded.
        reversed_axes = array.flags.f_contiguous
        # Plain bytes, such as a filter hands on, are not samples: an error of 1 in a high byte is a huge one.
        if not (array.ndim == 1 and array.dtype == np.uint8):
            array = _rounded(array, Fidelity(self.max_error, self.rms_error), self.grid)
        return _encode(array.T if reversed_axes else array, self.effort)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(_decode(ensure_bytes(buf)).reshape(-1), out)


@dataclass(frozen=True)
class EidSerializer(Fidelity, ArrayBytesCodec):
    """The serializer of an array in Zarr format 3."""

    grid: bool = True

    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**_FIRST_RELEASE | data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": asdict(self)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError  # how Zarr expects a codec to say that its sizes vary

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        array = chunk_data.as_numpy_array()
        data = await asyncio.to_thread(lambda: _encode(_rounded(array, self, self.grid), self.effort))
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array = await asyncio.to_thread(_decode, chunk_data.to_bytes(), chunk_spec.shape)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)
