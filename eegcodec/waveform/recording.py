"""A window of a stored recording as an MNE Raw, to be exported."""

from collections import deque

import mne

from eegcodec.readers.raws import reading_with_mne
from eegcodec.waveform.lazy import RawEid
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.view import LOST, Viewed
from eegcodec.waveform.window import Window


def as_raw(signal: Stored, window: Window) -> mne.io.BaseRaw:
    """Of what `signal_of` gives. What salvage lost of a file is 0 there, under an annotation."""
    raw = RawEid(signal)
    rate = raw.info["sfreq"]
    samples = window.indices(raw.n_times, "samples", rate)
    box = *signal.descriptor.tracks[0].whole[:2], samples
    signal.check(0, box)
    if isinstance(signal, Viewed) and signal.salvage:
        signal.filler = 0.0
        deque(signal.pieces(0, box), maxlen=0)  # only decoding a tile shows that it is lost
        for hole in signal.holes():
            raw.annotations.append(raw.first_time + hole.start / rate, hole.stop / rate - hole.start / rate, LOST)
    if len(samples) < raw.n_times:
        with reading_with_mne("the stored recording", "one that can be cut"):
            raw.crop(samples[0] / rate, samples[-1] / rate)
    return raw
