import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import edfio
import mne
import numpy as np
import pytest

from eegcodec.readers.recording import read_recording
from eegcodec.waveform import Fidelity, decode_signal, describe_signal, encode_signal, signal_file, write_signal
from eegcodec.waveform.stored import Stored
from eidformat.errors import EidError, FormatError, InputError
from eidformat.reader import parse
from waveform.signals import eeg, file_of, parts_of, tiled

pytestmark = pytest.mark.usefixtures("notes")

TRIGGER = (np.arange(2000) % 300 < 5) * (np.arange(2000) // 300)


def make_edf(folder, suffix=".edf", slow=True):
    """Ten seconds: EEG in µV and in mV, a trigger, an annotation, a slower thermometer, and stray bytes at the end."""
    signal, whole = (edfio.EdfSignal, edfio.Edf) if suffix == ".edf" else (edfio.BdfSignal, edfio.Bdf)
    values = eeg(4, 2000)
    signals = [
        signal(values[0], 200, label="Cz", physical_dimension="uV"),
        signal(values[1] / 1000, 200, label="Pz", physical_dimension="mV", physical_range=(-1, 1)),
        signal(
            TRIGGER * 1.0,
            200,
            label="Trigger",
            physical_dimension="uV",
            physical_range=(0, 999),
            digital_range=(0, 999),
        ),
        signal(36 + values[2, :: 20 if slow else 1] / 50, 10 if slow else 200, label="Skin", physical_dimension="degC"),
    ]
    path = folder / f"in{suffix}"
    whole(signals, annotations=[edfio.EdfAnnotation(4.5, 0.25, "blink")]).write(path)
    path.write_bytes(path.read_bytes() + b"end")
    return path


def make_brainvision(folder, kind="INT_16", orientation="MULTIPLEXED", data_name="in.eeg"):
    values = np.vstack([10 * eeg(2, 2000), TRIGGER]).astype("<i2" if kind == "INT_16" else "<f4")
    (folder / data_name).write_bytes((values.T if orientation == "MULTIPLEXED" else values).tobytes())
    (folder / "in.vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n[Common Infos]\nDataFile={data_name}\n"
        "[Marker Infos]\nMk1=Stimulus,S  1,901,1,0\n"
    )
    (folder / "in.vhdr").write_bytes(
        f"Brain Vision Data Exchange Header File Version 1.0\r\n[Common Infos]\r\nCodepage=UTF-8\r\n"
        f"DataFile={data_name}\r\nMarkerFile=in.vmrk\r\nDataFormat=BINARY\r\nDataOrientation={orientation}\r\n"
        f"NumberOfChannels=3\r\nSamplingInterval=5000\r\n[Binary Infos]\r\nBinaryFormat={kind}\r\n"
        "[Channel Infos]\r\nCh1=Cz,,0.1,µV\r\nCh2=Pz,,0.0001,mV\r\nCh3=Trigger,,1\r\n".encode()
    )
    return folder / "in.vhdr"


MAKERS = {
    "edf": make_edf,
    "edf of one rate": lambda folder: make_edf(folder, slow=False),
    "bdf": lambda folder: make_edf(folder, ".bdf"),
    "brainvision": make_brainvision,
    "brainvision vectorized floats": lambda folder: make_brainvision(folder, "IEEE_FLOAT_32", "VECTORIZED"),
}


@pytest.fixture(params=MAKERS)
def path(request, tmp_path):
    return MAKERS[request.param](tmp_path)


@pytest.fixture
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture
def raw():
    info = mne.create_info(["Cz", "a name too long for EDF", "STI", "Temp"], 200, ["eeg", "eog", "stim", "misc"])
    info.set_meas_date(datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC))
    info["bads"] = ["Cz"]
    values = np.vstack([eeg(2, 2000) * 1e-6, TRIGGER, eeg(1, 2000)])
    made = mne.io.RawArray(values, info, first_samp=400, verbose="error")
    return made.set_annotations(mne.Annotations([4.5], [0.25], ["blink"], ch_names=[["Cz"]]))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def marks(raw):
    return [
        (round(mark["onset"] - raw.first_time, 5), round(mark["duration"], 5), mark["description"])
        for mark in raw.annotations
    ]


def test_lossless_gives_every_file_back_byte_for_byte(path, out):
    write_signal(parse(signal_file(path, Fidelity())), out / path.name)
    assert contents(out) == contents(path.parent)


@pytest.mark.parametrize("mode", ["max_error", "rms_error"])
def test_a_bound_is_in_microvolts_and_spares_headers_events_and_other_channels(path, out, mode, notes):
    write_signal(file_of(encode_signal(path, Fidelity(**{mode: 1.55}))), out / path.name)
    before, after = read_recording(path), read_recording(out / path.name)
    errors = 1e6 * (after.get_data() - before.get_data())
    assert 1.3 < (np.abs(errors[:2]).max() if mode == "max_error" else np.sqrt(np.mean(errors[:2] ** 2))) <= 1.55
    assert not errors[2:].any()
    assert marks(after) == marks(before) != []
    assert (out / path.name).read_bytes()[:1536] == path.read_bytes()[:1536]
    assert "'Trigger'" in notes[0]


def test_a_recording_decodes_to_what_its_reader_gives_and_its_window_is_in_seconds(path, out):
    file, original = parse(signal_file(path, Fidelity())), read_recording(path)
    expected = original.get_data()
    assert describe_signal(file)["shape"] == list(expected.shape)
    assert np.array_equal(decode_signal(file), expected)
    assert np.array_equal(decode_signal(file, 4.25, 6), expected[:, 850:1200])
    for name in ("part.npy", "part_raw.fif"):
        write_signal(file, out / name, start=4.25, stop=6)
    part = read_recording(out / "part_raw.fif")
    assert np.array_equal(np.load(out / "part.npy"), expected[:, 850:1200])
    assert np.array_equal(part.get_data(), expected[:, 850:1200])
    assert marks(part) == [(0.25, *marks(original)[0][1:])]
    assert sorted(contents(out)) == ["part.npy", "part_raw.fif"]


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_a_window_of_an_edf_is_written_as_whole_records(tmp_path, out, suffix, notes):
    path = make_edf(tmp_path, suffix, slow=False)
    write_signal(parse(signal_file(path, Fidelity())), out / path.name, start=4.25, stop=6)
    part = read_recording(out / path.name)
    assert np.array_equal(part.get_data(), read_recording(path).get_data()[:, 800:1200])
    assert marks(part) == [(0.5, 0.25, "blink")]
    assert "4 s to 6 s" in " ".join(notes)


def test_tiles_that_end_inside_edf_records_and_files_cut_short_come_back_too(tmp_path, out):
    path = tmp_path / "long.edf"
    edfio.Edf([edfio.EdfSignal(row, 7001, label=str(at)) for at, row in enumerate(eeg(2, 7001 * 21))]).write(path)
    for length in (None, -9999, 800):
        path.write_bytes(path.read_bytes()[:length])
        write_signal(parse(signal_file(path, Fidelity())), out / path.name, force=True)
        assert contents(out) == contents(tmp_path)


def test_decoding_beside_the_original_brainvision_files_leaves_them_alone(tmp_path):
    path = make_brainvision(tmp_path)
    before = contents(tmp_path)
    write_signal(parse(signal_file(path, Fidelity(2))), tmp_path / "copy.vhdr", force=True)
    assert before.items() < contents(tmp_path).items()
    assert 0 < np.abs(read_recording(tmp_path / "copy.vhdr").get_data() - read_recording(path).get_data()).max() < 3e-6


@pytest.mark.parametrize("name", ["../up.eeg", "/tmp/root.eeg", ".hidden.eeg", "conftest.py", "..\\up.eeg", 7])
def test_file_names_inside_an_eid_cannot_choose_where_it_writes(tmp_path, out, name):
    data = signal_file(make_brainvision(tmp_path), Fidelity())
    descriptor = Stored(parse(data)).descriptor
    [(count, payload)] = parts_of(data)
    forged = replace(descriptor, metadata={"files": ["in.vhdr", name, "in.vmrk"]}).pack()
    write_signal(file_of([(count, forged + payload[len(descriptor.pack()) :])]), out / "x.vhdr")
    assert sorted(contents(out)) == ["x.eeg", "x.vhdr", "x.vmrk"]


def test_a_bound_on_a_missing_or_unreadable_file_is_refused_by_name(tmp_path):
    path = make_brainvision(tmp_path)
    (tmp_path / "in.eeg").unlink()
    (tmp_path / "bad.edf").write_bytes(b"0" * 100)
    for source, cause in ((path, "in.eeg"), (tmp_path / "bad.edf", "bad.edf"), (tmp_path / "no.edf", "not exist")):
        with pytest.raises(InputError, match=cause):
            signal_file(source, Fidelity(1))


def test_other_recordings_keep_samples_names_types_rate_start_and_annotations(raw, out, notes):
    file = file_of(encode_signal(raw, Fidelity()))
    write_signal(file, out / "out_raw.fif")
    found = read_recording(out / "out_raw.fif")
    assert np.array_equal(found.get_data(), raw.get_data())
    assert (found.ch_names, found.get_channel_types()) == (raw.ch_names, raw.get_channel_types())
    assert all(found.info[key] == raw.info[key] for key in ("sfreq", "meas_date", "bads"))
    assert (found.first_samp, marks(found), found.annotations.ch_names[0]) == (400, marks(raw), ("Cz",))
    assert notes[0].startswith("Not kept: projectors")
    assert np.array_equal(decode_signal(file, 1, 2), raw.get_data()[:, 200:400])


def test_a_bound_on_an_mne_recording_touches_only_voltages(raw):
    errors = np.abs(decode_signal(parse(signal_file(raw, Fidelity(2)))) - raw.get_data()).max(axis=1)
    assert np.all((errors[:2] > 1e-6) & (errors[:2] <= 2e-6))
    assert not errors[2:].any()


def test_any_recording_can_be_written_as_edf(raw, out, notes):
    write_signal(parse(signal_file(raw, Fidelity())), out / "out.edf")
    found = read_recording(out / "out.edf")
    assert np.allclose(found.get_data()[:2], raw.get_data()[:2], rtol=0, atol=1e-8)
    assert marks(found) == marks(raw)
    assert "16 bits" in notes[0]
    assert "shortened" in notes[1]


def test_epochs_keep_all_channels_and_their_events(raw, tmp_path, out):
    events = np.array([[600, 0, 1], [900, 0, 2], [1500, 0, 1]])
    epochs = mne.Epochs(raw, events, {"a": 1, "b": 2}, baseline=None, verbose="error")
    epochs.copy().save(tmp_path / "in-epo.fif", fmt="double", verbose="error")
    for source in (epochs, tmp_path / "in-epo.fif"):
        write_signal(parse(signal_file(source, Fidelity())), out / "out-epo.fif", force=True, start=1)
        found = mne.read_epochs(out / "out-epo.fif", verbose="error")
        assert np.array_equal(found.get_data(), epochs.get_data(verbose="error")[1:])
        assert (found.events.tolist(), found.event_id, found.tmin) == (events[1:].tolist(), epochs.event_id, -0.2)


@pytest.mark.parametrize("key", ["sfreq", "channels", "types", "start_time", "first_sample", "annotations"])
@pytest.mark.parametrize("value", ["x", [[1]]])
def test_forged_metadata_is_refused_with_one_of_our_errors(raw, out, key, value):
    data = signal_file(raw, Fidelity())
    descriptor = Stored(parse(data)).descriptor
    [(count, payload)] = parts_of(data)
    forged = replace(descriptor, metadata=descriptor.metadata | {key: value}).pack()
    with pytest.raises(EidError, match="metadata"):
        write_signal(file_of([(count, forged + payload[len(descriptor.pack()) :])]), out / "out_raw.fif")
    assert not contents(out)


@pytest.mark.parametrize("maker", [make_edf, make_brainvision])
def test_salvage_of_a_file_format_gives_nan_or_an_annotation_and_never_a_plausible_voltage(tmp_path, maker, notes):
    parts = parts_of(tiled(maker(tmp_path), (1, 2, 500)))
    right = decode_signal(file_of(parts))
    parts[3] = (1, b"")  # Cz and Pz, from 2.5 to 5 s
    right[:2, 500:1000] = np.nan
    assert np.array_equal(decode_signal(file_of(parts), salvage=True), right, equal_nan=True)
    notes.clear()
    write_signal(file_of(parts), tmp_path / "part.npy", start=3, stop=6, salvage=True)
    assert np.array_equal(np.load(tmp_path / "part.npy"), right[:, 600:1200], equal_nan=True)
    assert [note.split(" of")[0] for note in notes if "Lost" in note] == ["Lost: 2.5 s to 5 s"]
    write_signal(file_of(parts), tmp_path / "raw.fif", salvage=True)
    marks = read_recording(tmp_path / "raw.fif").annotations
    assert (2.5, 2.5, "BAD_lost") in zip(marks.onset, marks.duration, marks.description, strict=True)


def test_a_part_exported_as_edf_starts_at_its_own_time_with_its_events_in_place(tmp_path):
    raw = mne.io.RawArray(eeg(2, 2000) * 1e-6, mne.create_info(2, 200, "eeg"), verbose=False)
    raw.set_meas_date(datetime(2020, 1, 1, tzinfo=UTC)).set_annotations(mne.Annotations([4.5], [0], ["blink"]))
    write_signal(parse(signal_file(raw, Fidelity())), tmp_path / "part.edf", start=3, stop=6)
    part = read_recording(tmp_path / "part.edf")
    assert (part.info["meas_date"].second, part.annotations.onset.tolist()) == (3, [1.5])


def test_a_recording_decodes_to_an_array_with_no_scratch_file(path, monkeypatch):
    file = parse(tiled(path, (1, 2, 300)))
    monkeypatch.setattr(tempfile, "tempdir", str(path.parent / "no such folder"))
    assert np.array_equal(decode_signal(file), read_recording(path).get_data())


def test_a_damaged_tile_of_a_recording_is_reported_as_damage(path):
    parts = parts_of(tiled(path, (1, 2, 500)))
    parts[3] = (1, b"")
    with pytest.raises(FormatError, match="salvage"):
        decode_signal(file_of(parts))


def test_decoding_on_threads_leaves_warning_filters_and_the_log_level_as_they_were(tmp_path):
    file = parse(signal_file(make_edf(tmp_path, slow=False), Fidelity()))
    expected = decode_signal(file)
    before = list(warnings.filters), mne.utils.logger.level
    with ThreadPoolExecutor(8) as pool:
        assert all(np.array_equal(found, expected) for found in pool.map(decode_signal, [file] * 48))
    assert (warnings.filters, mne.utils.logger.level) == before


@pytest.mark.parametrize(
    ("dtype", "entries"), [(">i2", "INT_16\r\nUseBigEndianOrder=YES"), ("<u2", "UINT_16"), ("<i4", "INT_32")]
)
def test_reader_and_waveform_agree_on_brainvision_byte_order_types_and_renamed_files(tmp_path, dtype, entries):
    path = make_brainvision(tmp_path, entries, data_name="renamed.eeg")
    values = (np.arange(6000).reshape(2000, 3) * 10).astype(dtype)
    (tmp_path / "renamed.eeg").rename(tmp_path / "in.eeg").write_bytes(values.tobytes())
    found = read_recording(path).get_data()
    np.testing.assert_allclose(found[0], values[:, 0] * 1e-7)
    assert np.array_equal(decode_signal(parse(signal_file(path, Fidelity()))), found)
