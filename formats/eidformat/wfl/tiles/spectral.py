"""Coding a matrix as cosine spectra. Errors are small on average, and no single one is bounded."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, ceil_div, malformed, pack_bytes, pack_real, shorten
from eidformat.wfl.kernels import entropy
from eidformat.wfl.kernels.dct import inverse_dct, radices
from eidformat.wfl.kernels.predictor import SPECTRAL, predict
from eidformat.wfl.kernels.residuals import IN_FREQUENCY, code_residuals

# Frozen
MAX_BLOCK = 8192
_MAX_STEP = 2.0**64

# Tunable
_BLOCK = 4096  # samples, about; longer trials are cut into equal blocks
_KEPT_PEAK = 0.75  # steps; the frequencies above the last one that passes this are dropped
_GUESSED_FROM = 8192  # coefficients, about, that give a first step
_ZEROED = 0.55  # steps: about the half-width of the predictor's dead zone
_GUESS_SPACING = 0.25  # octaves between the steps that a first guess compares


@dataclass(frozen=True)
class Blocks:
    """Each of `trials` runs of `samples` rows is cut into `pieces` blocks of `length`; the last one is padded."""

    trials: int
    samples: int
    length: int

    @property
    def pieces(self) -> int:
        return ceil_div(self.samples, self.length)

    @property
    def count(self) -> int:
        return self.trials * self.pieces


@dataclass(frozen=True)
class Spectral:
    """Quantised spectra. Rows run from the highest frequency kept down to the lowest, block by block within each."""

    blocks: Blocks
    step: float
    residuals: np.ndarray
    coefficients: np.ndarray

    @cached_property
    def restored(self) -> np.ndarray:
        """What a decoder gets."""
        blocks, channels = self.blocks, self.residuals.shape[1]
        spectra = np.zeros((blocks.length, blocks.count * channels))
        kept = self.coefficients.reshape(-1, spectra.shape[1])
        np.multiply(kept[::-1], self.step, out=spectra[: len(kept)])
        samples = inverse_dct(spectra).reshape(blocks.length, blocks.count, channels).swapaxes(0, 1)
        return samples.reshape(blocks.trials, -1, channels)[:, : blocks.samples].reshape(-1, channels)

    def pack(self) -> bytes:
        coder = entropy.encoder(self.residuals.size)
        code_residuals(coder, False, self.residuals, self.blocks.count, IN_FREQUENCY)
        sizes = pack_varint(self.blocks.length) + pack_varint(len(self.residuals) // self.blocks.count)
        return sizes + pack_real(self.step) + pack_bytes(entropy.finish(coder))


class Spectra:
    """The transform of float64 rows × channels, made once and quantised at as many steps as a search needs."""

    def __init__(self, values: np.ndarray, trials: int) -> None:
        from scipy.fft import dct  # slow to import, and decoding does not need it

        samples, self.channels = len(values) // trials, values.shape[1]
        shortest = ceil_div(samples, ceil_div(samples, _BLOCK))
        self.blocks = blocks = Blocks(trials, samples, next(n for n in count(shortest) if radices(n) is not None))
        cube = values.reshape(trials, samples, -1)
        if padding := blocks.pieces * blocks.length - samples:
            cube = np.concatenate([cube, cube[:, : -padding - 1 : -1]], axis=1)
        spectra = dct(cube.reshape(blocks.count, blocks.length, -1), axis=1, norm="ortho")
        self.spectra = spectra.swapaxes(0, 1).reshape(blocks.length, -1)
        self._scales, self._peaks = np.ones(self.channels), self._find_peaks()

    def quantise(self, step: float) -> Spectral:
        step = float(shorten(step))
        kept = int(np.flatnonzero(self._peaks > _KEPT_PEAK * step).max(initial=-1)) + 1
        coefficients = np.divide(self.spectra[:kept][::-1], step, order="C").reshape(-1, self.channels)
        residuals = np.empty(coefficients.shape, np.int64)
        predict(SPECTRAL, False, coefficients, residuals)
        return Spectral(self.blocks, step, residuals, coefficients)

    def errors(self, coded: Spectral) -> np.ndarray:
        """Each channel's RMS error in the spectra, which but for padding and rounding is that of its samples."""
        kept = coded.coefficients.reshape(-1, self.spectra.shape[1])[::-1] * coded.step
        kept -= self.spectra[: len(kept)]
        squares = sum(np.einsum("ij,ij->j", part, part) for part in (kept, self.spectra[len(kept) :]))
        return np.asarray(
            self._scales * np.sqrt(np.reshape(squares, (-1, self.channels)).mean(axis=0) / len(self.spectra))
        )

    def scale_to(self, scales: np.ndarray) -> None:
        """From now on, quantise each channel as if it had been divided by its scale."""
        if (scales != self._scales).any():
            self.spectra *= np.tile(self._scales / scales, self.blocks.count)
            self._scales, self._peaks = scales, self._find_peaks()

    def _find_peaks(self) -> np.ndarray:
        return np.asarray(np.maximum(self.spectra.max(axis=1), -self.spectra.min(axis=1)))

    def step_for(self, error: float) -> tuple[float, float]:
        """A first guess at the step that gives an RMS error, and the slope of their logarithms there."""
        sizes = np.sort(np.abs(self.spectra.reshape(-1)[:: self.spectra.size // _GUESSED_FROM | 1]))
        steps = error * 2 ** np.arange(1.5, 12, _GUESS_SPACING)  # from just under √12, where nothing is zeroed
        zeroed = np.searchsorted(sizes, _ZEROED * steps)
        squares = np.cumsum(np.append(0, sizes * sizes))[zeroed] + (len(sizes) - zeroed) * steps * steps / 12
        logs = 0.5 * np.log(squares / len(sizes) / error**2 + 1e-30)
        at = min(max(int(np.searchsorted(logs, 0)), 1), len(logs) - 1)
        slope = float(logs[at] - logs[at - 1]) / np.log(2**_GUESS_SPACING)
        return float(np.exp(np.interp(0, logs, np.log(steps)))), slope


def read(cursor: Cursor, shape: tuple[int, int], trials: int) -> np.ndarray:
    samples = shape[0] // trials
    blocks = Blocks(trials, samples, cursor.integer("a block's length", min(2 * samples, MAX_BLOCK), 1))
    kept, step = cursor.integer("the number of frequencies", blocks.length), cursor.real()
    if radices(blocks.length) is None or not 0 < step <= _MAX_STEP:
        raise malformed(f"blocks of {blocks.length} samples with a step of {step} are not allowed")
    residuals = np.empty((kept * blocks.count, shape[1]), np.int64)
    code_residuals(entropy.decoder(cursor.sized()), True, residuals, blocks.count, IN_FREQUENCY)
    coefficients = np.empty(residuals.shape)
    predict(SPECTRAL, True, coefficients, residuals)
    return Spectral(blocks, step, residuals, coefficients).restored
