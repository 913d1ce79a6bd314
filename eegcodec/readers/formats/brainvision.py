"""BrainVision. MNE reads the channels from the header; the files, samples and markers go by our own layout."""

import tempfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import mne
import numpy as np
from mne.io.brainvision.brainvision import RawBrainVision

from eegcodec.data.channels import known_unit
from eegcodec.readers.formats.brainvision_layout import BrainVisionHeader, Entry, header_path, marker_entries
from eegcodec.readers.raws import facts_of, set_types
from eegcodec.support.files import map_file

_NEW_SEGMENT = "New Segment"
_LEAST_PAUSE = 0.1  # seconds by which a segment's date must be late, for it to show a pause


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
    data, marker_file = header.files(path)
    markers = marker_file.read_bytes() if marker_file else b""
    overrides = {"data_fname": str(data.absolute()), "marker_fname": False}
    if header.dtype is not None and header.dtype.kind == "u":  # MNE needs only the width, to count the samples
        overrides["binary_format"] = "INT_16"
    with ExitStack() as scratch:
        if not header.is_tidy:  # MNE reads a header only by its name
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), "header.vhdr")
            path.write_bytes(header.tidied().encode())
        raw = (RawBrainVision if header.dtype is None else _BinaryRaw)(path, overrides=overrides)
    raw._raw_extras[0]["header"] = header
    spare_bytes = 0 if header.dtype is None else data.stat().st_size % (header.count * header.dtype.itemsize)
    header.check_length(data.name, raw.n_times, spare_bytes, markers)

    # MNE calls a channel at 0,0,0 misc, where the format means only that its position is unknown.
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    units = dict(zip(raw.ch_names, (known_unit(channel.unit) for channel in header.channels()), strict=True))
    set_types(raw, {name: "eeg" for name, unit in units.items() if unit and kinds[name] == "misc"})
    facts_of(raw).assumed_gains.update({name: 1.0 for name, unit in units.items() if not unit})
    facts_of(raw).strange_units.update(channel.unit for channel in header.channels() if not known_unit(channel.unit))
    _annotate(raw, marker_entries(markers))
    return raw


def _annotate(raw: mne.io.BaseRaw, entries: list[Entry]) -> None:
    sfreq, dates = raw.info["sfreq"], {}
    for entry in entries:
        with suppress(ValueError):  # most markers have no date, and some writers give zeros
            if entry.kind == _NEW_SEGMENT:
                dates[entry.sample / sfreq] = datetime.strptime(entry.date, "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
    if dates:
        began, date = next(iter(dates.items()))
        raw.set_meas_date(date)
        late = (at for at, later in dates.items() if (later - date).total_seconds() - (at - began) > _LEAST_PAUSE)
        facts_of(raw).paused_at = next(late, None)
    if entries and entries[0].kind == _NEW_SEGMENT and entries[0].sample <= 0:
        entries = entries[1:]
    onsets, lengths = [entry.sample / sfreq for entry in entries], [entry.length / sfreq for entry in entries]
    raw.set_annotations(mne.Annotations(onsets, lengths, [f"{entry.kind}/{entry.name}" for entry in entries]))
