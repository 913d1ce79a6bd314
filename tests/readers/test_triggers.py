"""Trigger lines invent no event, in a file or on a stream."""

import numpy as np
import pytest

from eegcodec.readers.triggers import MarkerStream, column_events, trigger_events

# The codes and their lengths in samples at 250 Hz, and the events with their first samples.
PULSES = {
    "one sample": ([(3, 1)], [(0, 3)]),
    "lines rise apart": ([(1, 1), (3, 9)], [(0, 3)]),
    "three lines rise apart": ([(4, 1), (5, 1), (7, 9)], [(0, 7)]),
    "lines rise two samples apart": ([(2, 2), (3, 9)], [(0, 3)]),
    "lines fall apart": ([(3, 9), (2, 1)], [(0, 3)]),
    "a line is released late": ([(3, 9), (2, 9)], [(0, 3)]),
    "a response within a stimulus": ([(1, 9), (5, 9), (1, 9)], [(0, 1), (9, 4)]),
    "a response that outlasts a stimulus": ([(1, 9), (257, 9), (256, 9)], [(0, 1), (9, 256)]),
    "a button held through two stimuli": ([(8, 9), (9, 9), (8, 9), (10, 9), (8, 9)], [(0, 8), (9, 1), (27, 2)]),
    "one code after another": ([(1, 9), (2, 9)], [(0, 1), (9, 2)]),
    "a glitch between two codes": ([(1, 9), (3, 1), (2, 9)], [(0, 1), (9, 2)]),
    "a higher code after another": ([(1, 9), (3, 9)], [(0, 1), (9, 3)]),
    "two codes of one sample": ([(1, 1), (2, 1)], [(0, 1), (1, 2)]),
    "negative codes": ([(-1, 9), (-2, 9)], [(0, -1), (9, -2)]),
}


def line(runs):
    return np.concatenate([np.full(length, code) for code, length in runs])


@pytest.mark.parametrize(("runs", "events"), PULSES.values(), ids=PULSES)
def test_pulses_give_the_events_that_were_sent_in_a_channel_a_column_and_a_stream(runs, events):
    codes = line([(0, 100), *runs, (0, 100)] * 2)
    expected = [(first + at, code) for first in (100, 100 + len(codes) // 2) for at, code in events]
    assert trigger_events(codes, 250) == expected
    named = [(at, str(code)) for at, code in expected]
    assert column_events([f"{code}.0" if code else "" for code in codes], 250) == named
    stream = MarkerStream(250)
    heard = [event for at, code in enumerate(codes) for event in stream.push(at / 250, str(code))]
    assert [(round(stamp * 250), name) for stamp, name in heard] == named


def test_channel_that_holds_each_code_until_the_next_gives_every_change():
    sent = [1, 3, 1, 3, 2, 3, 1, 2, 3, 3 + 4, 1]
    codes = line([(0, 50), *((code, 600) for code in sent)])
    expected = [(50 + 600 * at, code) for at, code in enumerate(sent)]
    assert trigger_events(codes, 250) == expected
    stream = MarkerStream(250)
    heard = [event for at, code in enumerate(codes) for event in stream.push(at / 250, str(code))]
    assert [(round(stamp * 250), int(name)) for stamp, name in heard] == expected


def test_return_to_a_resting_code_other_than_zero_is_no_event():
    assert trigger_events(line([(255, 99), (1, 5), (255, 99), (2, 5), (255, 99)]), 250) == [(99, 1), (203, 2)]


@pytest.mark.parametrize("rate", [0, 1, 250])
def test_stream_that_sends_only_markers_gives_each_though_it_repeats(rate):
    stream = MarkerStream(rate)
    assert [stream.push(second, "7") for second in range(4)] == [[(second, "7")] for second in range(4)]
