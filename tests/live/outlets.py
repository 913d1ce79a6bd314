"""Plays a recording through real LSL outlets: `python -m live.outlets FILE COPIES`. It ends when stdin does."""

import os
import sys
from pathlib import Path

import mne
import numpy as np
import pylsl

assert "ResolveScope = machine" in Path(os.environ["LSLAPICFG"]).read_text()

raw = mne.io.read_raw_fif(sys.argv[1], verbose="error")
info = pylsl.StreamInfo("amplifier", "EEG", len(raw.ch_names), raw.info["sfreq"], "double64", "")
info.set_channel_labels([name.upper() for name in raw.ch_names[::-1]])
info.set_channel_units("millivolts")
eeg = pylsl.StreamOutlet(info)
markers = [
    pylsl.StreamOutlet(pylsl.StreamInfo(f"screen {at}", "Markers", 1, 0, "string", ""))
    for at in range(int(sys.argv[2]))
]
print("ready", flush=True)
if sys.stdin.readline():
    start = pylsl.local_clock()
    markers[0].push_sample(["pause"], start)
    for onset in raw.annotations.onset:
        markers[0].push_sample(["1"], start + onset)
    eeg.push_chunk(np.ascontiguousarray(raw.get_data()[::-1].T * 1e3), (start + raw.times).tolist())
    sys.stdin.read()
