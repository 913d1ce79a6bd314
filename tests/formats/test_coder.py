import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eidformat.coder import TOTAL, Reader, Tables, Writer, integer_weights
from eidformat.errors import FormatError
from eidformat.latents import Prior, pack_base, pack_upper, unpack_base, unpack_upper
from eidformat.times import pack_times, unpack_times


def coded(symbols, weights, rows):
    writer = Writer()
    writer.write(symbols, Tables(weights), rows)
    return writer.finish()


def message(seed, count, skew):
    rng = np.random.default_rng(seed)
    weights = integer_weights(rng.random((3, 7)) ** skew + 1e-30)
    rows = rng.integers(3, size=count)
    return np.array([rng.choice(7, p=weights[row] / TOTAL) for row in rows], int), weights, rows


MESSAGES = st.builds(message, st.integers(0, 10**6), st.integers(0, 200), st.sampled_from([1, 8, 60]))


@given(MESSAGES)
def test_symbols_come_back_from_at_most_one_byte_more_than_their_information(message):
    symbols, weights, rows = message
    payload = coded(*message)
    assert Reader(payload).read(Tables(weights), rows).tolist() == symbols.tolist()
    assert 8 * len(payload) <= -np.log2(weights[rows, symbols] / TOTAL).sum() + 8.1


@given(MESSAGES)
def test_no_byte_of_a_run_is_spare(message):
    symbols, weights, rows = message
    if payload := coded(*message):
        assert Reader(payload[:-1]).read(Tables(weights), rows).tolist() != symbols.tolist()


@pytest.mark.parametrize("symbol", [0, 1, 2])
def test_long_runs_of_the_rarest_symbols_survive_carries(symbol):
    weights, rows = np.array([[1, TOTAL - 2, 1]]), np.zeros(500, int)
    symbols = np.full(500, symbol)
    assert (Reader(coded(symbols, weights, rows)).read(Tables(weights), rows) == symbols).all()


def test_the_bytes_of_a_known_message_never_change():
    weights = np.array([[1 << 23, 1 << 22, 1 << 22]])
    assert coded(np.array([2, 1, 2, 0, 1, 2, 2]), weights, np.zeros(7, int)) == bytes.fromhex("ed78")


def test_a_point_outside_every_interval_is_an_error():
    with pytest.raises(FormatError, match="arithmetic"):
        Reader(b"\xff" * 8).read(Tables(np.array([[TOTAL - 1, 1]])), np.zeros(1, int))


def prior(contexts=1, needed=0):
    rng = np.random.default_rng(1)
    gate = rng.integers(-9, 9, (needed + 1, contexts)).astype(np.int32)
    return Prior(integer_weights(rng.random((contexts, 2, 5))), np.array([-2, 0], np.int32), gate)


def test_latents_are_clamped_to_the_tables_even_if_not_finite():
    assert prior().quantise(np.array([[-7.0, 9.0], [np.nan, np.inf]])).tolist() == [[-2, 4], [-2, 4]]


def test_flags_and_latents_of_the_base_layer_come_back():
    flags, latents = np.array([0, 5, 1]), np.array([[-2, 4], [0, 0], [2, 1]])
    back = unpack_base(prior(), 3, pack_base(prior(), flags, latents))
    assert (back[0].tolist(), back[1].tolist()) == (flags.tolist(), latents.tolist())


def test_an_upper_layer_may_omit_trials_but_not_hold_one_that_a_layer_below_omits():
    upper, needed = prior(4, 1), np.array([[3], [-3], [0]])
    present, latents = np.array([True, False, True]), np.array([[1, 2], [0, 0], [-1, 3]])
    payload = pack_upper(upper, present, latents, needed)
    back = unpack_upper(upper, payload, needed, np.ones(3, bool))
    assert (back[0].tolist(), back[1].tolist()) == (present.tolist(), latents.tolist())
    with pytest.raises(FormatError, match="omits"):
        unpack_upper(upper, payload, needed, np.array([True, True, False]))


@given(st.lists(st.floats(-1e6, 1e6), max_size=20))
def test_event_times_come_back_to_the_microsecond(times):
    assert unpack_times(pack_times(np.array(times)), len(times)) == pytest.approx(times, abs=5.1e-7)
