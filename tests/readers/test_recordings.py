"""Continuous recordings in each format."""

import struct

import mne
import numpy as np
import pytest
from scipy.io import savemat

from eegcodec.readers import is_recording
from eegcodec.readers.markers import find_breaks, find_markers
from eegcodec.readers.recording import open_whole, read_recording
from eidformat.errors import InputError
from importers import layouts

pytestmark = pytest.mark.usefixtures("notes")

DATA = 20 * np.random.default_rng(0).standard_normal((3, 1000))  # µV at 100 Hz


def events(raw):
    return [(round(each.onset * raw.info["sfreq"]), each.name) for each in find_markers(raw, None)[0].events]


def write_edf(path, unit="uV", scale=1.0, annotations=()):
    edfio = pytest.importorskip("edfio")
    signals = [
        edfio.EdfSignal(row * scale, 100, label=f"C{at}", physical_dimension=unit) for at, row in enumerate(DATA)
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(onset, None, text) for onset, text in annotations]).write(path)
    return path


@pytest.mark.parametrize(
    ("name", "writer"),
    [("a_raw.fif", "mne"), ("a_raw.fif.gz", "mne"), ("a.edf", "edfio"), ("a.vhdr", "pybv"), ("a.set", "eeglabio")],
)
def test_each_format_gives_the_samples_types_and_events_written(tmp_path, capfd, name, writer):
    pytest.importorskip(writer)
    raw = mne.io.RawArray(
        DATA / 1e6, mne.create_info(["Cz", "Pz", "VEOG"], 100, ["eeg", "eeg", "eog"]), verbose="error"
    )
    raw.set_annotations(mne.Annotations([1.0, 2.5], 0, ["café", "face"]))
    (raw.save if writer == "mne" else raw.export)(tmp_path / name, verbose="error")
    capfd.readouterr()
    found = read_recording(tmp_path / name)
    assert capfd.readouterr() == ("", "")
    assert is_recording(tmp_path / name)
    np.testing.assert_allclose(found.get_data() * 1e6, DATA, atol=0.01)
    assert (found.info["sfreq"], found.get_channel_types()) == (100, ["eeg", "eeg", "eog"])
    assert events(found) == [(100, "café"), (250, "face")]


@pytest.mark.parametrize(("unit", "scale"), [("uV", 1), ("mV", 1e-3), ("nV", 1e3), ("UV", 1), ("", 1)])
def test_edf_is_scaled_by_any_spelling_of_its_unit(tmp_path, unit, scale, notes):
    raw = read_recording(write_edf(tmp_path / "a.edf", unit, scale))
    np.testing.assert_allclose(raw.get_data() * 1e6, DATA, atol=0.01)
    assert bool(notes) == (unit == "")


def test_edf_cut_short_gives_its_whole_records_and_says_so(tmp_path, notes):
    path = write_edf(tmp_path / "a.edf")
    path.write_bytes(path.read_bytes()[:-700])
    raw = read_recording(path)
    assert raw.n_times == 800
    assert notes[-1].endswith(".edf: The file is cut short: it holds 8 of its 10 data records.")


def write_paused_edf(path):
    write_edf(path, annotations=[(2.5, "before"), (8.5, "after")])
    content = (
        path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+8.5\x14", b"+18.5\x14").replace(b"after", b"late")
    )
    for second in range(6, 10):
        content = content.replace(b"+%d\x14\x14\0" % second, b"+1%d\x14\x14" % second + b"\0", 1)
        at = content.index(b"\0\0", content.index(b"+1%d\x14\x14" % second))
        content = content[:at] + content[at + 1 :]
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("name", ["a.edf", "A.EDF"])
def test_events_of_a_paused_edf_stay_with_their_samples(tmp_path, name):
    raw = read_recording(write_paused_edf(tmp_path / name))
    assert (events(raw), find_breaks(raw)) == ([(250, "before"), (850, "late")], [600])


def test_egi_file_gives_each_event_once(tmp_path):
    codes = np.zeros((2, 1000))
    codes[0, 100] = codes[1, 250] = 1
    header = struct.pack(">i6hi5hih", 4, 2020, 1, 1, 12, 0, 0, 0, 100, 3, 1, 0, 0, 1000, 2) + b"faceDIN1"
    (tmp_path / "a.raw").write_bytes(header + np.vstack([DATA, codes]).T.astype(">f4").tobytes())
    raw = read_recording(tmp_path / "a.raw")
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, DATA, rtol=1e-6)
    assert (raw.info["sfreq"], events(raw)) == (100, [(100, "face"), (250, "DIN1")])


def test_biosemi_status_gives_codes_without_its_flag_bits():
    status = np.full(1000, 0x1FF00)
    status[100:110] += 1
    status[110:120] += 2
    status[500:] -= 0x10000
    info = mne.create_info(["Cz", "Status"], 100, ["eeg", "stim"])
    assert events(mne.io.RawArray([DATA[0], status], info, first_samp=77, verbose="error")) == [(100, "1"), (110, "2")]


def test_xdf_places_markers_by_time_stamp_across_a_dropout(tmp_path, notes):
    stamps = 500 + np.arange(1000) / 100 + 30 * (np.arange(1000) >= 600)
    channels = [("Cz", "EEG", "millivolts"), ("Pz", "EEG", "microvolts"), ("X", "ACC", "g")]
    layouts.xdf(tmp_path / "a.xdf", DATA, stamps, 100, channels, [(501, "face"), (520, "lost"), (538, "house")])
    raw = read_recording(tmp_path / "a.xdf")
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, DATA[:2] * [[1000], [1]], rtol=1e-6)
    assert (events(raw), find_breaks(raw)) == ([(100, "face"), (800, "house")], [600])
    assert [note.split(": ")[1] for note in notes] == [
        "1 markers fall outside the recorded samples.",
        "Samples are missing in 1 place.",
    ]


def test_matlab_matrix_with_a_rate_and_a_trigger_is_a_recording(tmp_path):
    trigger = np.zeros(1000)
    trigger[300:305] = -1
    savemat(tmp_path / "a.mat", {"y": DATA.T, "trig": trigger, "fs": 100})
    raw = read_recording(tmp_path / "a.mat")
    np.testing.assert_allclose(raw.get_data() * 1e6, DATA)
    assert (events(raw), is_recording(tmp_path / "a.mat")) == ([(300, "-1")], True)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeffSession 3\n\n" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: text.replace(",0\n", ",\n").rstrip("\n"),
        lambda text: text.replace("\n", ",checked\n").replace("Marker0,checked", "Marker0,Remarks"),
        lambda text: text + "149962.124,31.2,2",
        lambda text: text + "149962.124,31.2,2,3,4,5",
    ],
)
def test_muse_file_gives_the_same_recording_resaved_or_cut_short(tmp_path, resave):
    path = tmp_path / "a.csv"
    data, starts = layouts.muse_csv(path, seconds=4)
    path.write_bytes(resave(path.read_text()).encode())
    raw = read_recording(path)
    assert (raw.info["sfreq"], raw.get_channel_types()) == (256, ["eeg"] * 4 + ["misc"])
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, data[:4])
    assert events(raw) == list(zip(starts, "121", strict=True))


def test_lost_packets_do_not_turn_256_hz_into_250_or_make_times_early(tmp_path, notes):
    path = tmp_path / "a.csv"
    layouts.muse_csv(path)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for at, line in enumerate(lines) if at // 12 % 45 != 20))
    raw = read_recording(path)
    assert raw.info["sfreq"] == 256
    assert find_markers(raw, None)[0].events[-1].time == pytest.approx((100 + 38 * 256) / 256, abs=0.02)


def test_muse_dropout_is_a_break_and_a_bad_cell_is_named(tmp_path):
    path = tmp_path / "a.csv"
    layouts.muse_csv(path, seconds=6)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:501] + lines[701:]))
    raw = read_recording(path)
    assert (raw.info["sfreq"], find_breaks(raw)) == (256, [500])
    path.write_text("".join([*lines[:9], "149958.2,1,#VALUE!,3,4,5,0\n", *lines[9:]]))
    with pytest.raises(InputError, match="line 10: the AF7 '#VALUE!'"):
        read_recording(path)


@pytest.mark.parametrize("header", ["", "Sample Index, EXG Channel 0, EXG Channel 1, Accel Channel 0, Timestamp\n"])
def test_openbci_file_takes_its_rate_from_the_comments_and_breaks_from_the_counter(tmp_path, header):
    rows = "".join(
        f"{(at + 40 * (at >= 700)) % 256}, {a}, {b}, 0.1, 12:00:53\n" for at, (a, b) in enumerate(DATA[:2].T)
    )
    comments = "%OpenBCI Raw EEG Data\n%Number of channels = 2\n%Sample Rate = 250.0 Hz\n"
    (tmp_path / "a.txt").write_text(comments + header + rows)
    raw = read_recording(tmp_path / "a.txt")
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, DATA[:2])
    assert (raw.info["sfreq"], find_breaks(raw)) == (250, [700])


def write_edf_with_trigger(path, label, rate, unit):
    """Codes 1, 2 and 7 at 1, 2 and 3 s. Scaled to 16 bits of their range, 1 and 2 are not stored exactly."""
    edfio = pytest.importorskip("edfio")
    codes = np.zeros(10 * rate)
    for second, code in enumerate((1, 2, 7), 1):
        codes[second * rate : second * rate + rate // 5] = code
    eeg = edfio.EdfSignal(DATA[0], 100, label="Cz", physical_dimension="uV")
    edfio.Edf([eeg, edfio.EdfSignal(codes, rate, label=label, physical_dimension=unit)]).write(path)
    return path


@pytest.mark.parametrize("label", ["Trigger", "Marker"])
@pytest.mark.parametrize(("rate", "unit"), [(25, ""), (100, ""), (200, ""), (100, "uV"), (100, "mV")])
def test_edf_trigger_channel_gives_its_codes_whatever_its_name_rate_and_unit(tmp_path, label, rate, unit):
    raw = read_recording(write_edf_with_trigger(tmp_path / "a.edf", label, rate, unit))
    assert (raw.n_times / raw.info["sfreq"], raw.get_channel_types()) == (10, ["eeg", "stim"])
    assert [(each.onset, each.name) for each in find_markers(raw, None)[0].events] == [(1, "1"), (2, "2"), (3, "7")]


def test_samples_of_a_paused_edf_that_look_like_an_annotation_give_no_event(tmp_path):
    content = bytearray(write_paused_edf(tmp_path / "a.edf").read_bytes())
    content[1300:1308] = b"+3\x14ghi\x14\0"
    (tmp_path / "a.edf").write_bytes(content)
    assert events(read_recording(tmp_path / "a.edf")) == [(250, "before"), (850, "late")]


def test_brainvision_marker_file_may_be_named_by_a_relative_path(tmp_path):
    pytest.importorskip("pybv")
    raw = mne.io.RawArray(DATA / 1e6, mne.create_info(3, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([1.0], 0, ["face"])).export(tmp_path / "a.vhdr", verbose="error")
    (tmp_path / "a.vhdr").write_bytes((tmp_path / "a.vhdr").read_bytes().replace(b"MarkerFile=", b"MarkerFile=./"))
    assert events(read_recording(tmp_path / "a.vhdr")) == [(100, "face")]


def test_epochs_are_stored_without_applying_a_projector_that_is_switched_off(tmp_path):
    epochs = mne.EpochsArray(DATA[None] / 1e6, mne.create_info(3, 100, "eeg"), proj=False, verbose="error")
    epochs.set_eeg_reference(projection=True, verbose="error").save(tmp_path / "a-epo.fif", fmt="double")
    np.testing.assert_array_equal(open_whole(tmp_path / "a-epo.fif").get_data()[0], DATA / 1e6)
