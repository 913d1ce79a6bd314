"""Recordings and epochs as MNE holds them: samples in SI units, and the facts needed to make the object again."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from eegcodec.data.dataset import UNITS
from eegcodec.readers.raws import channel_type, recording_notes
from eegcodec.readers.recording import open_file
from eegcodec.readers.sources import suffix_of
from eegcodec.support.errors import listing, reading
from eegcodec.waveform.formats import arrays
from eegcodec.waveform.formats.channels import exact_note
from eegcodec.waveform.source import Feed, Source
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.errors import EidError, InputError
from eidformat.wfl.descriptor import Box, Origin, Track
from eidformat.wfl.fidelity import Fidelity

_NOT_KEPT = "Not kept: electrode positions, projectors, subject and device details, and whatever else the file holds."


@contextmanager
def _reading(name: object, kind: str) -> Iterator[None]:
    with reading(name, kind), mne.use_log_level("critical"):
        yield


def read_file(path: Path) -> Any:
    """A Raw, or Epochs with all their channels, or failing those a Dataset."""
    suffix = suffix_of(path)
    read_fif = partial(mne.read_epochs, proj=False)  # by default MNE would apply the projectors that are switched off
    read_epochs = {".fif": read_fif, ".fif.gz": read_fif, ".set": mne.read_epochs_eeglab}.get(suffix)
    if read_epochs:
        with suppress(InputError), _reading(path, "epochs"):  # most are not, and a real fault is reported below
            return read_epochs(path)
    return open_file(path, continuous=True)


def from_mne(source: Any, fidelity: Fidelity) -> Source:
    info, is_raw = source.info, isinstance(source, mne.io.BaseRaw)
    if not is_raw and not isinstance(source, mne.BaseEpochs):
        raise InputError(f"Cannot store an MNE {type(source).__name__}. Give its `data` array, a Raw or Epochs.")
    metadata = {key: info[key] for key in ("sfreq", "highpass", "lowpass", "line_freq", "bads")}
    metadata |= {"channels": source.ch_names, "types": source.get_channel_types()}
    metadata["start_time"] = info["meas_date"] and info["meas_date"].isoformat()

    def read(box: Box) -> np.ndarray:
        picks = np.array(box[1])
        with _reading("the input", "a recording"):
            if is_raw:
                return source.get_data(picks, box[2].start, box[2].stop)[None]
            return source.get_data(picks, slice(box[0].start, box[0].stop))[..., box[2].start : box[2].stop]

    if is_raw:
        marks = source.annotations
        entries = zip(marks.onset - source.first_time, marks.duration, marks.description, marks.ch_names, strict=True)
        metadata |= {"first_sample": int(source.first_samp), "annotations": list(entries)}
        shape: tuple[int, ...] = (len(source.ch_names), int(source.n_times))
        notes = (*recording_notes(source), _NOT_KEPT)
    else:
        with _reading("the input", "epochs"):
            source = source if source.preload else source.copy().drop_bad()
        event_id = {name: int(code) for name, code in source.event_id.items()}
        metadata |= {"tmin": float(source.tmin), "events": source.events.tolist(), "event_id": event_id}
        shape = (len(source), len(source.ch_names), len(source.times))
        notes = (_NOT_KEPT, "Nor are the epochs' annotations, metadata table and drop log.")
    kinds = zip(info["chs"], metadata["types"], map(channel_type, source.ch_names), strict=True)
    volts = np.array([channel["unit"] == FIFF.FIFF_UNIT_V and "stim" not in both for channel, *both in kinds])
    gains = np.array([channel["cal"] * channel["range"] for channel in info["chs"]])
    dtype = read((range(1), range(1), range(1))).dtype if all(shape) else np.dtype(np.float64)
    notes += exact_note([name for name, lossy in zip(source.ch_names, volts, strict=True) if not lossy], fidelity)
    feed = Feed(Track(dtype, shape), read, volts * (1 - 2**-20) / UNITS["V"], gains)
    return Source(Origin.RAW if is_raw else Origin.EPOCHS, [feed], metadata, notes=notes)


def _info(metadata: dict[str, Any], channels: int) -> mne.Info:
    names = metadata.get("channels", channels)
    if names != channels and len(names) != channels:
        raise ValueError(f"it names {len(names)} channels and holds {channels}")
    info = mne.create_info(names, metadata["sfreq"], metadata.get("types", "eeg"))
    info["bads"], info["line_freq"] = metadata.get("bads", []), metadata.get("line_freq")
    with info._unlock():  # MNE has no public way to state what a recording was filtered with
        info.update({key: float(metadata[key]) for key in ("highpass", "lowpass") if metadata.get(key) is not None})
    if metadata.get("start_time"):
        info.set_meas_date(datetime.fromisoformat(metadata["start_time"]))
    return info


class _LazyRaw(mne.io.BaseRaw):
    """Decodes as MNE reads, keeping the last run of tiles."""

    def __init__(self, stored: Stored) -> None:
        metadata, (channels, samples) = stored.descriptor.metadata, stored.descriptor.tracks[0].shape
        stored.check(0, (range(1), range(channels), range(1)))
        first = int(metadata["first_sample"])
        extras = {"stored": stored, "first": first, "held": range(0), "end": samples}
        info = _info(metadata, channels)
        super().__init__(info, first_samps=[first], last_samps=[first + samples - 1], raw_extras=[extras])
        if entries := metadata["annotations"]:
            onsets, durations, texts, names = zip(*entries, strict=True)
            self.set_annotations(mne.Annotations(onsets, durations, texts, ch_names=names))

    def _read_segment_file(self, data: Any, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any) -> None:
        extras = self._raw_extras[fi]
        stored, start, stop = extras["stored"], start - extras["first"], stop - extras["first"]
        if start not in extras["held"] or stop - 1 not in extras["held"]:
            track = stored.descriptor.tracks[0]
            ahead = (stop // track.tile[2] + stored.threads) * track.tile[2]
            held = extras["held"] = range(start, min(ahead, extras["end"]))
            extras["data"] = arrays.read(
                stored, 0, (range(1), range(track.shape[0]), held), (track.shape[0], len(held))
            )
        part = extras["data"][idx, start - extras["held"].start : stop - extras["held"].start]
        data[:] = part if mult is None else mult @ part


def make_raw(stored: Stored, window: Window) -> mne.io.BaseRaw:
    with _reading("the stored metadata", "a recording's"):
        raw = _LazyRaw(stored)
    samples = crop(raw, window)
    stored.check(0, (*stored.descriptor.tracks[0].whole[:2], samples))
    raw._raw_extras[0]["end"] = samples.stop
    return raw


def crop(raw: mne.io.BaseRaw, window: Window) -> range:
    rate = raw.info["sfreq"]
    samples = window.indices(raw.n_times, "samples", rate)
    if len(samples) < raw.n_times:
        with _reading("the stored recording", "one that can be cut"):
            raw.crop(samples[0] / rate, samples[-1] / rate)
    return samples


def make_epochs(stored: Stored, window: Window) -> mne.BaseEpochs:
    metadata, track = stored.descriptor.metadata, stored.descriptor.tracks[0]
    box, shape = window.of_track(track)
    data = arrays.read(stored, 0, box, shape)
    with _reading("the stored metadata", "that of epochs"):
        events, names = metadata.get("events"), metadata.get("event_id")
        events = np.array(events[box[0].start : box[0].stop], int) if events else None
        volts = data * np.float64(UNITS[metadata.get("unit", "V")] / UNITS["V"])
        info, tmin = _info(metadata, shape[1]), metadata.get("tmin", 0)
        return mne.EpochsArray(volts, info, events, tmin, names, on_missing="ignore")


@contextmanager
def _writing(kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"), mne.use_log_level("critical"):
            yield
    except EidError:
        raise
    except (ValueError, RuntimeError, TypeError, OverflowError) as error:
        raise InputError(f"MNE cannot write this signal as {kind}: {error}\nA .npy file holds any signal.") from error


def save_fif(signal: mne.io.BaseRaw | mne.BaseEpochs, path: Path) -> None:
    for channel in signal.info["chs"]:  # FIF rounds these factors to single precision
        channel.update(cal=1.0, range=1.0)
    with _writing("FIF"):
        signal.save(path, fmt="double")  # single precision would add to the error


def save_edf(raw: mne.io.BaseRaw, path: Path) -> list[str]:
    """Export through MNE, which holds the whole recording in memory. Return notes."""
    notes = ["EDF rounds each channel to 16 bits of its range and pads the last second. A .fif file does neither."]
    unfit = [(at, name) for at, name in enumerate(raw.ch_names) if len(name) > 16 or not name.isascii()]
    labels = {name: f"{name.encode('ascii', 'replace').decode()[:11]}~{at}" for at, name in unfit}
    if start := raw.info["meas_date"]:  # MNE would write the date of the whole recording on a part of it
        raw.set_meas_date(start + timedelta(seconds=raw.first_time))
    with _writing("EDF"):
        raw.load_data().rename_channels(labels).export(path, "edf", physical_range="channelwise")
    return notes + [f"EDF labels are 16 ASCII characters, so {listing(labels, 3)} were shortened."] * bool(labels)
