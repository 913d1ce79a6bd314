"""The EEG that the simulated person produces for a sequence of pictures."""

from collections.abc import Iterator, Sequence

import numpy as np

from eegcodec.simulation.head import CHANNELS, COMPONENTS, INDUCED_SOURCES, SAMPLES, SFREQ, TMIN, person
from eegcodec.simulation.stimuli import CLASSES, Stimulus

RUN_TRIALS = 200

# Amplitudes in µV. They are set so that the classical decoders of eidbench reach 45–65%, and must stay as they are.
_BACKGROUND = 10.0
_SENSOR_NOISE = 1.5
_COMMON = 1.5  # the response to any picture
_EVOKED = 0.7  # the part that depends on the picture
_INDUCED = 1.0
_INDUCED_DEPTH = 0.25  # in log amplitude
_JITTER = 0.008  # seconds
_RUN_GAIN = 0.03  # log gain of each channel, from run to run
_RUN_LEVEL = 0.08  # log level of the background, from run to run
_DRIFT_TRIALS = 150  # over which an electrode's slow drift forgets
_DRIFT_OFFSET = 1.0
_DRIFT_GAIN = 0.02  # in the log of the electrode's noise
_PADDED = 512  # noise is made in the frequency domain and cut, so that it is not periodic


def simulate_runs(stimuli: Sequence[Stimulus], rng: np.random.Generator, signal: float) -> Iterator[np.ndarray]:
    """Yield float32 arrays of up to RUN_TRIALS × channels × samples in µV. `signal` scales all that pictures drive."""
    drift = _drift(len(stimuli), rng)
    for start in range(0, len(stimuli), RUN_TRIALS):
        rows = slice(start, start + RUN_TRIALS)
        drive = signal * np.array([[*np.eye(len(CLASSES))[s.kind], *s.properties] for s in stimuli[rows]])
        time = TMIN + np.arange(SAMPLES) / SFREQ - rng.normal(0, _JITTER, (len(drive), 1))
        run = _background(len(drive), rng) * np.float32(np.exp(rng.normal(0, _RUN_LEVEL)))
        run += _evoked(drive, time)
        run += _induced(drive, time, rng)
        run += rng.standard_normal(run.shape, np.float32) * (_SENSOR_NOISE * np.exp(_DRIFT_GAIN * drift[rows, 0]))
        run += _DRIFT_OFFSET * drift[rows, 1]
        run *= np.exp(rng.normal(0, _RUN_GAIN, (CHANNELS, 1))).astype(np.float32)
        yield run


def _drift(count: int, rng: np.random.Generator) -> np.ndarray:
    """Two unit-variance random walks for each channel that forget over _DRIFT_TRIALS: trials × 2 × channels × 1."""
    keep = np.exp(-1 / _DRIFT_TRIALS)
    walk = rng.standard_normal((count, 2, CHANNELS, 1), np.float32)
    for trial in range(1, count):
        walk[trial] = keep * walk[trial - 1] + np.sqrt(1 - keep**2) * walk[trial]
    return walk


def _coloured(shape: tuple[int, int], amplitude: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unit-variance noise with the given amplitude spectrum, of shape + (samples,)."""
    amplitude = amplitude * (_PADDED / 2 / np.linalg.norm(amplitude))
    spectrum = rng.standard_normal((*shape, 2 * len(amplitude)), np.float32).view(np.complex64)
    return np.fft.irfft(spectrum * amplitude.astype(np.float32))[..., :SAMPLES].astype(np.float32)


def _background(count: int, rng: np.random.Generator) -> np.ndarray:
    frequency = np.fft.rfftfreq(_PADDED, 1 / SFREQ)
    power = 1 / np.maximum(frequency, 2) + 0.25 * np.exp(-0.5 * ((frequency - 10) / 1.5) ** 2)
    field = (_BACKGROUND * person().background_field).astype(np.float32)
    return field @ _coloured((count, CHANNELS), np.sqrt(power), rng)


def _evoked(drive: np.ndarray, time: np.ndarray) -> np.ndarray:
    head = person()
    amplitude = _COMMON * head.common_response + _EVOKED * np.tensordot(drive, head.evoked_tuning, 1)
    waves = np.stack([np.exp(-0.5 * ((time - latency) / width) ** 2) for latency, width in COMPONENTS], axis=1)
    return head.evoked_field.astype(np.float32) @ (amplitude @ waves).astype(np.float32)


def _induced(drive: np.ndarray, time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    head = person()
    frequency = np.fft.rfftfreq(_PADDED, 1 / SFREQ)
    carrier = _coloured((len(drive), INDUCED_SOURCES), ((frequency >= 55) & (frequency <= 95)) * 1.0, rng)
    onset = 1 / (1 + np.exp(-(time - 0.08) / 0.015))
    envelope = _INDUCED * np.exp(_INDUCED_DEPTH * (drive @ head.induced_tuning)[:, :, None] * onset[:, None])
    return head.induced_field.astype(np.float32) @ (carrier * envelope).astype(np.float32)
