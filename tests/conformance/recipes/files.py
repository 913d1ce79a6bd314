"""The origin files: runs, leftovers, filters and views."""

import gzip
import io
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
from scipy.io import savemat

from conformance.manifest import FORMAT_ERROR, sha256, values_digest
from conformance.recipes import Vector, waveform_file
from eegcodec.waveform import Fidelity, signal_file
from eegcodec.waveform.stored import Stored
from eidformat.reader import parse
from eidformat.wfl.packed import pack_tile, packed_track
from importers import layouts
from waveform.signals import eeg, parts_of

_TRACK, _FILE, _OFFSET, _BLOCKS, _STRIDE, _SAMPLES = range(6)  # the columns of the table of runs


def vectors():
    with tempfile.TemporaryDirectory() as folder:
        yield from _recordings(Path(folder))
        yield from _texts(Path(folder))
        yield from _streams(Path(folder))
        yield from _faults(Path(folder))


def _byte_for_byte(name, main, *others, **claims):
    files = [sha256(path.read_bytes()) for path in (main, *others) if path.is_file()]
    return Vector(f"{name}.eid", signal_file(main, Fidelity()), files=files, **claims)


def _raw(samples=300):
    return mne.io.RawArray(eeg(3, samples) * 1e-6, mne.create_info(["Fz", "Cz", "Pz"], 100.0, "eeg"), verbose="error")


def _xdf(path, samples=100):
    channels, stamps = [(name, "EEG", "microvolts") for name in ("Fz", "Cz")], np.arange(samples) / 100
    layouts.xdf(path, np.rint(eeg(2, samples)), stamps, 100, channels, [(0.5, "cue")])
    return path


def _recordings(folder):
    _raw().save(fif := folder / "a_raw.fif", verbose="error")
    read = mne.io.read_raw(fif, verbose="error").get_data().ravel().tolist()
    yield _byte_for_byte("ordinary/wfl_files_fif", fif, features={"packed"}, view=values_digest(read))
    yield Vector("ordinary/wfl_files_fif_max_error.eid", signal_file(fif, Fidelity(1)), features={"lossy"})
    yield _byte_for_byte("ordinary/wfl_files_xdf", _xdf(folder / "a.xdf"))

    skipped = _raw(400).set_annotations(mne.Annotations([1], [1], ["BAD_ACQ_SKIP"]))
    skipped.save(fif := folder / "skipped_raw.fif", buffer_size_sec=1, verbose="error")
    yield _byte_for_byte("uncommon/wfl_files_view_of_two_spans", fif)

    eeg(3, 80).T.astype("<f4").tofile(samples := folder / "a.fdt")
    fields = {"nbchan": 3.0, "pnts": 80.0, "trials": 1.0, "srate": 100.0, "xmin": 0.0, "data": "a.fdt", "event": []}
    savemat(main := folder / "a.set", fields | {"chanlocs": np.array([("Fz",), ("Cz",), ("Pz",)], [("labels", "O")])})
    yield _byte_for_byte("ordinary/wfl_files_eeglab_with_companion", main, samples)

    (main := folder / "a.mff" / "empty").mkdir(parents=True)
    (inner := main.parent / "info.xml").write_bytes(b"<info/>")
    (nothing := main.parent / "nothing.txt").touch()
    yield _byte_for_byte("uncommon/wfl_files_folder_without_a_signal", main.parent, inner, nothing)


def _table(path, forms, delimiter=","):
    lines = [delimiter.join(("time", "Fz", "Cz"))]
    for at, row in enumerate(eeg(2, 300).T.round(2).tolist()):
        lines.append(delimiter.join(form.format(value) for form, value in zip(forms, (at / 100, *row), strict=True)))
    text = "\r\n".join(lines)
    path.write_bytes((text.replace(".", ",") if delimiter == ";" else text).encode())
    return path


def _texts(folder):
    fixed = _table(folder / "a.csv", ("{:.2f}", "{:.3f}", "{:.2f}"))
    yield _byte_for_byte("ordinary/wfl_files_text", fixed, features={"table"})
    mixed = _table(folder / "b.csv", ("{:g}", "{:.4e}", "{!r}"), ";")
    mixed.write_bytes(mixed.read_bytes().replace(b"\r\n1,5;", b"\r\n+1,50;"))  # which no style spells
    yield _byte_for_byte("uncommon/wfl_files_text_of_mixed_styles", mixed, features={"table"})


def _streams(folder):
    samples = eeg(3, 700).round(1)
    savemat(matlab := folder / "a.mat", {"data": samples * np.pi}, do_compression=True)
    yield _byte_for_byte("ordinary/wfl_files_compressed_matlab", matlab, features={"deflate"})

    savemat(plain := io.BytesIO(), {"data": samples * np.pi})
    header, element, compressor = plain.getvalue()[:128], plain.getvalue()[128:], zlib.compressobj()
    *pieces, last = (element[at : at + 8192] for at in range(0, len(element), 8192))
    body = b"".join(compressor.compress(piece) + compressor.flush(zlib.Z_FULL_FLUSH) for piece in pieces)
    body += compressor.compress(last) + compressor.flush()
    matlab.write_bytes(header + np.array([15, len(body)], "<u4").tobytes() + body)
    yield _byte_for_byte("uncommon/wfl_files_matlab_flushed_in_pieces", matlab, features={"deflate"})

    np.savez_compressed(archive := folder / "a.npz", x=(samples * np.pi).astype("f4"))
    yield _byte_for_byte("ordinary/wfl_files_compressed_npz", archive, features={"deflate"})
    (zipped := folder / "a.xdfz").write_bytes(gzip.compress(_xdf(folder / "b.xdf", 800).read_bytes(), 9, mtime=0))
    yield _byte_for_byte("uncommon/wfl_files_gzip", zipped, features={"deflate"})


def _faults(folder):
    np.savez(archive := folder / "small.npz", x=eeg(2, 40, dtype="i2"), y=eeg(2, 30, dtype="i2"))
    data = signal_file(archive, Fidelity())
    stored, (_, first, second, table, leftovers) = Stored(parse(data)), parts_of(data)[:5]
    descriptor, (entry,) = stored.descriptor, stored.descriptor.metadata["files"]
    ((_, runs),) = stored.pieces(2, descriptor.tracks[2].whole)

    def described(**metadata):
        changed = replace(descriptor, metadata=descriptor.metadata | metadata)
        return waveform_file([(2, changed.pack()), first, second, table, leftovers], 2)

    def with_run(column, value):
        changed = runs.reshape(-1).view("<i8").reshape(6, 2).copy()
        changed[column, 1] = value
        tile = 1, pack_tile(changed, "default")
        return waveform_file([(2, descriptor.pack()), first, second, tile, leftovers], 2)

    stream_past_the_end = {"kind": "deflate", "head": "", "streams": [[0, entry["size"] + 1, 0, 6, 0]]}
    for name, faulty in {
        "without_a_list": described(files=[]),
        "of_another_checksum": described(files=[entry | {"crc": entry["crc"] ^ 1}]),
        "larger_than_their_tracks": described(files=[entry | {"size": entry["size"] + 1}]),
        "unknown_filter": described(files=[entry | {"filter": {"kind": "other"}}]),
        "stream_past_the_end": described(files=[entry | {"filter": stream_past_the_end}]),
        "table_without_marks": described(files=[entry | {"filter": {"kind": "table", "rows": 50, "styles": ["f0."]}}]),
        "run_of_no_track": with_run(_TRACK, 2),
        "run_in_no_file": with_run(_FILE, 1),
        "overlapping_runs": with_run(_OFFSET, 2),
        "run_past_the_end": with_run(_OFFSET, entry["size"]),
        "run_unlike_its_track": with_run(_SAMPLES, 29),
        "stride_below_a_block": with_run(_STRIDE, 1),
    }.items():
        yield Vector(f"faulty/wfl_files_{name}.eid", faulty, files=FORMAT_ERROR)

    view = descriptor.metadata["view"] | {"rows": [[0, 1, 2]]}
    yield Vector("faulty/wfl_files_view_past_its_track.eid", described(view=view), view=FORMAT_ERROR)
    yield Vector("faulty/wfl_files_in_version_1.eid", waveform_file(parts_of(data)), tracks=FORMAT_ERROR)
    trailing = [(2, descriptor.pack()), first, second, table, (1, leftovers[1] + b"\0")]
    yield Vector("faulty/wfl_files_bytes_after_a_frame.eid", waveform_file(trailing, 2), tracks=FORMAT_ERROR)
    longer = replace(descriptor, tracks=(*descriptor.tracks[:3], packed_track(descriptor.tracks[3].shape[0] + 1)))
    short = [(2, longer.pack()), first, second, table, leftovers]
    yield Vector("faulty/wfl_files_frame_shorter_than_its_tile.eid", waveform_file(short, 2), tracks=FORMAT_ERROR)
