"""Live streams: real outlets on loopback, and the placing of markers by their time stamps."""

import json
from pathlib import Path

import numpy as np
import pytest

from eegcodec.live.aligner import Aligner
from eegcodec.preprocessing import Preprocessing
from eegcodec.preprocessing.cutter import Cutter
from eegcodec.support.extras import has_extra
from eegcodec.support.notes import held_notes
from live.tools import records, run, started

lsl = pytest.mark.skipif(not has_extra("live"), reason="needs the live extra")
TESTS = Path(__file__).parents[1]


@lsl
def test_lsl_in_another_unit_and_channel_order_gives_what_file_encoding_gives(recording, tmp_path):
    path, model = recording
    run("encode", path, "--model", model, "-o", tmp_path / "file.eid")
    expected = records(run("decode", tmp_path / "file.eid", "--model", model, "--json").stdout)
    assert [each.pop("marker") for each in expected] == ["1"] * 8  # packets have no room for it
    with (
        started(path, 2, module="live.outlets", cwd=TESTS) as outlets,
        started("send", "--model", model, "--markers", "screen 0") as sender,
        started("receive", "--model", model, "--json", stdin=sender.stdout) as receiver,
    ):
        assert any(b"Listening" in line for line in sender.stderr)
        outlets.stdin.write(b"play\n")
        outlets.stdin.flush()
        assert [json.loads(receiver.stdout.readline()) for _ in expected] == expected
        outlets.stdin.close()
        assert b"Marker 'pause' starts no trial" in sender.stderr.read()
        assert sender.wait() == 0


@lsl
def test_choice_between_two_streams_is_not_guessed(recording):
    with started(recording[0], 2, module="live.outlets", cwd=TESTS) as outlets:
        assert outlets.stdout.readline() == b"ready\n"
        with started("send", "--model", recording[1]) as sender:
            assert b"2 LSL streams are of type Markers" in sender.stderr.read()
            assert (sender.wait(), sender.stdout.read()) == (1, b"")


def aligned(stamps, markers, late=False):
    """For each trial, its time and the number of its first sample; and the notes."""
    aligner = Aligner(Cutter(Preprocessing((None, None), (), window=(0, 0.5)), ["Cz"], 200))
    cuts, waiting = [], sorted(markers)
    for start in range(0, len(stamps), 12):
        block = stamps[start : start + 12]
        while waiting and waiting[0] + 3 * late <= block[-1]:
            cuts += aligner.push_marker(waiting.pop(0), "1")
        cuts += aligner.push_samples(np.arange(start, start + len(block))[None], block)
    for stamp in waiting:
        cuts += aligner.push_marker(stamp, "1")
    with held_notes() as notes:
        aligner.finish()
    return [(round(cut.tag, 1), int(cut.data[0, 0])) for cut in cuts], " ".join(notes)


@pytest.mark.parametrize("late", [False, True])
def test_markers_fall_on_their_samples_despite_drift_and_late_chunks(late):
    true = 1000 + np.arange(24_000) / 200.4
    delays = np.repeat(0.03 * (np.arange(2000) % 7 == 3), 12)
    samples = range(100, 23_000, 333)
    found, notes = aligned(true + delays, true[list(samples)], late)
    assert ([sample for _, sample in found], notes) == (list(samples), "")


def test_gap_costs_only_the_trials_that_touch_it_and_stays_in_the_times():
    stamps = 50 + np.concatenate([np.arange(1000), np.arange(1400, 2400)]) / 200
    found, notes = aligned(stamps, [51, 54.8, 55.1, 58])
    assert found == [(1, 200), (8, 1200)]
    assert "spans a break" in notes
    assert "no EEG has its time stamp" in notes


def test_loss_of_one_packet_costs_the_trial_that_holds_it():
    stamps = 50 + np.delete(np.arange(2000), range(1020, 1032)) / 200
    found, notes = aligned(stamps, [51, 55, 58])
    assert found == [(1, 200), (8, 1588)]
    assert "spans a break" in notes


def test_markers_on_another_clock_are_dropped_with_the_reason():
    found, notes = aligned(50 + np.arange(1000) / 200, [3, 1.7e9])
    assert found == []
    assert "dropped 2 events" in notes
    assert "different clocks" in notes
