"""Coding a matrix sample by sample, in steps of 1: no value ends up more than ½ away."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, ceil_div, malformed, pack_bytes
from eidformat.wfl.kernels import entropy
from eidformat.wfl.kernels.burg import REFLECTION_ONE, fill_taps, fit_reflections
from eidformat.wfl.kernels.predictor import MAX_LAGS, MAX_TAPS, Predictor, predict
from eidformat.wfl.kernels.residuals import IN_TIME, code_residuals
from eidformat.wfl.kernels.simd import LANES

# Frozen
_SHORTEST_PERIOD = 16  # shorter trials are predicted as one continuous signal

# Tunable
_CENTRED_ROWS = 256  # about, that give each channel's mean
_WORTH_CENTRING = 1 / 4  # of a channel's spread; a smaller mean is not worth its bytes
_FITTED_ROWS = 2048
_PIECE = 448  # samples in each piece that the filter is fitted to
_SAMPLES_PER_TAP = 4  # of a piece, at least
_SPIKE = 30  # times a piece's mean squared jump
_FLAT = 1 / 64  # the mean squared jump of a piece that shows only rounding
_CHANCE_BITS = 2  # that one more order seems to save on the pieces by chance
_ORDER_BITS = 24  # that one more order is charged in the tile


@dataclass(frozen=True)
class Temporal:
    """A quantised matrix. `restored` is what a decoder gets."""

    lags: tuple[int, int]
    reflections: np.ndarray
    centres: np.ndarray
    residuals: np.ndarray
    restored: np.ndarray

    def pack(self) -> bytes:
        coder = entropy.encoder(self.residuals.size + len(self.centres) + MAX_TAPS)
        _code(coder, False, self.reflections, self.centres, self.residuals)
        return b"".join(map(pack_varint, (len(self.reflections), *self.lags))) + pack_bytes(entropy.finish(coder))


def quantise(values: np.ndarray, trials: int, whole: bool, lags: tuple[int, int]) -> Temporal:
    """Quantise real rows × channels. With `whole`, integers come back exactly."""
    sample = values[:: max(1, len(values) // _CENTRED_ROWS) | 1].astype(np.float64)
    means = sample.mean(axis=0)
    spreads = np.abs(sample - means).mean(axis=0)
    centres = np.where(np.abs(means) / _WORTH_CENTRING > spreads, np.rint(means), 0).astype(np.int64)
    restored = np.subtract(values, centres, dtype=np.float64, order="C")
    reflections = _fit(restored, _period(len(values), trials), whole)
    residuals = np.empty(values.shape, np.int64)
    predict(_predictor(reflections, len(values), trials, whole, lags), False, restored, residuals)
    restored += centres
    return Temporal(lags, reflections, centres, residuals, restored)


def read(cursor: Cursor, shape: tuple[int, int], trials: int, whole: bool) -> np.ndarray:
    reflections = np.zeros(cursor.integer("a filter's order", MAX_TAPS), np.int64)
    lags = cursor.integer("a number of lags", MAX_LAGS), cursor.integer("a number of lags", MAX_LAGS)
    centres, residuals, restored = np.zeros(shape[1], np.int64), np.empty(shape, np.int64), np.empty(shape)
    _code(entropy.decoder(cursor.sized()), True, reflections, centres, residuals)
    if np.abs(reflections).max(initial=0) >= REFLECTION_ONE:
        raise malformed("a filter is unstable")
    predict(_predictor(reflections, shape[0], trials, whole, lags), True, restored, residuals)
    restored += centres
    return restored


def _code(
    coder: entropy.Coder, decoding: bool, reflections: np.ndarray, centres: np.ndarray, residuals: np.ndarray
) -> None:
    entropy.code_series(coder, decoding, reflections)
    entropy.code_series(coder, decoding, centres)
    code_residuals(coder, decoding, residuals, 1, IN_TIME)


def _period(rows: int, trials: int) -> int:
    return rows // trials if rows // trials >= _SHORTEST_PERIOD else rows


def _predictor(reflections: np.ndarray, rows: int, trials: int, whole: bool, lags: tuple[int, int]) -> Predictor:
    taps = np.zeros((len(reflections) + 1, len(reflections) + 1))
    fill_taps(reflections, taps)
    return Predictor(taps, _period(rows, trials), *lags, whole=whole)


@cache
def _rounding_noise() -> np.ndarray:
    return np.random.default_rng(0).random(_FITTED_ROWS * LANES) - 0.5


def _fit(values: np.ndarray, period: int, whole: bool) -> np.ndarray:
    """Fit the filter to pieces from all over the tile, each scaled to count equally, and keep the orders that pay."""
    rows, channels = values.shape
    length = min(period, _PIECE)
    if length < _SAMPLES_PER_TAP:
        return np.zeros(0, np.int64)
    count = min(_FITTED_ROWS // length, ceil_div(values.size, length * LANES)) * LANES
    spread = np.arange(count) * rows // count
    starts = spread - spread % period + spread % period * (period - length) // period
    scattered = np.arange(count) * 5 * channels // 37 % channels  # strides of 5/37 visit 37 places before repeating
    pieces = values[starts[:, None] + np.arange(length), scattered[:, None]]
    if not whole:  # the filter will see quantised values
        pieces = pieces + _rounding_noise()[: pieces.size].reshape(pieces.shape)
    jumps = pieces[:, 2:] - 2 * pieces[:, 1:-1] + pieces[:, :-2]
    jumps *= jumps
    energies = jumps.sum(axis=1)
    # One step, or one flat piece far from zero, would outweigh all the rest.
    usual = (jumps.max(axis=1) < energies * _SPIKE / length) & (energies > _FLAT * length)
    too_few_usual = 4 * np.count_nonzero(usual) < count
    pieces *= ((usual | too_few_usual) / np.sqrt(energies / length + 1))[:, None]
    forward = np.ascontiguousarray(pieces.reshape(-1, LANES, length).swapaxes(1, 2))
    reflections = np.zeros(min(MAX_TAPS, length // _SAMPLES_PER_TAP), np.int64)
    fit_reflections(forward, forward.copy(), reflections)
    gained = -0.5 * np.log2(1 - (reflections / REFLECTION_ONE) ** 2)  # bits a sample, by each order
    saved = gained - _CHANCE_BITS / pieces.size - _ORDER_BITS / values.size
    return reflections[: np.argmax(np.cumsum([0, *saved]))]
