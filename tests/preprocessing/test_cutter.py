"""The settings, and the streaming cutter."""

import json
import tracemalloc
from dataclasses import replace

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from eegcodec.preprocessing import PRESETS, Preprocessing
from eegcodec.preprocessing.cutter import Cutter
from eegcodec.support.notes import held_notes
from eidcli.preprocessing_options import preprocessing_options
from eidformat.errors import InputError

NAMES = ("Fz", "Cz", "Pz")
TRAINED = Preprocessing(reference="average", window=(-0.1, 0.5), rate=250, channels=NAMES, events=(("1", "face"),))
OPEN = Preprocessing(band=(None, None), notch=())


def waves(sfreq, frequencies=(6, 11, 17), seconds=8):
    return 20 * np.sin(2 * np.pi * np.outer(frequencies, np.arange(seconds * sfreq) / sfreq))


def cut(preprocessing, data, sfreq, onsets, names=NAMES, unit="uV"):
    cutter = Cutter(preprocessing, names, sfreq, unit)
    for onset in onsets:
        cutter.push_marker(onset, "1")
    trials = np.array([each.data for each in cutter.push_samples(data)])
    with held_notes() as notes:
        cutter.finish()
    return trials, tuple(notes)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 900), min_size=1), st.floats(-5, 5), st.sampled_from([250, 512]))
def test_trials_are_identical_for_any_blocks_and_early_or_late_markers(sizes, lateness, sfreq):
    data = 5000 + np.random.default_rng(0).standard_normal((3, 25 * sfreq))
    data[1, :3] = data[0, 3 * sfreq] = np.nan
    onsets = [1.0, 1.3, 4.0, 10.5, 23.0]
    cutter, waiting, cuts, start = Cutter(TRAINED, NAMES, sfreq), list(onsets), [], 0
    for size in [*sizes, *[701] * 20]:
        cuts += cutter.push_samples(data[:, start : start + size])
        start += size
        while waiting and min(waiting[0] + lateness, 25) <= start / sfreq:
            cuts += cutter.push_marker(waiting.pop(0), 1) + cutter.push_marker(2.0, "11")
    assert [(each.onset, each.label) for each in cuts] == [(onset, "face") for onset in onsets]
    np.testing.assert_array_equal([each.data for each in cuts], cut(TRAINED, data, sfreq, onsets)[0])


def test_trial_comes_with_its_last_sample_and_owes_nothing_to_later_ones():
    cutter, data = Cutter(TRAINED, NAMES, 250), waves(250)
    assert cutter.push_marker(2.0, "1") + cutter.push_samples(data[:, :624]) == []
    (trial,) = cutter.push_samples(data[:, 624:625])
    np.testing.assert_array_equal(trial.data, cut(TRAINED, data, 250, [2.0])[0][0])


def test_window_is_the_recordings_own_samples_when_nothing_is_filtered():
    data = np.arange(3000.0).reshape(3, 1000)
    np.testing.assert_array_equal(cut(replace(OPEN, window=(-0.1, 0.2)), data, 100, [5.0])[0][0], data[:, 490:520])


@pytest.mark.parametrize("sfreq", [200, 256, 1000, 2048])
def test_other_rate_order_case_unit_and_extra_channels_give_the_trained_trial(sfreq):
    expected = cut(TRAINED, waves(250), 250, [4.0])[0]
    data = np.vstack([waves(sfreq)[::-1], 50 * waves(sfreq)[:1]]) / 1e6
    found = cut(TRAINED, data, sfreq, [4.0], ("PZ", "EEG Cz", "fz..", "Oz"), "V")[0]
    assert np.std(found - expected) < 0.06 * np.std(expected)


def test_lowering_the_rate_does_not_alias():
    (trial,) = cut(replace(OPEN, rate=100), waves(1000, (10, 70, 190)), 1000, [4.0])[0]
    np.testing.assert_allclose(trial, waves(100, (10, 0, 0))[:, :80], atol=0.1)


def test_defaults_pass_the_band_and_stop_mains_and_electrode_offsets():
    (first, later) = cut(Preprocessing(), 60_000 + waves(500, (10, 50, 60)), 500, [0.0, 4.0])[0]
    np.testing.assert_allclose(later.std(1), [20 / 2**0.5, 0, 0], atol=0.2)
    assert np.abs(first).max() < 30


def test_paper_preset_gives_440_samples_of_its_band():
    (trial,) = cut(PRESETS["paper"], waves(1000, (75, 10, 200)), 1000, [4.0])[0]
    assert trial.shape == (3, 440)
    assert trial[0].std() > 10 > 10 * trial[1:].std()


def test_stated_delay_is_how_late_a_burst_comes_out():
    times = np.arange(8000) / 1000
    burst = np.exp(-(((times - 4) / 0.3) ** 2)) * np.cos(2 * np.pi * 12 * times)
    chosen = Preprocessing(band=(3, 48), notch=(), window=(-1, 1), rate=1000)
    power = cut(chosen, burst[None], 1000, [4.0], ["Cz"])[0].ravel() ** 2
    assert Cutter(chosen, ["Cz"], 1000).delay == pytest.approx(np.average(times[:2000] - 1, weights=power), abs=3e-4)


def test_named_reference_is_subtracted_and_bad_channels_are_left_out():
    data = waves(250)
    (trial,) = cut(replace(OPEN, reference=("pz",), bad=("FZ",)), data, 250, [0.0])[0]
    np.testing.assert_allclose(trial, (data[1:2] - data[2])[:, :200], atol=1e-4)


def test_every_dropped_event_is_counted_with_its_reason():
    cutter, data = Cutter(TRAINED, NAMES, 250), waves(250, seconds=20)
    data[0, 760] = np.inf
    for onset in (0.0, 3.0, 6.0, 19.9, 25.0, 39.9, 50.0, np.nan):
        cutter.push_marker(onset, "1")
    cuts = cutter.push_samples(data)
    cutter.push_break()
    cuts += cutter.push_samples(waves(250, seconds=20)) + cutter.push_marker(8.0, "1")
    assert [each.onset for each in cuts] == [6.0, 25.0]
    with held_notes() as held:
        cutter.finish()
    notes = " ".join(held)
    for reason in ("starts before", "missing samples", "spans a break", "10 s after", "no valid time"):
        assert reason in notes
    assert "dropped 2 events because the window ends after" in notes
    assert cutter.dropped.total() == 7


def test_memory_stays_flat_over_many_trials():
    cutter, block, used = Cutter(TRAINED, NAMES, 250), waves(250, seconds=1), []
    tracemalloc.start()
    for second in range(1, 1001):
        cutter.push_marker(second, "1")
        cutter.push_samples(block)
        if second % 500 == 0:
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 20_000


def test_unfit_stream_is_refused_with_what_it_has():
    with pytest.raises(InputError, match="lacks the channels 'Pz'; it has 'Fz', 'Cz'"):
        Cutter(TRAINED, NAMES[:2], 250)
    with pytest.raises(InputError, match=r"128 samples a second.* more than 190"):
        Cutter(PRESETS["paper"], NAMES, 128)
    with pytest.raises(InputError, match="more than the limit"):
        Cutter(Preprocessing(), [str(at) for at in range(4000)], 100_000)


def test_settings_survive_json():
    assert Preprocessing.from_json(json.loads(json.dumps(TRAINED.to_json()))) == TRAINED


@pytest.mark.parametrize(
    "stored",
    [
        *({"band": band} for band in ([40, 1], [1], "ab", [0, 30], [1, float("nan")], [[1], 2], None)),
        *({"window": window} for window in ([0, 800], [1, 0], [0, None], [0, 10**400])),
        *({"rate": rate} for rate in (True, 1e9, 60, "250")),
        *({"notch": [50] * 17}, {"notch": 50}, {"reference": "Cz"}, {"reference": []}, {"bad": [1]}),
        *({"channels": []}, {"channels": ["a", "a"]}, {"events": [["1"]]}, {"events": {"1": "a"}}, {"other": 1}),
    ],
    ids=lambda stored: str(stored)[:30],
)
def test_impossible_stored_settings_are_refused_by_key(stored):
    with pytest.raises(InputError, match=next(iter(stored))):
        Preprocessing.from_json(stored)


def test_options_build_on_the_preset_and_give_none_when_unused():
    seen = []

    @click.command()
    @preprocessing_options
    @click.option("--seed", default=3)
    def train(events, preprocessing, seed):
        seen.append((events, preprocessing, seed))

    flags = "--events 1=a --preset paper --notch none --band 55,none --window -0.1,0.5 --reference M1,M2 --bad T7"
    codes = [CliRunner().invoke(train, line).exit_code for line in ("", flags, "--band 1-30")]
    chosen = Preprocessing((55, None), (), ("M1", "M2"), ("T7",), (-0.1, 0.5), 1000)
    assert (codes, seen) == ([0, 0, 2], [(None, None, 3), ("1=a", chosen, 3)])
