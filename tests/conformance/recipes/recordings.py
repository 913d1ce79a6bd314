"""Every origin but the bare array."""

import io
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import mne
import numpy as np

from conformance.manifest import FORMAT_ERROR, sha256
from conformance.recipes import Vector, tracks_of, waveform_file
from eegcodec.data.dataset import Trials
from eegcodec.waveform import Fidelity, signal_file
from eegcodec.waveform.stored import Stored
from eidformat.reader import parse
from eidformat.wfl.fields import pack_array
from eidformat.wfl.tiles.tile import checksum
from waveform.signals import eeg, parts_of


def vectors():
    yield from _edf_files()
    yield from _brainvision_files()
    yield from _objects()


def _encoded(files, **fidelity):
    """Encode the first of these files, with the others beside it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return signal_file(Path(folder, next(iter(files))), Fidelity(**fidelity))


def _byte_for_byte(name, files):
    return Vector(f"{name}.eid", _encoded(files), files=[sha256(content) for content in files.values()])


def _edf(signals, width=2, records=3):
    """`signals` gives each label its number of samples in a record."""

    def fields(size, *values):
        return b"".join(str(value).encode().ljust(size) for value in values)

    n, top = len(signals), 256**width // 2
    header = (b"\xffBIOSEMI" if width == 3 else fields(8, 0)) + fields(80, "X X X X", "Startdate X X X X")
    header += fields(8, "01.01.85", "00.00.00", 256 * (n + 1)) + fields(44, "") + fields(8, records, 1) + fields(4, n)
    header += fields(16, *signals) + fields(80, *n * [""])
    for value in ("uV", -3200, 3200, -top, top - 1):
        header += fields(8, *n * [value])
    header += fields(80, *n * [""]) + fields(8, *signals.values()) + fields(32, *n * [""])
    samples = (eeg(n, records * max(signals.values())) * 10 * 256 ** (width - 2)).astype("<i4")
    body = b""
    for record in range(records):
        for row, (label, size) in zip(samples, signals.items(), strict=True):
            values = row[record * size :][:size].view(np.uint8).reshape(-1, 4)[:, :width].tobytes()
            body += f"+{record}\x14\x14".encode().ljust(size * width, b"\0") if "Annotations" in label else values
    return header + body


def _edf_files():
    simple = {"plain.edf": _edf({"Fz": 50, "Cz": 50, "Pz": 50, "EDF Annotations": 8})}
    yield _byte_for_byte("ordinary/wfl_edf", simple)
    yield _byte_for_byte("ordinary/wfl_bdf", {"a.bdf": _edf({"Fz": 40, "Cz": 40, "BDF Annotations": 6}, 3)})
    yield Vector("ordinary/wfl_edf_max_error.eid", _encoded(simple, max_error=1), features={"lossy"})
    mixed = _edf({"Fz": 40, "EDF Annotations": 5, "Resp": 5, "Off": 0, "Cz": 40})
    yield _byte_for_byte("uncommon/wfl_edf_of_mixed_rates_cut_inside_a_record", {"mixed.edf": mixed[:-33]})

    header = _edf({"Fz": 1, "Cz": 1}, 3, records=1)[: 256 * 3]
    parts = parts_of(_encoded({"a.bdf": header + bytes(7)}))
    values = np.array([2**23, -(2**23) - 1], "i4")
    parts[1] = 1, b"\2\1" + pack_array(values) + checksum(values)  # two constant columns
    clipped = sha256(header + b"\xff\xff\x7f\0\0\x80\0")
    yield Vector("uncommon/wfl_bdf_clipped_to_24_bits.eid", waveform_file(parts), files=[clipped])

    data = _encoded(simple)
    other = replace(Stored(parse(data)).descriptor, attachments=(mixed[: 256 * 6],))
    mismatched = waveform_file([(2, other.pack()), *parts_of(data)[1:]])
    yield Vector("faulty/wfl_edf_header_unlike_tracks.eid", mismatched, files=FORMAT_ERROR)


def _brainvision_files():
    def header(*lines):
        start = ["Brain Vision Data Exchange Header File Version 1.0", "[Common Infos]", "DataFile=a.eeg"]
        channels = ["[Channel Infos]", "Ch1=Fz,,0.1,µV", "Ch2=Cz,,0.1,µV", ""]
        return "\r\n".join([*start, "NumberOfChannels=2", "SamplingInterval=4000", *lines, *channels]).encode()

    samples = eeg(2, 120) * 10
    markers = b"Brain Vision Data Exchange Marker File, Version 1.0\r\n[Marker Infos]\r\nMk1=Stimulus,S  1,9,1,0\r\n"
    usual = header("MarkerFile=a.vmrk", "DataOrientation=MULTIPLEXED", "[Binary Infos]", "BinaryFormat=INT_16")
    files = {"a.vhdr": usual, "a.eeg": samples.T.astype("<i2").tobytes(), "a.vmrk": markers}
    yield _byte_for_byte("ordinary/wfl_brainvision", files)
    big = header("DataOrientation=VECTORIZED", "[Binary Infos]", "BinaryFormat=INT_32", "UseBigEndianOrder=YES")
    files = {"a.vhdr": big, "a.eeg": samples.astype(">i4").tobytes() + b"end"}
    yield _byte_for_byte("uncommon/wfl_brainvision_big_endian_with_tail", files)
    files = {"a.vhdr": header("DataFormat=ASCII"), "a.eeg": b"1.5 2\r\n-3 4\r\n"}
    yield _byte_for_byte("uncommon/wfl_brainvision_of_text", files)


def _objects():
    signal, labels, archive = eeg(3, 2, 40, dtype=np.float32), np.arange(3), io.BytesIO()
    np.savez(archive, y=labels, x=signal, names=np.array(["Fz", "Cz"]))
    yield Vector("ordinary/wfl_npz.eid", _encoded({"a.npz": archive.getvalue()}), tracks=tracks_of(signal, labels))
    trials = Trials(signal, 100.0, -0.1, "uV", ("Fz", "Cz"), np.array([1, 2.5, 4]))
    yield Vector("ordinary/wfl_trials.eid", signal_file(trials, Fidelity()), tracks=tracks_of(signal))

    info, volts = mne.create_info(["Fz", "Cz"], 100.0, "eeg"), signal.astype(float) * 1e-6
    info.set_meas_date(datetime(2000, 1, 2, tzinfo=UTC))
    epochs = mne.EpochsArray(volts, info, tmin=-0.1, verbose="error")
    yield Vector("ordinary/wfl_epochs.eid", signal_file(epochs, Fidelity()), tracks=tracks_of(volts))
    raw = mne.io.RawArray(np.hstack(volts), info, first_samp=7, verbose="error")
    raw.set_annotations(mne.Annotations([0.25], [0.5], ["clin d’œil"], ch_names=[["Fz"]]))
    yield Vector("ordinary/wfl_recording.eid", signal_file(raw, Fidelity()), tracks=tracks_of(raw.get_data()))
