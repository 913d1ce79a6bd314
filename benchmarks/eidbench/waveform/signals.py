"""The signals that the waveform benchmarks run on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eegcodec.readers.sources import EITHER_SUFFIXES, RECORDING_SUFFIXES, suffix_of
from eegcodec.waveform import Fidelity
from eegcodec.waveform.formats import open_input
from eidformat.errors import InputError

BAND = 55, 95  # Hz, as in the paper
_PREFERRED = (".vhdr", ".bdf", ".edf")


@dataclass(frozen=True)
class Signal:
    """Float32 channels × samples in µV."""

    values: np.ndarray
    sfreq: float
    cut: bool  # whether the recording goes on

    @property
    def deviation(self) -> float:
        """The median over channels of the standard deviation about a straight line."""
        from scipy.signal import detrend

        return float(np.median(detrend(self.values.astype(np.float64)).std(axis=1)))

    def band_passed(self) -> Signal:
        from scipy.signal import butter, sosfiltfilt

        filtered = sosfiltfilt(butter(4, BAND, "bandpass", fs=self.sfreq, output="sos"), self.values.astype(np.float64))
        return Signal(filtered.astype(np.float32, order="C"), self.sfreq, self.cut)


def scalp_signal(path: Path, most_values: int, first: int | None = None) -> Signal:
    """The EEG channels among the `first`, without those that are constant or not finite, which peers mishandle."""
    from eegcodec.readers.recording import read_recording

    raw = read_recording(path)
    picks = [at for at, kind in enumerate(raw.get_channel_types()[:first]) if kind == "eeg"]
    if picks:
        values = (raw.get_data(picks, stop=max(most_values // len(picks), 1)) * 1e6).astype(np.float32)
        values = values[np.isfinite(values).all(axis=1)]
        values = values[np.ptp(values, axis=1) > 0]
    if not picks or not len(values) or values.shape[1] < 3:
        raise InputError(f"{path} has no EEG channel of three or more samples that is finite and not constant.")
    return Signal(values, raw.info["sfreq"], values.shape[1] < int(raw.n_times))


def stored_samples(path: Path, most_values: int, first: int | None = None) -> np.ndarray:
    """Channels × samples as the file stores them: for EDF and BDF, its integers."""
    feed = open_input(path, Fidelity()).feeds[0]
    _, channels, samples = feed.track.whole
    channels = channels[:first]
    values = feed.read((range(1), channels, samples[: max(most_values // len(channels), 1)]))[0]
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


def find_recordings(folder: Path) -> dict[str, Path]:
    """Each recording in a folder, and one for each subfolder, whose files are taken to be one recording."""

    def recordings(paths: list[Path]) -> list[Path]:
        known = set(RECORDING_SUFFIXES + EITHER_SUFFIXES) - {".eeg", ".vmrk"}
        found = sorted(path for path in paths if suffix_of(path) in known)
        return sorted(found, key=lambda path: (*_PREFERRED, suffix_of(path)).index(suffix_of(path)))

    groups = {path.name: recordings(list(path.iterdir()) if path.is_dir() else [path]) for path in folder.iterdir()}
    return {name: paths[0] for name, paths in sorted(groups.items()) if paths}
