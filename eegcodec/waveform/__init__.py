"""The WFL slice: any array or recording, lossless or within an error bound, with no model.

Numba is imported when the first tile is coded, and MNE when a recording needs it.
"""

from eegcodec.readers.formats.layouts import members_of
from eegcodec.waveform.decoder import decode_signal, describe_signal, verify_signal
from eegcodec.waveform.encoder import encode_files, encode_signal, signal_file
from eegcodec.waveform.originals import restore_files
from eegcodec.waveform.writer import write_signal
from eidformat.wfl.fidelity import EFFORTS, Fidelity

__all__ = [
    "EFFORTS",
    "Fidelity",
    "decode_signal",
    "describe_signal",
    "encode_files",
    "encode_signal",
    "members_of",
    "restore_files",
    "signal_file",
    "verify_signal",
    "write_signal",
]
