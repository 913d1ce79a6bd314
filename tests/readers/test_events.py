"""From a recording and its events to labelled trials."""

import json

import mne
import numpy as np
import pytest

from eegcodec.preprocessing import Preprocessing
from eegcodec.preprocessing.cutter import Cutter
from eegcodec.readers import read_dataset, read_trials
from eegcodec.readers.cutting import open_playback
from eidformat.errors import InputError
from importers import layouts

EVENTS = "1=house,2=face"


@pytest.fixture
def muse(tmp_path):
    layouts.muse_csv(tmp_path / "sub-01_task-look_eeg.csv", seconds=12)
    return tmp_path / "sub-01_task-look_eeg.csv"


def annotated(*annotations, first_samp=0):
    data = np.random.default_rng(0).standard_normal((3, 3000)) / 1e5
    raw = mne.io.RawArray(data, mne.create_info(["Fz", "Cz", "Pz"], 100, "eeg"), first_samp, verbose="error")
    return raw.set_annotations(mne.Annotations(*zip(*annotations, strict=True))) if annotations else raw


def test_stored_preprocessing_repeats_the_training_trials_from_a_file_a_replay_or_a_stream(tmp_path, muse, notes):
    data, starts = layouts.muse_csv(tmp_path / "b.csv", seconds=9, seed=1)
    trained = read_dataset([muse, tmp_path / "b.csv"], events=EVENTS, preprocessing=Preprocessing(reference="average"))
    stored = json.loads(json.dumps(trained.preprocessing))
    expected = trained.select(np.array(trained.runs) == "b.csv")
    assert expected.labels == ("house", "face") * 4
    assert expected.trials.channels == ("TP9", "AF7", "AF8", "TP10")

    notes.clear()
    trials = read_trials(tmp_path / "b.csv", preprocessing=stored)
    assert (trials.onsets.tolist(), notes) == (pytest.approx(starts / 256, abs=1e-6), [])
    np.testing.assert_array_equal(trials.data, expected.trials.data)

    replayed = [cut for _, cuts in open_playback(tmp_path / "b.csv", stored).play(0.05) for cut in cuts]
    np.testing.assert_array_equal([cut.data for cut in replayed], trials.data)
    assert tuple(cut.label for cut in replayed) == expected.labels

    cutter = Cutter(Preprocessing.from_json(stored), [*trials.channels, "Right AUX"], 256)
    cutter.push_samples(data)
    np.testing.assert_allclose(cutter.push_marker(starts[-1] / 256, 2.0)[0].data, trials.data[-1], atol=1e-4)


def test_one_recording_becomes_stretches_with_gaps_for_training_but_keeps_every_trial_for_encoding(tmp_path, notes):
    _, starts = layouts.muse_csv(tmp_path / "a.csv")
    dataset = read_dataset(tmp_path / "a.csv", events=EVENTS)
    changes = np.array(dataset.runs[1:]) != dataset.runs[:-1]
    assert changes.sum() == 4
    assert np.diff(dataset.trials.onsets)[changes].min() >= 1.8
    assert f"{len(starts) - len(dataset)} trials in the gaps" in notes[-1]
    assert len(read_trials(tmp_path / "a.csv", events=EVENTS)) == len(starts)


def test_marker_names_match_in_full(notes):
    names = ["Stimulus/S  1", "Response/R  1", "Stimulus/S 11", "Stimulus/S  1"]
    raw = annotated(*((5.0 * at + 1, 0, name) for at, name in enumerate(names)), first_samp=700)
    for events in ("S  1=face", {"Stimulus/S  1": "face"}, "S 1"):
        assert read_trials(raw, events=events).onsets.tolist() == [1, 16]
    with pytest.raises(InputError, match=r"no marker '1'\. Markers found: 'R 1', 'S 1', 'S 11'"):
        read_dataset(raw, events="1=face")
    with pytest.raises(InputError, match="no marker 'S 2'"):
        read_dataset(raw, events="S 1=face,S 2=house")


def test_bad_stretches_and_boundaries_drop_trials_with_a_note_and_are_not_labels(notes):
    marks = [(onset, 0, "badger") for onset in (2, 8, 14, 20)]
    dataset = read_dataset(annotated(*marks, (7, 1.5, "BAD_blink"), (14.4, 9, "boundary")))
    assert (dataset.trials.onsets.tolist(), set(dataset.labels)) == ([2, 20], {"badger"})
    assert "annotated as bad" in " ".join(notes)
    assert "spans a break" in " ".join(notes)


def test_channel_marked_bad_in_any_run_is_left_out_of_all(notes):
    first, second = annotated((1, 0, "a")), annotated((1, 0, "b"))
    second.info["bads"] = ["Cz"]
    assert read_dataset([first, second]).trials.channels == ("Fz", "Pz")
    with pytest.raises(InputError, match="lacks the channels 'Oz'"):
        read_dataset(first, preprocessing=Preprocessing(bad=("Oz",)))


def test_marker_table_gives_labels_captions_and_pictures(tmp_path, muse, notes):
    for name in "ab":
        layouts.write_picture(tmp_path / "pics" / f"{name}.jpg", 0)
    table = "Stimuli\nMarker;Label;Caption;Image\n1;house;a house, red;pics\\a.jpg\n\n2;face;a face;pics\\b.jpg\n"
    (tmp_path / "events.csv").write_text(table, encoding="utf-8-sig")
    dataset = read_dataset(muse, events=tmp_path / "events.csv")
    assert set(zip(dataset.labels, dataset.captions, dataset.images, strict=True)) == {
        ("house", "a house, red", tmp_path / "pics/a.jpg"),
        ("face", "a face", tmp_path / "pics/b.jpg"),
    }


def test_bids_table_beside_the_file_names_events_by_type_or_value(tmp_path, muse, notes):
    table = "onset\tduration\ttrial_type\tvalue\n7.5\tn/a\tdog\t12\n2.0\t0\tcat\t11\n5\t0\tn/a\t99\n"
    (tmp_path / "sub-01_task-look_events.tsv").write_text(table)
    dataset = read_dataset(muse, subject=1)
    assert (dataset.labels, dataset.trials.onsets.tolist()) == (("cat", "dog"), [2, 7.5])
    assert read_dataset(muse, events="11=a,99=b").trials.onsets.tolist() == [2, 5]
    assert len(read_trials(muse, events=EVENTS)) == 11


def test_timed_table_cuts_a_recording_that_has_no_markers(tmp_path, notes):
    with pytest.raises(InputError, match="has no markers"):
        read_dataset(annotated())
    (tmp_path / "events.csv").write_text("Onset (s);Label;Code\n1,5;cat;7\n12,25;dog;8\n99;dog;8\n")
    dataset = read_dataset(annotated(), events=tmp_path / "events.csv")
    assert (dataset.labels, dataset.trials.onsets.tolist()) == (("cat", "dog"), [1.5, 12.25])
    assert "dropped 1 event because the window ends after" in notes[0]
    assert read_trials(annotated((3, 0, "8")), preprocessing=dataset.preprocessing).onsets.tolist() == [3]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("1=house;2=face", "commas between"),
        ("1=house,1=face", "two different labels"),
        ("1=", "needs both"),
        ("gone.csv", "does not exist"),
        ({}, "no marker"),
        ([1, 2], "must be text"),
    ],
)
def test_unclear_events_are_refused_with_the_cause(events, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(annotated((1, 0, "1")), events=events)
