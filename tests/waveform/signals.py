"""Simulated signals, and round trips, for the waveform tests."""

import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from eegcodec.waveform import Fidelity, decode_signal, encoder, signal_file
from eidformat.container import Header, Kind, pack_slice
from eidformat.reader import parse


def eeg(*shape, seed=0, band=None, dtype=np.float64):
    """Mixed coloured sources and sensor noise, of about 20 µV; the last two axes are channels and samples."""
    rng = np.random.default_rng(seed)
    *trials, channels, samples = shape
    sources = lfilter([1], [1, -0.95], rng.normal(size=(*trials, 4, samples + 100)))
    signal = 3 * rng.normal(size=(channels, 4)) @ sources + rng.normal(size=(*trials, channels, samples + 100))
    if band:
        signal = 4 * lfilter(*butter(4, band, "bandpass"), signal)
    return signal[..., 100:].astype(dtype, order="C")


def round_trip(source, **fidelity):
    return decode_signal(parse(signal_file(source, Fidelity(**fidelity))))


def size(source, **fidelity):
    return len(signal_file(source, Fidelity(**fidelity)))


def tiled(source, tile, **fidelity):
    """A file with tiles far smaller than the encoder would choose."""
    with patch.object(encoder, "_tiled", lambda track, effort: replace(track, tile=tile)):
        return signal_file(source, Fidelity(**fidelity))


def parts_of(data):
    return [(chunk.count, bytes(chunk.read())) for chunk in parse(data).slices[Kind.WFL].chunks]


def file_of(parts, version=1):
    """A parsed file of (count, payload) parts, whatever they hold, with valid checksums."""
    header = Header((Kind.WFL,), version=getattr(parts, "version", version))
    return parse(b"".join([header.packed, *pack_slice(header, Kind.WFL, parts)]))


def real_recording(name):
    if not os.environ.get("EIDCODEC_TEST_DATA"):
        pytest.skip("EIDCODEC_TEST_DATA is not set")
    return Path(os.environ["EIDCODEC_TEST_DATA"], "recordings", name)


def with_nan(signal):
    signal = signal.copy()
    signal[0, 5:9], signal[1, 7] = np.nan, -np.inf
    return signal


def _spiking(signal):
    signal[:, ::50] += 3000
    return signal


FAST = {"effort": "fast"}

# One input for each part of the format, with the names that the plain decoder gives those parts.
EXAMPLES = {
    "integers": (eeg(11, 150, dtype=np.int16), {}, {"plain", "whole"}),
    "trials at best effort": (eeg(3, 9, 200, dtype=np.int32), {"effort": "best"}, {"plain"}),
    "float32": (with_nan(eeg(3, 120, dtype=np.float32)), {}, {"tailed", "patches"}),
    "float64": (eeg(3, 120), {}, {"tailed"}),
    "float16": (eeg(8, 300, dtype=np.float16) / 64, {}, {"tailed"}),
    "z-scores": ((np.rint(eeg(3, 200)) - 1 / 3) / 17.3, {}, {"corrected"}),
    "volts": (with_nan(eeg(3, 120, dtype=np.float32)).astype(float) * 1e-6, {}, {"widened", "patches"}),
    "flat and huge": (eeg(3, 200).astype(np.int64) * np.array([[0], [1], [2**55]]), {}, {"constant", "stored"}),
    "fine bound": (_spiking(eeg(9, 200)), {"max_error": 0.05}, {"temporal"}),
    "narrow band": (eeg(2, 5, 389, band=(0.1, 0.2)), {"max_error": 3}, {"spectral", "corrections"}),
    "long blocks": (eeg(1, 4290, band=(0.1, 0.2)), {"rms_error": 0.3}, {"spectral"}),
    "lossy integers": (eeg(4, 286, dtype=np.int16), {"rms_error": 2}, {"spectral"}),
    "coarse levels": (np.rint(eeg(4, 200)).astype(np.float32) / 2, {"max_error": 0.55}, {"levelled"}),
    "fast integers": (eeg(5, 1100, dtype=np.int16), FAST, {"plain", "laned"}),
    "fast bound": (_spiking(eeg(3, 1024)), FAST | {"max_error": 1.5}, {"lossy", "laned", "escapes"}),
    "fast RMS": (eeg(6, 2, 200, dtype=np.float32), FAST | {"rms_error": 4}, {"lossy", "laned"}),
    "fast float32": (with_nan(eeg(2, 1030, dtype=np.float32)), FAST, {"tailed", "laned", "patches"}),
    "fast z-scores": ((np.rint(eeg(2, 1200)) - 1 / 3) / 17.3, FAST, {"adjusted", "laned"}),
}
