"""The payload of a semantic chunk: a flag for each trial, then the integer latents under the model's prior."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from eidformat.coder import TOTAL, Reader, Tables, Writer
from eidformat.errors import FormatError, ModelError

MAX_LATENT = 4096
MAX_ALPHABET = 1024
MAX_CONTEXTS = 64
MAX_MAGNITUDE = 1 << 15
THUMBNAIL_SIDE = 32  # pixels, of the picture that an SCL latent decodes to


class Flag(IntEnum):
    """Why the encoder found a trial unlike the model's training data."""

    OK = 0
    FLAT = 1
    SATURATED = 2
    SPECTRUM = 3
    MONTAGE = 4
    SCALE = 5


# Flagged and omitted trials are rare, so they pay 8 and 6 bits, and an ordinary trial almost nothing.
_FLAG_WEIGHTS = [TOTAL >> 8 for flag in Flag if flag != Flag.OK]
_OMITTED_WEIGHT = TOTAL >> 6
_FLAGS = Tables(np.array([[TOTAL - sum(_FLAG_WEIGHTS), *_FLAG_WEIGHTS]]))
_OMITTED = Tables(np.array([[TOTAL - _OMITTED_WEIGHT, _OMITTED_WEIGHT]]))


@dataclass(frozen=True)
class Prior:
    """A layer's integer tables. The latents of the layers that it needs choose the context."""

    weights: np.ndarray  # contexts × latent size × alphabet
    low: np.ndarray  # latent size: the value that symbol 0 stands for
    gate: np.ndarray  # (size of the needed latents + 1) × contexts; the last row is a bias

    def __post_init__(self) -> None:
        shape = self.weights.shape
        if not (
            all(array.dtype == np.int32 for array in (self.weights, self.low, self.gate))
            and len(shape) == 3
            and 1 <= shape[0] <= MAX_CONTEXTS
            and 1 <= shape[1] <= MAX_LATENT
            and 2 <= shape[2] <= MAX_ALPHABET
            and self.low.shape == shape[1:2]
            and self.gate.shape[1:] == shape[:1]
            and self.low.min() >= -MAX_MAGNITUDE
            and self.low.max() <= MAX_MAGNITUDE - shape[2]
            and self.weights.min() >= 1
            and (self.weights.sum(axis=2, dtype=np.int64) == TOTAL).all()
        ):
            raise ModelError(f"The model's probability tables, of shape {shape}, are malformed or past a limit.")

    @property
    def size(self) -> int:
        return len(self.low)

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.weights.reshape(-1, self.weights.shape[2]))

    def quantise(self, latents: np.ndarray) -> np.ndarray:
        """Round trials × size floats to the integers that the tables cover. NaN becomes the lowest."""
        return np.fmin(np.fmax(np.rint(latents), self.low), self.low + (self.weights.shape[2] - 1)).astype(np.int32)

    def contexts(self, needed: np.ndarray) -> np.ndarray:
        return (needed.astype(np.int64) @ self.gate[:-1] + self.gate[-1]).argmax(axis=1)

    def rows(self, needed: np.ndarray) -> np.ndarray:
        """The table of every symbol, trial by trial."""
        return (self.contexts(needed)[:, None] * self.size + np.arange(self.size)).ravel()


def pack_base(prior: Prior, flags: np.ndarray, latents: np.ndarray) -> bytes:
    """Code the OCL: every trial has a Flag and a latent."""
    writer = Writer()
    writer.write(flags, _FLAGS, np.zeros(len(flags), np.intp))
    writer.write((latents - prior.low).ravel(), prior.tables, prior.rows(latents[:, :0]))
    return writer.finish()


def unpack_base(prior: Prior, count: int, payload: bytes | memoryview) -> tuple[np.ndarray, np.ndarray]:
    reader = Reader(payload)
    flags = reader.read(_FLAGS, np.zeros(count, np.intp))
    return flags, reader.read(prior.tables, prior.rows(np.empty((count, 0)))).reshape(count, prior.size) + prior.low


def pack_upper(prior: Prior, present: np.ndarray, latents: np.ndarray, needed: np.ndarray) -> bytes:
    """Code the ICL or SCL for the trials marked `present`. `needed` joins the latents that the layer builds on."""
    writer = Writer()
    writer.write(~present, _OMITTED, np.zeros(len(present), np.intp))
    writer.write((latents[present] - prior.low).ravel(), prior.tables, prior.rows(needed[present]))
    return writer.finish()


def unpack_upper(
    prior: Prior, payload: bytes | memoryview, needed: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which trials are present, and latents with zeros for the rest. `allowed` have all that they need."""
    reader = Reader(payload)
    present = reader.read(_OMITTED, np.zeros(len(needed), np.intp)) == 0
    if (present & ~allowed).any():
        raise FormatError("A slice holds a trial that a slice it builds on omits.")
    latents = np.zeros((len(needed), prior.size), np.int32)
    latents[present] = reader.read(prior.tables, prior.rows(needed[present])).reshape(-1, prior.size) + prior.low
    return present, latents
