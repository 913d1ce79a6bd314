"""One point of a benchmark: the bytes that a codec wrote, and the error of decoding those bytes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eegcodec.waveform import EFFORTS, Fidelity, decode_signal, signal_file
from eidbench import peers
from eidformat.reader import parse

OURS = "eidcodec"


@dataclass(frozen=True)
class Point:
    """Errors are in the unit of the values. Seconds are CPU time on one thread."""

    codec: str
    setting: str
    bytes: int
    bits_per_sample: float
    max_error: float
    rms_error: float
    encode_seconds: float
    decode_seconds: float

    @property
    def seconds(self) -> float:
        return self.encode_seconds + self.decode_seconds


def _point(codec: str, setting: str, size: int, values: np.ndarray, decoded: np.ndarray, *seconds: float) -> Point:
    same = (decoded == values) | (np.isnan(decoded) & np.isnan(values))
    errors = np.abs(np.subtract(decoded, values, dtype=np.float64, out=np.zeros(values.shape), where=~same))
    rms = float(np.sqrt(np.mean(errors**2)))
    return Point(codec, setting, size, 8 * size / values.size, float(errors.max()), rms, *seconds)


def ours(values: np.ndarray, fidelity: Fidelity) -> Point:
    return ours_decoded(values, fidelity)[0]


def ours_decoded(values: np.ndarray, fidelity: Fidelity) -> tuple[Point, np.ndarray]:
    """A whole `.eid` file, headers and checksums included, and what it decodes to."""
    started = time.process_time()
    data = signal_file(values, fidelity, threads=1)
    encoded = time.process_time()
    decoded = decode_signal(parse(data), threads=1)
    seconds = encoded - started, time.process_time() - encoded
    setting = fidelity.mode + ("" if fidelity.effort == "default" else f", effort {fidelity.effort}")
    return _point(OURS, setting, len(data), values, decoded, *seconds), decoded


def checked(values: np.ndarray, fidelity: Fidelity) -> Point:
    point = ours(values, fidelity)
    if (error := point.rms_error if fidelity.rms_error else point.max_error) > fidelity.bound:
        raise AssertionError(f"An error of {error} breaks {fidelity}.")
    return point


def their_point(setting: peers.Setting, values: np.ndarray, bound: float = 0) -> Point | None:
    if not (peers.installed(setting.peer) and (trip := peers.round_trip(setting, values, bound))):
        return None
    name, seconds = f"{setting.algorithm}, {setting.layout}", (trip.encode_seconds, trip.decode_seconds)
    return _point(setting.peer, name, trip.size, values, trip.decoded, *seconds)


def theirs(peer: str, values: np.ndarray, bound: float = 0) -> list[Point]:
    """Every algorithm and layout of a peer that ran and kept its promise, smallest first."""
    points = filter(None, (their_point(setting, values, bound) for setting in peers.settings(peer, values.ndim)))
    # A peer that misses its bound by a rounding of float32 is let off.
    excused = bound and bound + 1e-6 * float(np.abs(values).max())
    return sorted((point for point in points if point.max_error <= excused), key=lambda point: point.bytes)


def lossless(values: np.ndarray) -> list[Point]:
    found = [point for peer in peers.LOSSLESS for point in theirs(peer, values)[:1]]
    return [*(checked(values, Fidelity(effort=effort)) for effort in EFFORTS), *found]


def warm_up(efforts: Sequence[str] = EFFORTS) -> float:
    """Load every kernel, compiling it if this is the first time, and return the seconds that took."""
    started = time.perf_counter()
    values = np.random.default_rng(0).normal(size=(4, 1024)).astype(np.float32)
    levels = np.rint(9 * values)
    for effort in efforts:
        for signal in (values, levels / 7 + 1, levels.astype(np.int16), levels.astype(np.int32), values.astype(float)):
            for fidelity in (Fidelity(1.1, effort=effort), Fidelity(None, 1, effort), Fidelity(effort=effort)):
                ours(signal, fidelity)
    return time.perf_counter() - started
