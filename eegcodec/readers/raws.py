"""Making MNE recordings from plain arrays, and the notes that travel with a recording."""

import re
from collections.abc import Iterable, Sequence

import mne
import numpy as np

from eegcodec.data.dataset import UNITS

BREAK = "boundary"  # EEGLAB's word for a place where samples are missing
_TYPES = {
    "eog": r".*eog.*",
    "ecg": r".*(ecg|ekg).*",
    "emg": r".*emg.*",
    "stim": r"(status|trig(ger)?s?|markers?|stim|events?|sti)[ _]?(channel|\d*)",
    "misc": r"(bip|exg)\d+|(.*[ _])?aux[ _\d].*|(.*[ _])?aux|(acc(el(erometer)?)?|gyro(scope)?)([ _]?[xyz\d]|[ _].*)"
    r"|(erg|gsr|resp|plet|ppg|spo2|temp(erature)?\b|battery|counter|photo|digital|analog|other|not used).*",
}


def channel_type(name: str) -> str:
    """The MNE type that a channel's name implies. Most formats call every channel EEG."""
    return next((kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, name, re.IGNORECASE)), "eeg")


def make_raw(
    data: np.ndarray,
    names: Sequence[str],
    sfreq: float,
    units: Sequence[str],
    types: Sequence[str] | None = None,
    markers: Iterable[tuple[float, str]] = (),
) -> mne.io.BaseRaw:
    """A recording of channels × samples, which it may overwrite. Markers are positions in samples, with names."""
    types = types or [channel_type(name) for name in names]
    data = np.require(data, np.float64, "W")
    for row, (unit, kind) in enumerate(zip(units, types, strict=True)):
        if kind not in ("stim", "misc"):
            data[row] *= UNITS[unit] / 1e6
    raw = mne.io.RawArray(data, mne.create_info(list(names), sfreq, list(types)))
    markers = [(position, name) for position, name in markers if name]
    inside = [(position / sfreq, name) for position, name in markers if 0 <= position < raw.n_times]
    if len(inside) < len(markers):
        add_note(raw, f"{len(markers) - len(inside)} markers fall outside the recorded samples.")
    return raw.set_annotations(mne.Annotations([onset for onset, _ in inside], 0.0, [name for _, name in inside]))


def add_note(raw: mne.io.BaseRaw, note: str) -> None:
    raw.info["temp"] = {"notes": (*recording_notes(raw), note)}


def recording_notes(raw: mne.io.BaseRaw) -> tuple[str, ...]:
    """What the reader assumed or left out."""
    kept = raw.info.get("temp")
    return tuple(kept.get("notes", ())) if isinstance(kept, dict) else ()
