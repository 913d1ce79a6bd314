"""What an error does to each frequency band, so that a user can choose a bound."""

import numpy as np

from eidbench.waveform.signals import Signal

_BANDS = ((1, 4), (4, 8), (8, 13), (13, 30), (30, 45), (55, 95), (105, 200))  # Hz; the gaps leave out the mains
_SEGMENT = 2  # seconds


def effects(signal: Signal, decoded: np.ndarray) -> dict[str, dict[str, float]]:
    """By band: the error's amplitude over the signal's, and the relative change of power. Medians over channels.

    A band is left out if it passes half the sampling rate, or the recording is too short to resolve it.
    """
    from scipy.signal import welch

    values = signal.values.astype(np.float64)
    length = min(round(_SEGMENT * signal.sfreq), values.shape[1])
    frequencies, spectra = welch(np.stack([values, decoded, decoded - values]), signal.sfreq, nperseg=max(length, 1))
    found: dict[str, dict[str, float]] = {"error": {}, "power": {}}
    for low, high in _BANDS:
        before, after, error = spectra[..., (low <= frequencies) & (frequencies < high)].sum(axis=-1)
        if high <= signal.sfreq / 2 and (live := before > 0).any():
            found["error"][f"{low}–{high} Hz"] = float(np.median(np.sqrt(error[live] / before[live])))
            found["power"][f"{low}–{high} Hz"] = float(np.median(after[live] / before[live] - 1))
    return found
