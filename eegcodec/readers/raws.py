"""Making MNE recordings from plain arrays, keeping what MNE has no place for, and calling MNE quietly."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import mne
import numpy as np
from mne.utils import logger

from eegcodec.data.dataset import UNITS
from eegcodec.data.names import clean_text
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.clock import Clock
from eegcodec.support.errors import listing, plural, reading
from eegcodec.support.notes import note
from eidformat.errors import EidError

BREAK = "boundary"  # EEGLAB's word for a place where samples are missing
_quiet_lock = threading.Lock()
_quiet_levels: list[int] = []  # MNE's log level as each open `quiet_mne` found it

type Signal = mne.io.BaseRaw | mne.BaseEpochs


@dataclass
class Facts:
    """What a file says about a recording or its epochs, beyond what MNE keeps."""

    clock: Clock | None = None  # where the file keeps time by a clock, and not by counting samples
    paused_at: float | None = None  # seconds; the first pause of a file that keeps time by counting samples
    typed: set[str] = field(default_factory=set)  # channels whose type it states
    # Channels with no known unit, and what their numbers were multiplied by: 1 for those that may be no voltage.
    assumed_gains: dict[str, float] = field(default_factory=dict)
    strange_units: set[str] = field(default_factory=set)
    usually_uv: bool = False
    biosemi: bool = False  # whether a status channel has BioSemi's flags
    why_no_markers: str | None = None
    labels: list[str] | None = None  # of epochs; empty where MNE's name for the event is the best there is
    rejected: np.ndarray | None = None  # which epochs are marked bad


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


def facts_of(signal: Signal, keep: bool = True) -> Facts:
    """They travel in the place that MNE keeps for such things. Without `keep`, a caller's object is left alone."""
    if signal.info.get("temp") is None and keep:
        signal.info["temp"] = Facts()
    return signal.info["temp"] if isinstance(signal.info.get("temp"), Facts) else Facts()


def in_volts(unit: str) -> float:
    return UNITS[unit] / UNITS["V"]


def set_types(signal: Signal, types: Mapping[str, str]) -> None:
    present = dict(zip(signal.ch_names, signal.get_channel_types(), strict=True))
    if changed := {name: kind for name, kind in types.items() if kind != present[name]}:
        signal.set_channel_types(changed, on_unit_change="ignore")


def state_types(signal: Signal, types: Mapping[str, str]) -> None:
    """Set types that the file states, and that no guess from a name may then change."""
    set_types(signal, types)
    facts_of(signal).typed.update(types)


def type_by_name(signal: Signal) -> None:
    """Give the channels that a format calls EEG for want of a type the types that their names imply."""
    typed, found = facts_of(signal).typed, zip(signal.ch_names, signal.get_channel_types(), strict=True)
    set_types(signal, {name: channel_type(name) for name, kind in found if kind == "eeg" and name not in typed})


def rename(signal: Signal, names: Sequence[str]) -> None:
    """Give the channels these names, without control codes. A name that two would share is numbered, as MNE does."""
    cleaned = [clean_text(name) or f"EEG{at}" for at, name in enumerate(names, 1)]
    uses = Counter(cleaned)
    distinct = [name if uses[name] == 1 else f"{name}-{cleaned[:at].count(name)}" for at, name in enumerate(cleaned)]
    if changed := {old: new for old, new in zip(signal.ch_names, distinct, strict=True) if old != new}:
        facts = facts_of(signal)
        facts.typed = {changed.get(name, name) for name in facts.typed}
        facts.assumed_gains = {changed.get(name, name): gain for name, gain in facts.assumed_gains.items()}
        signal.rename_channels(changed)


def set_clock(raw: mne.io.BaseRaw, clock: Clock) -> None:
    facts_of(raw).clock = clock
    if len(clock.breaks):
        raw.annotations.append(raw.first_time + clock.breaks / clock.sfreq, 0.0, BREAK)


def make_raw(
    data: np.ndarray,
    names: Sequence[str],
    sfreq: float,
    units: Sequence[str | None],
    types: Sequence[str] | None = None,
    markers: Iterable[tuple[float, str]] = (),
    clock: Clock | None = None,
    usually_uv: bool = False,
) -> mne.io.BaseRaw:
    """A recording of channels × samples, which it may overwrite. Markers are positions in samples, with names.

    A channel with no unit is taken to be in µV. That goes without saying in a format that is `usually_uv`.
    """
    types = types or [channel_type(name) for name in names]
    data = np.require(data, np.float64, "W")
    raw = mne.io.RawArray(data, mne.create_info(list(names), sfreq, list(types)))
    facts = facts_of(raw)
    facts.usually_uv = usually_uv
    for row, (name, unit, kind) in enumerate(zip(raw.ch_names, units, types, strict=True)):
        gain = 1.0 if kind in ("stim", "misc") else in_volts(unit or "uV")
        raw._data[row] *= gain
        if kind != "stim" and (unit is None or kind == "misc"):
            facts.assumed_gains[name] = gain
    markers = [(position, name) for position, name in markers if name]
    inside = [(position / sfreq, name) for position, name in markers if 0 <= position < raw.n_times]
    if len(inside) < len(markers):
        note(f"{len(markers) - len(inside)} markers fall outside the recorded samples.")
    raw.set_annotations(mne.Annotations([onset for onset, _ in inside], 0.0, [name for _, name in inside]))
    if clock:
        set_clock(raw, clock)
        if len(clock.breaks):
            note(f"Samples are missing in {plural(len(clock.breaks), 'place')}.")
    return raw


def note_assumed_units(signal: Signal) -> None:
    facts = facts_of(signal)
    if (assumed := [name for name, gain in facts.assumed_gains.items() if gain != 1]) and not facts.usually_uv:
        note(f"No known unit is stated for {listing(assumed, 3)}; µV is assumed.")
