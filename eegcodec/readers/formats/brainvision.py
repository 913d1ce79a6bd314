"""BrainVision. MNE reads the channels and markers; the files and the samples are found by our own layout."""

from pathlib import Path

import mne
import numpy as np
from mne.io.brainvision.brainvision import RawBrainVision

from eegcodec.readers.formats.brainvision_layout import BrainVisionHeader, header_path
from eegcodec.support.files import map_file


class _BinaryRaw(RawBrainVision):
    """MNE's own reader ignores the byte order and refuses unsigned samples."""

    def _read_segment_file(
        self, data: np.ndarray, idx: slice, fi: int, start: int, stop: int, cals: np.ndarray, mult: np.ndarray | None
    ) -> None:
        header = self._raw_extras[fi]["header"]
        matrix = header.matrix(np.frombuffer(map_file(self.filenames[fi]), np.uint8))
        part = (matrix.T if header.multiplexed else matrix)[idx, start:stop]
        if mult is None:
            np.multiply(part, cals.reshape(-1, 1), out=data)
        else:
            data[:] = mult @ part


def read_brainvision(path: Path) -> mne.io.BaseRaw:
    path = header_path(path)
    header = BrainVisionHeader(path.read_bytes())
    data, markers = header.files(path)
    markers = markers if header.entries.get("markerfile") else None
    overrides = {"data_fname": data.name, "marker_fname": markers.name if markers else False}
    if header.dtype is None:
        raw, spare_bytes = RawBrainVision(path, overrides=overrides), 0
    else:
        if header.dtype.kind == "u":  # MNE needs only the width, to count the samples
            overrides["binary_format"] = "INT_16"
        raw = _BinaryRaw(path, overrides=overrides)
        raw._raw_extras[0]["header"] = header
        spare_bytes = data.stat().st_size % (header.count * header.dtype.itemsize)
    header.check_length(data.name, raw.n_times, spare_bytes, markers.read_bytes() if markers else b"")
    return raw
