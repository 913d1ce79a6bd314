"""The formats that MNE reads unaided, once it is told which of its readers to use."""

import struct
from pathlib import Path

import mne
from mne._fiff.open import fiff_open
from mne._fiff.tree import dir_tree_find
from mne.io.constants import FIFF

from eegcodec.data.channels import known_unit
from eegcodec.readers.formats.edf import set_units
from eegcodec.readers.formats.neuroscan import read_neuroscan
from eegcodec.readers.raws import BREAK

_ANT_MAGIC = (b"RIFF", b"RF64")  # Neuroscan's files end in .cnt too
_GDF_HEADER_BYTES, _GDF_UNITS_AT = 256, 96  # the second for each channel: its label and its transducer come first
_GDF_UNITS = {0: "", 4256: "V", 4274: "mV", 4275: "uV", 4276: "nV"}
_GDF_EVENTS = {"32766": BREAK, "1023": "BAD_trial"}  # the start of a new run, and a rejected trial


def fif_holds_epochs(path: Path) -> bool:
    file, tree, _ = fiff_open(path)
    with file:
        return bool(dir_tree_find(tree, FIFF.FIFFB_MNE_EPOCHS))


def read_fif(path: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
    return mne.read_epochs(path) if fif_holds_epochs(path) else mne.io.read_raw_fif(path)


def read_cnt(path: Path) -> mne.io.BaseRaw:
    with path.open("rb") as file:
        ant = file.read(4) in _ANT_MAGIC
    return mne.io.read_raw_ant(path) if ant else read_neuroscan(path)


def read_egi(path: Path) -> mne.io.BaseRaw:
    if path.is_dir():
        import mffpy.reader

        # It prints a remark at every read, and stdout may be carrying a file or packets.
        mffpy.reader.print = lambda *_: None
    return mne.io.read_raw_egi(path, events_as_annotations=True)


def read_gdf(path: Path) -> mne.io.BaseRaw:
    raw = mne.io.read_raw_gdf(path)
    count = len(raw.ch_names)
    with path.open("rb") as file:
        first_version = file.read(len(b"GDF 1")).endswith(b"1")
        file.seek(_GDF_HEADER_BYTES + count * _GDF_UNITS_AT)
        fields = file.read(8 * count)
    if first_version:
        units = [fields[at : at + 8].decode("latin1").strip(" \0") for at in range(0, len(fields), 8)]
    else:  # six bytes of text for each channel, which is obsolete, and then a code for each
        codes = struct.unpack_from(f"<{count}H", fields, 6 * count)
        spelled = (known_unit(fields[6 * at : 6 * at + 6].decode("latin1")) for at in range(count))
        units = [_GDF_UNITS.get(code, f"code {code}") or text or "" for code, text in zip(codes, spelled, strict=True)]
    set_units(raw, units)
    raw.annotations.rename({code: name for code, name in _GDF_EVENTS.items() if code in raw.annotations.description})
    return raw


def read_curry(path: Path) -> mne.io.BaseRaw:
    return mne.io.read_raw_curry(path)


def read_by_suffix(path: Path) -> mne.io.BaseRaw:
    return mne.io.read_raw(path)
