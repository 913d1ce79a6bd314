"""Recordings and epochs as MNE holds them: samples in SI units, and the facts needed to make the object again."""

from pathlib import Path

import mne
import numpy as np
from mne.io.constants import FIFF

from eegcodec.data.dataset import UNITS
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.raws import quiet_mne, reading_with_mne
from eegcodec.support.notes import note, quiet_libraries
from eegcodec.waveform.bounds import BOUND_SHARE
from eegcodec.waveform.feeds import Contents, Feed
from eegcodec.waveform.formats import arrays
from eegcodec.waveform.formats.channels import ascii_names, note_exact
from eegcodec.waveform.formats.facts import info_facts, make_info, raw_facts
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.errors import EidError, InputError
from eidformat.wfl.descriptor import Box, Origin, Track
from eidformat.wfl.fidelity import Fidelity

_FIF_SECONDS = 2**31  # either side of 1970
_NOT_KEPT = "Not kept: projectors, subject and device details, and whatever else the file holds."


def from_mne(source: mne.io.BaseRaw | mne.BaseEpochs, fidelity: Fidelity) -> Contents:
    info, is_raw = source.info, isinstance(source, mne.io.BaseRaw)
    if not is_raw and not isinstance(source, mne.BaseEpochs):
        raise InputError(f"Cannot store an MNE {type(source).__name__}. Give its `data` array, a Raw or Epochs.")
    metadata = info_facts(info)

    def read(box: Box) -> np.ndarray:
        picks = np.array(box[1])
        with reading_with_mne("the input", "a recording"):
            if is_raw:
                return source.get_data(picks, box[2].start, box[2].stop)[None]
            return source.get_data(picks, slice(box[0].start, box[0].stop))[..., box[2].start : box[2].stop]

    if is_raw:
        metadata |= raw_facts(source)
        shape: tuple[int, ...] = (len(source.ch_names), int(source.n_times))
        note(_NOT_KEPT)
    else:
        with reading_with_mne("the input", "epochs"):
            source = source if source.preload else source.copy().drop_bad()
        event_id = {name: int(code) for name, code in source.event_id.items()}
        metadata |= {"tmin": float(source.tmin), "events": source.events.tolist(), "event_id": event_id}
        shape = (len(source), len(source.ch_names), len(source.times))
        note(_NOT_KEPT)
        note("Nor are the epochs' annotations, metadata table and drop log.")
    kinds = zip(info["chs"], metadata["types"], map(channel_type, source.ch_names), strict=True)
    volts = np.array([channel["unit"] == FIFF.FIFF_UNIT_V and "stim" not in both for channel, *both in kinds])
    gains = np.array([channel["cal"] * channel["range"] for channel in info["chs"]])
    dtype = read((range(1), range(1), range(1))).dtype if all(shape) else np.dtype(np.float64)
    note_exact([name for name, lossy in zip(source.ch_names, volts, strict=True) if not lossy], fidelity)
    feed = Feed(Track(dtype, shape), read, volts * BOUND_SHARE / UNITS["V"], gains)
    return Contents(Origin.RAW if is_raw else Origin.EPOCHS, [feed], metadata)


def make_epochs(stored: Stored, window: Window) -> mne.BaseEpochs:
    metadata, track = stored.descriptor.metadata, stored.descriptor.tracks[0]
    box, shape = window.of_track(track)
    data = arrays.read(stored, 0, box, shape)
    with reading_with_mne("the stored metadata", "that of epochs"):
        events, names = metadata.get("events"), metadata.get("event_id")
        events = np.array(events[box[0].start : box[0].stop], int) if events else None
        volts = data * np.float64(UNITS[metadata.get("unit", "V")] / UNITS["V"])
        info, tmin = make_info(metadata, shape[1]), metadata.get("tmin", 0)
        return mne.EpochsArray(volts, info, events, tmin, names, on_missing="ignore")


def save_fif(signal: mne.io.BaseRaw | mne.BaseEpochs, path: Path, remark: str | None = None) -> None:
    """`remark` joins the file's description."""
    info = signal.info
    for channel in info["chs"]:  # FIF rounds these factors to single precision
        channel.update(cal=1.0, range=1.0)
    info["description"] = " ".join(filter(None, (info["description"], remark))) or None
    try:
        with quiet_libraries(), quiet_mne():
            _fit_to_fif(signal)
            signal.save(path, fmt="double")  # single precision would add to the error
    except EidError:
        raise
    except (ValueError, RuntimeError, TypeError, OverflowError) as error:
        raise InputError(f"MNE cannot write this signal as FIF: {error}\nA .npy file holds any signal.") from error


def _fit_to_fif(signal: mne.io.BaseRaw | mne.BaseEpochs) -> None:
    signal.rename_channels(dict(zip(signal.ch_names, ascii_names(signal.ch_names, "FIF"), strict=True)))
    if (start := signal.info["meas_date"]) and abs(start.timestamp()) >= _FIF_SECONDS:
        note(f"FIF has no date before 1902 or after 2037, so {start.date()} is left out.")
        signal.set_meas_date(None)
    if isinstance(signal, mne.BaseEpochs):
        signal.event_id = {_escaped(name): code for name, code in signal.event_id.items()}
        return
    marks = signal.annotations
    marks.rename({text: _escaped(text) for text in set(marks.description) if _escaped(text) != text})
    if (moved := np.abs(marks.onset.astype(np.float32) - marks.onset).max(initial=0)) * signal.info["sfreq"] > 1 / 2:
        note(f"FIF holds times in single precision, which moves annotations by up to {1000 * moved:.2g} ms.")


def _escaped(text: str) -> str:
    """FIF's texts are Latin-1. MNE reads back an escape for another letter only where it has six digits."""
    return "".join(letter if ord(letter) < 256 else f"&#{ord(letter):06};" for letter in text)
