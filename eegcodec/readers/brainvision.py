"""BrainVision. MNE takes a recording's length from the size of its data file, so a cut must be looked for here."""

from pathlib import Path

import mne

from eegcodec.readers.headers import brainvision_entries
from eegcodec.readers.raws import add_note
from eidformat.errors import InputError

_SAMPLE_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def read_brainvision(path: Path) -> mne.io.BaseRaw:
    raw = mne.io.read_raw_brainvision(path)
    header = brainvision_entries(path.read_bytes())
    data = Path(raw.filenames[0])
    signs = []
    if (stated := header.get("datapoints", "")).isdigit() and int(stated) > raw.n_times:
        signs.append(f"the header states {int(stated):,} samples")
    size = _SAMPLE_BYTES.get(header.get("binaryformat", "")) if header.get("dataformat") == "BINARY" else None
    if size and data.stat().st_size % (size * len(raw.ch_names)):
        signs.append("it ends inside a sample")
    markers = path.parent / header.get("markerfile", "")
    if markers.suffix.casefold() == ".vmrk" and markers.is_file():
        onsets = mne.read_annotations(markers, raw.info["sfreq"]).onset * raw.info["sfreq"]
        if late := int((onsets > raw.n_times + 1).sum()):  # some writers mark the end, one sample past it
            signs.append(f"{late} marker{'s lie' if late > 1 else ' lies'} past its end")
    if signs:
        cause = f"{data.name} is cut short, at {raw.n_times:,} samples: {', and '.join(signs)}."
        if header.get("dataorientation") == "VECTORIZED":
            raise InputError(f"{cause} It stores one channel after another, so the last ones are lost. Copy it again.")
        add_note(raw, f"{cause} The samples that it has are used.")
    return raw
