"""An event lands on the sample that was recorded at its time."""

import numpy as np
import pytest

import eegcodec
from eegcodec.readers import read_dataset, read_trials
from eegcodec.readers.clock import Stamps, counter_clock, repeated_rows
from eegcodec.readers.cutting import open_playback
from eegcodec.readers.markers import find_breaks, find_markers
from eegcodec.readers.recording import read_recording
from eidformat.errors import InputError
from importers import layouts
from readers import lab_files
from readers.lab_files import LENGTH, RATE, STARTS, eeg
from readers.test_recordings import write_paused_edf

pytestmark = pytest.mark.usefixtures("notes")

CHANNELS = [(name, "EEG", "microvolts") for name in lab_files.NAMES]


def samples_of(raw):
    return [round(event.onset * raw.info["sfreq"]) for event in find_markers(raw, None)[0].events]


def stamped(true, style, seed=0):
    """True times, as each kind of source stamps them."""
    rng, chunk = np.random.default_rng(seed), np.arange(len(true)) // 12
    if style == "chunks":
        return true + rng.normal(0, 0.004, len(true))[chunk]
    if style == "long chunks":
        return true + rng.normal(0, 0.008, len(true))[np.arange(len(true)) // 64]
    if style == "arrival":  # a chunk's samples share the time at which it came
        return true[np.minimum(chunk * 12 + 11, len(true) - 1)] - 0.022 + rng.exponential(0.003, len(true))[chunk]
    return true + rng.normal(0, 0.001, len(true)) if style == "noisy" else true


@pytest.mark.parametrize("style", ["exact", "noisy", "chunks", "long chunks", "arrival"])
@pytest.mark.parametrize("lost", [0, 0.12, 0.6, 30])
def test_stamps_give_each_sample_its_time_and_only_a_loss_is_a_break(style, lost):
    for seed in range(3):
        true = np.arange(15360) / 250.05 + lost * (np.arange(15360) >= 7104)
        clock = Stamps.fit(1000 + stamped(true, style, seed)).clock(250)
        assert clock.breaks.tolist() == ([7104] if lost else [])
        assert np.abs(clock.origin - 1000 + clock.time_of(np.arange(15360)) - true).max() < 0.008


def test_losses_too_short_to_be_breaks_still_count_as_time():
    kept = np.flatnonzero(np.arange(10_000) % 700 != 350)
    clock = Stamps.fit(kept / 250).clock(250)
    assert not len(clock.breaks)
    np.testing.assert_allclose(clock.position_of(kept / 250), np.arange(len(kept)), atol=0.01)


def test_samples_that_come_late_and_catch_up_are_no_gap():
    stamps = np.arange(5000) / 250
    stamps[2000:2100] = stamps[2100]
    clock = Stamps.fit(stamps).clock(250)
    assert not len(clock.breaks)
    assert clock.position_of(np.array([8.2]))[0] == pytest.approx(2050, abs=1)


def test_time_that_a_clock_passed_twice_places_no_event():
    clock = Stamps.fit(np.arange(5000) / 250 - 3 * (np.arange(5000) >= 2500)).clock(250)
    np.testing.assert_allclose(clock.position_of(np.array([2, 8, 12.0])), [500, np.nan, 3750], atol=0.01)
    assert clock.time_of(np.array(3750)) == pytest.approx(15)


@pytest.mark.parametrize(
    "turn",
    [range(256), range(0, 256, 2), [0, *np.repeat(range(101, 201), 2)], np.repeat(range(100), 2), range(10**5)],
    ids=["cyton", "daisy", "ganglion", "pairs", "no wrap"],
)
def test_counter_shows_a_loss_and_none_where_it_repeats_or_skips_by_design(turn):
    counter = np.resize(np.array(turn, float), 4000)
    assert not len(counter_clock(counter, 200).breaks)
    clock = counter_clock(np.delete(counter, range(1500, 1540)), 200)
    assert clock.breaks.tolist() == [1500]
    assert clock.time_of(np.array(2000)) == pytest.approx(2040 / 200, abs=0.006)


@pytest.mark.parametrize("lost", [256, 300, 1000])
def test_stamps_show_the_whole_turns_that_a_counter_hides(lost):
    kept = np.delete(np.arange(6000), range(2400, 2400 + lost))
    clock = counter_clock(kept % 256.0, 250, stamped(kept / 250, "chunks"))
    assert clock.breaks.tolist() == [2400]
    np.testing.assert_allclose(clock.time_of(np.arange(len(kept))), kept / 250)


def test_table_of_onsets_cuts_the_same_trials_after_rows_of_a_muse_file_are_lost(tmp_path, notes):
    _, starts = layouts.muse_csv(tmp_path / "whole.csv")
    lines = (tmp_path / "whole.csv").read_text().splitlines(keepends=True)
    (tmp_path / "gap.csv").write_text("".join(lines[:2401] + lines[2401 + 256 :]))
    events = lab_files.table(tmp_path / "events.tsv", [("onset", "label"), *((start / 256, "x") for start in starts)])
    by_table, by_marker = read_trials(tmp_path / "gap.csv", events=events), read_trials(tmp_path / "gap.csv")
    assert "dropped 1 event because no sample" in " ".join(notes)
    assert by_table.rows.tolist() == [*range(9), *range(10, len(starts))]
    assert by_table.onsets.tolist() == (starts[by_table.rows] / 256).tolist()
    np.testing.assert_allclose(by_marker.onsets, by_table.onsets, atol=0.008)
    placed = [event.onset * 256 for event in open_playback(tmp_path / "gap.csv", None, events).markers.events]
    np.testing.assert_allclose(placed[10:], starts[10:] - 256, atol=2)
    replayed = [cut.onset for _, cuts in open_playback(tmp_path / "gap.csv", None).play(1) for cut in cuts]
    assert replayed == by_marker.onsets.tolist()


def test_paused_edf_keeps_time_by_its_clock(tmp_path):
    path = write_paused_edf(tmp_path / "a.edf")
    events = lab_files.table(tmp_path / "events.tsv", [("onset", "label"), (2.5, "a"), (9, "a"), (18.5, "b")])
    by_table, by_marker = read_trials(path, events=events), read_trials(path)
    assert by_table.onsets.tolist() == by_marker.onsets.tolist() == [2.5, 18.5]
    np.testing.assert_array_equal(by_table.data, by_marker.data)


def test_onsets_that_may_or_may_not_count_a_brainvision_pause_are_refused_until_the_table_says(tmp_path):
    segments = ["New Segment,,1,1,0,20210302102030000000", "New Segment,,2601,1,0,20210302102130000000"]
    path, rows = lab_files.brainvision(tmp_path / "a.vhdr", markers=segments), lab_files.event_rows()
    with pytest.raises(InputError, match=r"paused at 10\.400 s"):
        read_trials(path, events=lab_files.table(tmp_path / "events.tsv", rows))
    assert len(read_trials(path, events=lab_files.table(tmp_path / "events.tsv", [*rows, (10.4, 0, "boundary")]))) == 10


def test_onsets_in_samples_are_refused(tmp_path):
    events = lab_files.table(tmp_path / "events.tsv", [("onset", "label"), (5, "a"), *((s, "a") for s in STARTS)])
    with pytest.raises(InputError, match="not samples or milliseconds"):
        read_trials(lab_files.edf(tmp_path / "a.edf"), events=events)


@pytest.mark.parametrize("marker_rate", [0, 1, 250])
@pytest.mark.parametrize("code", [7, "go"])
def test_xdf_markers_cross_a_short_dropout_whatever_rate_their_stream_states(tmp_path, marker_rate, code):
    true = 1000 + np.arange(LENGTH) / RATE + 0.6 * (np.arange(LENGTH) >= 2604)
    starts = STARTS + np.arange(10) ** 2
    markers = [(true[start], code) for start in starts]
    layouts.xdf(tmp_path / "a.xdf", eeg(), stamped(true, "chunks"), RATE, CHANNELS, markers, marker_rate)
    raw = read_recording(tmp_path / "a.xdf")
    assert (samples_of(raw), find_breaks(raw)) == (starts.tolist(), [2604])


def test_xdf_markers_that_come_in_bursts_are_no_trigger_line(tmp_path):
    markers = [(start / RATE + at / 1e4, name) for start in STARTS for at, name in enumerate("abc")]
    layouts.xdf(tmp_path / "a.xdf", eeg(), np.arange(LENGTH) / RATE, RATE, CHANNELS, markers, RATE)
    assert samples_of(read_recording(tmp_path / "a.xdf")) == np.repeat(STARTS, 3).tolist()


def test_xdf_stream_that_samples_a_trigger_line_gives_each_pulse_once(tmp_path):
    stamps = 1000 + np.arange(LENGTH) / RATE
    line = list(zip(stamps, lab_files.pulses(1, 2).tolist(), strict=True))
    layouts.xdf(tmp_path / "a.xdf", eeg(), stamps, RATE, CHANNELS, line, RATE)
    assert samples_of(read_recording(tmp_path / "a.xdf")) == STARTS.tolist()


def test_xdf_markers_on_another_clock_are_refused_as_such(tmp_path):
    layouts.xdf(tmp_path / "a.xdf", eeg(), 1.6e9 + np.arange(LENGTH) / RATE, RATE, CHANNELS, [(1001.2, "a")] * 3)
    with pytest.raises(InputError, match="all 3 of its markers lie outside the samples"):
        read_dataset(tmp_path / "a.xdf")


def rows_of_a_file(gain=1):
    return list(zip(np.arange(LENGTH) / RATE, *eeg() * gain, lab_files.pulses(1, 2, width=1), strict=True))


def test_rows_that_were_written_twice_move_no_event_and_invent_none(tmp_path, notes):
    header, rows = [("time", *lab_files.NAMES, "marker")], rows_of_a_file()
    clean = read_trials(lab_files.table(tmp_path / "clean.csv", header + rows, ","))
    twice = lab_files.table(tmp_path / "twice.csv", header + rows[:1305] + rows[1293:2001] + rows[2000:], ",")
    for events in (None, lab_files.table(tmp_path / "events.tsv", lab_files.event_rows())):
        np.testing.assert_array_equal(read_trials(twice, events=events).data, clean.data)
    assert "Passed over 13 rows" in " ".join(notes)


def test_flat_rows_that_share_a_stamp_by_design_are_no_repeats():
    stamps, samples = np.arange(LENGTH) // 4 / 62.5, eeg()
    samples[:, 1000:1200] = 0
    assert not repeated_rows(stamps, None, samples).any()


def test_text_in_volts_that_states_no_unit_is_remarked_on(tmp_path, notes):
    header = [("time", *lab_files.NAMES, "marker")]
    read_recording(lab_files.table(tmp_path / "microvolts.csv", header + rows_of_a_file(), ","))
    assert not notes
    path = lab_files.table(tmp_path / "volts.csv", header + rows_of_a_file(1e-6), ",")
    read_recording(path)
    assert "Name columns like `C3 (V)`" in " ".join(notes)
    with pytest.raises(InputError, match="unit= applies only to arrays"):
        eegcodec.encode(path, lossless=True, unit="V")
