"""Making MNE recordings from plain arrays, and calling MNE quietly."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import mne
import numpy as np
from mne.utils import logger

from eegcodec.data.dataset import UNITS
from eegcodec.readers.channel_types import channel_type
from eegcodec.support.errors import reading
from eegcodec.support.notes import note
from eidformat.errors import EidError

BREAK = "boundary"  # EEGLAB's word for a place where samples are missing
_quiet_lock = threading.Lock()
_quiet_levels: list[int] = []  # MNE's log level as each open `quiet_mne` found it


@contextmanager
def quiet_mne() -> Iterator[None]:
    """Unlike `mne.use_log_level`, this is safe on threads: the last to leave puts back what the first one found."""
    with _quiet_lock:
        _quiet_levels.append(logger.level)
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    except RuntimeError as error:
        if isinstance(error.__cause__, EidError):  # MNE rewords what a file of ours raised as it was read
            raise error.__cause__ from None
        raise
    finally:
        with _quiet_lock:
            level = _quiet_levels.pop()
            logger.setLevel(logging.CRITICAL if _quiet_levels else level)


@contextmanager
def reading_with_mne(name: object, kind: str) -> Iterator[None]:
    with reading(name, kind), quiet_mne():
        yield


def type_by_name(signal: mne.io.BaseRaw | mne.BaseEpochs) -> None:
    """Give the channels that a format calls EEG the types that their names imply."""
    stated = zip(signal.ch_names, signal.get_channel_types(), strict=True)
    implied = {name: channel_type(name) for name, kind in stated if kind == "eeg"}
    signal.set_channel_types({name: kind for name, kind in implied.items() if kind != "eeg"}, on_unit_change="ignore")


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
            data[row] *= UNITS[unit] / UNITS["V"]
    raw = mne.io.RawArray(data, mne.create_info(list(names), sfreq, list(types)))
    markers = [(position, name) for position, name in markers if name]
    inside = [(position / sfreq, name) for position, name in markers if 0 <= position < raw.n_times]
    if len(inside) < len(markers):
        note(f"{len(markers) - len(inside)} markers fall outside the recorded samples.")
    return raw.set_annotations(mne.Annotations([onset for onset, _ in inside], 0.0, [name for _, name in inside]))
