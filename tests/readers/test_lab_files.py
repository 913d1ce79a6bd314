"""Units, text, channels and events as devices and people really write them."""

import json

import mne
import numpy as np
import pytest
from scipy.io import savemat

import eegcodec
from eegcodec.data.channels import known_unit
from eegcodec.readers import read_dataset, read_trials
from eegcodec.readers.markers import find_breaks
from eegcodec.readers.recording import read_recording
from eegcodec.readers.table import read_labels, read_table
from eegcodec.readers.table_editing import with_cells
from eidformat.errors import InputError
from importers import layouts
from readers.lab_files import LENGTH, NAMES, RATE, STARTS, brainvision, edf, eeg, event_rows, neuroscan, pulses, table

pytestmark = pytest.mark.usefixtures("notes")

ONSETS = (STARTS / RATE).tolist()
EEG_SIGNALS = dict(zip(map(str.encode, NAMES), eeg(), strict=True))


def assert_is_the_eeg(path):
    raw = read_recording(path)
    assert (tuple(raw.ch_names), raw.get_channel_types(), raw.info["sfreq"]) == (NAMES, ["eeg"] * 3, RATE)
    np.testing.assert_allclose(raw.get_data() * 1e6, eeg(), atol=1e-4)


def assert_round_trip_gives_volts(path):
    np.testing.assert_allclose(eegcodec.decode(eegcodec.encode(path, lossless=True)) * 1e6, eeg(), atol=1e-4)


@pytest.mark.parametrize(
    "fields",
    [
        *({"unit": unit} for unit in (b"microV", b"uVolt", b"\xb5V", "µV".encode(), "μV".encode(), b"\x83\xcaV")),
        {"pad": b"\0"},
        {"seconds": b"1,0"},
        {"records": -1},
    ],
    ids=str,
)
def test_edf_header_gives_the_same_volts_however_it_is_spelled(tmp_path, fields, notes):
    assert_is_the_eeg(edf(tmp_path / "a.edf", **fields))
    assert_round_trip_gives_volts(tmp_path / "a.edf")
    assert not notes


@pytest.mark.parametrize(
    "fields",
    [
        *({"scale": scale} for scale in ("0.1,μV", "0.1,microV", "0,1,µV", "0.0001,mV", "0.1", "100,nV")),
        {"encoding": "cp1252"},
        {"interval": "4000,0"},
        {"more": "[Coordinates]\nCh1=0,0,0\nCh2=0,0,0\nCh3=0,0,0\n"},
        {"more": "[Coordinates]\nCh1=1,-45,0\nCh2=0,0,0\nCh3=1,45,0\n"},
    ],
    ids=str,
)
def test_brainvision_header_gives_the_same_eeg_however_it_is_spelled(tmp_path, fields):
    assert_is_the_eeg(brainvision(tmp_path / "a.vhdr", **fields))
    assert_round_trip_gives_volts(tmp_path / "a.vhdr")


@pytest.mark.parametrize("text", ["counts", "a.u.", "V/m", "kV", "uS", "%", ""])
def test_what_is_no_known_voltage_has_no_unit(text):
    assert known_unit(text) is None


def test_unknown_unit_is_refused_by_name_until_a_table_of_channels_gives_one(tmp_path):
    for path in (edf(tmp_path / "a.edf", unit=b"counts"), brainvision(tmp_path / "b.vhdr", scale="0.1,counts")):
        table(tmp_path / f"{path.stem}_events.tsv", event_rows())
        with pytest.raises(InputError, match="'counts' is not a unit of voltage"):
            read_trials(path)
        table(tmp_path / f"{path.stem}_channels.tsv", [("name", "type", "units"), *((n, "EEG", "µV") for n in NAMES)])
        assert_is_the_eeg(path)


def test_column_name_may_state_its_unit(tmp_path):
    rows = np.vstack([np.arange(LENGTH) / RATE, eeg() / [[1e3], [1e6], [1]]]).T
    raw = read_recording(table(tmp_path / "a.csv", [("Time (s)", "C3 (mV)", "Cz [V]", "C4"), *rows], ","))
    np.testing.assert_allclose(raw.get_data() * 1e6, eeg())


@pytest.mark.parametrize(
    ("records", "extra", "said"), [(20, 0, "holds 22 data records, not 20"), (22, 7, "7 bytes after its last")]
)
def test_edf_whose_length_contradicts_its_header_says_so(tmp_path, notes, records, extra, said):
    path = edf(tmp_path / "a.edf", records=records)
    path.write_bytes(path.read_bytes() + bytes(extra))
    assert_is_the_eeg(path)
    assert said in notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_labels_and_names_read_alike_in_any_encoding(tmp_path, encoding):
    labels, names = ("Bär", "5 €") * 5, ("Stirn ü", "Cz", "C4")
    noted = [(onset, label.encode(encoding)) for onset, label in zip(ONSETS, labels, strict=True)]
    signals = {name.encode(encoding): row for name, row in zip(names, eeg(), strict=True)}
    lines = [f"Stimulus,{label},{start + 1},1,0" for label, start in zip(labels, STARTS, strict=True)]
    for path in (
        edf(tmp_path / "a.edf", signals, annotations=noted),
        brainvision(tmp_path / "b.vhdr", names, markers=lines, encoding=encoding),
    ):
        dataset = read_dataset(path)
        assert (dataset.labels, dataset.trials.channels) == (labels, names)


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8-sig", ",")])
def test_each_way_that_excel_saves_text_is_read_and_kept_in_editing(tmp_path, encoding, delimiter):
    path = table(tmp_path / "a.csv", [("label", "caption"), ("Bär", "„süß“"), ("Œuf", "")], delimiter, encoding)
    assert read_table(path, ("label",), ("caption",)).columns == {"label": ("Bär", "Œuf"), "caption": ("„süß“", "")}
    assert read_labels(path) == ("Bär", "Œuf")
    edited = with_cells(path.read_bytes(), "label", ("caption",), {3: {"caption": "été"}})
    assert edited.decode(encoding) == path.read_bytes().decode(encoding)[:-1] + "été\n"


def test_names_lose_their_control_codes(tmp_path):
    signals = {b"C3\x1b[2J": eeg()[0], b"Cz\x07": eeg()[1]}
    dataset = read_dataset(edf(tmp_path / "a.edf", signals, annotations=[(2, b"a\x1b]0;x\x07"), (9, b"b")]))
    assert (dataset.trials.channels, dataset.labels) == (("C3", "Cz"), ("a ]0;x", "b"))


def test_emotiv_housekeeping_stays_out_of_trials_and_its_twin_markers_count_once(tmp_path):
    noise = eeg(8)[3:]
    others = dict(zip((b"COUNTER", b"INTERPOLATED", b"RAW_CQ", b"TIME_STAMP_ms", b"CQ_AF3"), noise, strict=True))
    path = edf(tmp_path / "a.edf", EEG_SIGNALS | others | {b"MARKER": pulses(1, 2), b"MARKER_HARDWARE": pulses(1, 2)})
    for events in ("1,2", None):
        trials = read_trials(path, events=events)
        assert (trials.channels, trials.onsets.tolist(), trials.markers) == (NAMES, ONSETS, ("1", "2") * 5)


def test_counter_clock_and_marker_stay_out_of_trials_whatever_they_are_called(tmp_path):
    late = np.where(np.arange(LENGTH) > 4200, pulses(1, 2), 0)
    others = np.array([np.arange(LENGTH) % 128, np.arange(LENGTH) / RATE, pulses(1, 2, width=100), late, 0 * late])
    info = mne.create_info([*NAMES, "A", "B", "C", "D", "flat"], RATE, "eeg")
    raw = mne.io.RawArray(np.vstack([eeg(), others]) / 1e6, info, verbose="error")
    assert read_trials(raw.set_annotations(mne.Annotations(ONSETS, 0, "a"))).channels == (*NAMES, "flat")
    assert "temp" not in raw.info


def eeglab(names, types=None, **fields):
    places = np.rec.fromarrays(
        [np.array(names, object), np.array(types or [""] * len(names), object)], names="labels,type"
    )
    return {"nbchan": len(names), "srate": float(RATE), "chanlocs": places, "xmin": 0.0, "trials": 1} | fields


def eeglab_events(*events):
    return np.rec.fromarrays([np.array(column, object) for column in zip(*events, strict=True)], names="type,latency")


def test_stated_type_wins_over_the_name(tmp_path):
    names, types = ["EXG1", "AUX 2", "Fp1", "Cz"], ["EEG", "EEG", "VEOG", "GSR"]
    channels = [(name, kind, "uV") for name, kind in zip(names, types, strict=True)]
    layouts.xdf(tmp_path / "a.xdf", eeg(4), np.arange(LENGTH) / RATE, RATE, channels, [(2, "a")])
    structure = eeglab(names, types, data=eeg(4), pnts=LENGTH, event=eeglab_events(("a", 501.0), ("a", 901.0)))
    savemat(tmp_path / "b.set", structure)
    savemat(tmp_path / "c.mat", {"EEG": structure, "notes": {"who": "me"}})
    brainvision(tmp_path / "d_eeg.vhdr", names)
    table(tmp_path / "d_channels.tsv", [("name", "type"), *zip(names, types, strict=True)])
    for name in ("a.xdf", "b.set", "c.mat", "d_eeg.vhdr"):
        assert read_recording(tmp_path / name).get_channel_types() == ["eeg", "eeg", "eog", "misc"]
    signals = dict(zip((b"EEG EXG1", b"EEG EKG1-REF", b"Resp nasal"), eeg(), strict=True))
    assert read_recording(edf(tmp_path / "e.edf", signals)).get_channel_types() == ["eeg", "ecg", "misc"]


def test_eeglab_epochs_are_labelled_by_the_event_at_time_zero_and_may_be_marked_rejected(tmp_path):
    names = ["ab"[trial % 2] for trial in range(4)]
    events = [pair for at, name in enumerate(names) for pair in (("cue", 100.0 * at + 2), (name, 100.0 * at + 26))]
    epoch = np.empty(4, [("eventtype", object)])
    for trial, name in enumerate(names):
        epoch["eventtype"][trial] = np.array(["cue", name], object)
    data = eeg(3, 400).reshape(3, 4, 100).transpose(0, 2, 1)
    fields = {"trials": 4, "pnts": 100, "xmin": -0.1, "xmax": 0.296, "reject": {"rejmanual": [0, 0, 1, 0]}}
    savemat(tmp_path / "a.set", eeglab(NAMES, data=data, event=eeglab_events(*events), epoch=epoch, **fields))
    assert read_dataset(tmp_path / "a.set").labels == ("a", "b", "b")
    assert read_trials(tmp_path / "a.set").rows.tolist() == [0, 1, 3]


def test_fieldtrip_structure_is_found_beside_other_variables_with_its_units_and_events(tmp_path):
    header = {"label": np.array(NAMES, object), "chanunit": np.array(["V"] * 3, object)}
    data = {
        "trial": eeg() / 1e6,
        "time": np.arange(LENGTH) / RATE,
        "label": header["label"],
        "fsample": RATE,
        "hdr": header,
    }
    event = np.rec.fromarrays([STARTS + 1, np.arange(10) % 2 + 1], names="sample,value")
    savemat(tmp_path / "a.mat", {"cfg": {"trl": 1}, "data": data, "event": event, "layout": np.eye(3)})
    assert_is_the_eeg(tmp_path / "a.mat")
    assert read_trials(tmp_path / "a.mat", events="1,2").onsets.tolist() == ONSETS
    savemat(tmp_path / "b.mat", {"before": data, "after": data})
    with pytest.raises(InputError, match="several datasets, 'before', 'after'"):
        read_recording(tmp_path / "b.mat")


def test_short_matlab_matrix_is_a_recording_where_events_are_placed_in_it(tmp_path):
    savemat(tmp_path / "a.mat", {"data": eeg(length=5 * RATE), "fs": RATE})
    events = table(tmp_path / "events.tsv", [("onset", "label"), (1, "a"), (3, "b")])
    assert read_trials(tmp_path / "a.mat", events=events).onsets.tolist() == [1, 3]


@pytest.mark.parametrize("stated", [0, LENGTH])
@pytest.mark.parametrize("width", [2, 4])
def test_neuroscan_needs_no_sample_count(tmp_path, width, stated):
    assert_is_the_eeg(neuroscan(tmp_path / "a.cnt", width, stated))
    assert read_trials(tmp_path / "a.cnt", events="1,2").onsets.tolist() == ONSETS


def mind_monitor(path, step):
    electrodes = ("TP9", "AF7", "AF8", "TP10")
    header = ["TimeStamp", "Alpha_TP9", *(f"RAW_{name}" for name in electrodes), "AUX_RIGHT", "HSI_TP9", "Elements"]
    times = np.datetime64("2021-03-02T23:59:50.000") + np.rint(np.arange(LENGTH) * step * 1000).astype(int)
    rows = []
    for at, (time, values) in enumerate(zip(times, eeg(7).T, strict=True)):
        stamp = str(time).replace("T", " ")
        rows += [(stamp, *[""] * 7, "/Marker/1")] if at in STARTS else []
        rows.append((stamp, *values))
    return table(path, [header, *rows], ",")


def test_mind_monitor_file_gives_its_raw_eeg_and_markers(tmp_path):
    raw = read_recording(mind_monitor(tmp_path / "a.csv", 1 / 256))
    assert raw.info["sfreq"] == 256
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, eeg(7)[1:5])
    trials = read_trials(tmp_path / "a.csv", events="/Marker/1=go")
    assert trials.channels == ("TP9", "AF7", "AF8", "TP10")
    np.testing.assert_allclose(trials.onsets, STARTS / 256)
    with pytest.raises(InputError, match="set the recording interval to Constant"):
        read_recording(mind_monitor(tmp_path / "b.csv", 1))


def test_blank_cells_are_nan_wherever_they_stand(tmp_path):
    data = eeg()
    data[1, :4500] = data[2, [0, 500, -1]] = np.nan
    rows = [[at / RATE, *("" if np.isnan(value) else value for value in values)] for at, values in enumerate(data.T)]
    path = table(tmp_path / "a.csv", [("timestamps", *NAMES), *rows], ",")
    np.testing.assert_allclose(read_recording(path).get_data() * 1e6, data)
    np.testing.assert_allclose(eegcodec.decode(eegcodec.encode(path, lossless=True)) * 1e6, data)


@pytest.mark.parametrize("cells", ["1 196,5|-96,25", "1.196,5|-96,25", "1,196.5|-96.25", "1\u202f196.5|−96.25"])
def test_thousands_may_be_set_apart_where_that_is_clear(tmp_path, cells):
    rows = [(at / RATE, cells.split("|")[at % 2], cells.split("|")[0]) for at in range(100)]
    found = read_recording(table(tmp_path / "a.csv", [("time", "C3", "C4"), *rows], ";")).get_data(stop=2)
    np.testing.assert_allclose(found * 1e6, [[1196.5, -96.25], [1196.5, 1196.5]])


def test_repeated_rows_count_once(tmp_path):
    path = brainvision(tmp_path / "sub-01_eeg.vhdr", markers=[])
    events = table(tmp_path / "sub-01_events.tsv", event_rows() + event_rows()[1:])
    for given in (None, events):
        trials = read_trials(path, events=given)
        assert (trials.onsets.tolist(), trials.rows.tolist()) == (ONSETS, list(range(10)))


@pytest.mark.parametrize(
    "row",
    [
        (5, 1.5, "BAD_blink"),
        (5, 1.5, "bad segment"),
        (5, 1.5, "artifact"),
        (5.5, 60, "boundary"),
        (5.5, 0, "New Segment/"),
    ],
)
@pytest.mark.parametrize("events", ["a,b", "x", "table"])
def test_bad_stretch_or_break_in_a_bids_table_counts_whichever_events_are_used(tmp_path, row, events):
    path = brainvision(tmp_path / "sub-01_eeg.vhdr", markers=[f"Stimulus,x,{start + 1},1,0" for start in STARTS])
    table(tmp_path / "sub-01_events.tsv", [*event_rows(), row])
    given = table(tmp_path / "mine.tsv", event_rows()) if events == "table" else events
    assert read_trials(path, events=given).onsets.tolist() == ONSETS[:2] + ONSETS[3:]


def test_biosemi_pause_is_a_break(tmp_path):
    status = pulses(1, 2)
    status[:250] |= 0x10000
    status[3000:3250] |= 0x10000
    assert find_breaks(read_recording(edf(tmp_path / "a.bdf", EEG_SIGNALS | {b"Status": status}))) == [3000]


def test_bids_tables_are_inherited_and_give_pictures_and_bad_channels(tmp_path):
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "x"}))
    path = brainvision(tmp_path / "sub-01/ses-1/eeg/sub-01_ses-1_task-look_eeg.vhdr", markers=[])
    header, *rows = event_rows()
    table(tmp_path / "task-look_events.tsv", [(*header, "stim_file"), *((*row, f"x/{row[2]}.jpg") for row in rows)])
    table(tmp_path / "task-other_events.tsv", [header, (1, 0, "wrong")])
    table(tmp_path / "sub-01/sub-01_channels.tsv", [("name", "status"), ("C3", "good"), ("Cz", "bad"), ("C4", "n/a")])
    for name in "ab":
        layouts.write_picture(tmp_path / f"stimuli/x/{name}.jpg", 0)
    dataset = read_dataset(path)
    assert (dataset.labels, dataset.trials.channels) == (("a", "b") * 5, ("C3", "C4"))
    assert dataset.images == (tmp_path / "stimuli/x/a.jpg", tmp_path / "stimuli/x/b.jpg") * 5
    table(path.with_name("sub-01_ses-1_task-look_events.tsv"), [header, (2, 0, "near")])
    assert read_trials(path).markers == ("near",)


def test_bids_table_with_no_events_leaves_those_of_the_recording(tmp_path):
    table(tmp_path / "sub-01_events.tsv", [("onset", "duration")])
    assert read_trials(brainvision(tmp_path / "sub-01_eeg.vhdr")).onsets.tolist() == ONSETS


def test_mne_event_file_counts_from_the_start_of_the_acquisition(tmp_path):
    raw = mne.io.RawArray(eeg() / 1e6, mne.create_info(list(NAMES), RATE, "eeg"), 700, verbose="error")
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    mne.write_events(tmp_path / "a-eve.fif", np.column_stack([STARTS + 700, 0 * STARTS, np.arange(10) % 2 + 1]))
    for source, events in ((tmp_path / "a_raw.fif", "1=x,2=y"), (raw, tmp_path / "a-eve.fif")):
        trials = read_trials(source, events=events)
        assert (trials.onsets.tolist(), trials.markers) == (ONSETS, ("1", "2") * 5)
