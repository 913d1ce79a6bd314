import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from eegcodec.waveform import EFFORTS, Fidelity
from eegcodec.waveform.window import time_comes_first
from eidformat.errors import InputError
from eidformat.wfl.descriptor import HAS_X87
from waveform.signals import eeg, round_trip

quick = settings(max_examples=300, deadline=None, derandomize=True, database=None)
TYPES = st.sampled_from(["i1", "u1", "<i2", ">i2", "u2", "i4", "u4", "i8", "u8", "f2", "<f4", ">f4", "f8", "c8", "?"])
FORMS = {
    "plain": lambda x, rng: x,
    "constant": lambda x, rng: np.full_like(x, x.flat[0]),
    "clipped": lambda x, rng: x.clip(-5, 5),
    "spiking": lambda x, rng: x + 1e6 * (rng.random(x.shape) < 0.02),
    "levels": lambda x, rng: np.rint(x) * 0.3 + 7,
    "offset": lambda x, rng: x + 1e7,
    "half flat": lambda x, rng: x * (np.arange(x.shape[-1]) > x.shape[-1] / 2),
    "copies": lambda x, rng: np.repeat(x[..., :1, :], x.shape[-2], axis=-2),
    "holes": lambda x, rng: np.where(rng.random(x.shape) < 0.1, rng.choice([np.nan, np.inf, -0.0], x.shape), x),
}


@st.composite
def signals(draw):
    """An array and a size typical of its values: EEG bent out of shape, or any values at all."""
    dtype = np.dtype(draw(TYPES))
    if draw(st.integers(0, 3)) == 0:
        shape = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6)
        return draw(arrays.arrays(dtype, shape)), 10.0 ** draw(st.integers(-300, 300) | st.integers(-2, 5))
    seed, samples = draw(st.integers(0, 99)), draw(st.sampled_from([1, 2, 3, 17, 200, 1024, 1500]))
    signal = eeg(*draw(st.sampled_from([(1,), (3,), (13,), (2, 4)])), samples, seed=seed)
    signal = FORMS[draw(st.sampled_from(sorted(FORMS)))](signal, np.random.default_rng(seed))
    scale = 10.0 ** draw(st.sampled_from([0, 0, 0, 2, -6, 9, 17, -42, 36, -320, 300]))
    with np.errstate(all="ignore"):
        signal = signal * scale
        if dtype.kind in "iu":
            signal = np.nan_to_num(signal).clip(np.iinfo(dtype).min, np.nextafter(np.iinfo(dtype).max, 0))
        return (signal + 1j * signal[..., ::-1] if dtype.kind == "c" else signal).astype(dtype), scale


def errors_over_bound(signal, decoded, bound):
    """The errors of the finite values, as shares of the bound, after checking that all others are exact."""
    assert (decoded.shape, decoded.dtype) == (signal.shape, signal.dtype)
    for part in (np.real, np.imag):
        odd = ~np.isfinite(part(signal))
        assert part(decoded)[odd].tobytes() == part(signal)[odd].tobytes()
    finite = np.isfinite(signal)
    return np.array(
        [abs(a - b) / bound for a, b in zip(decoded[finite].tolist(), signal[finite].tolist(), strict=True)]
    )


@quick
@given(signals(), st.sampled_from(EFFORTS))
def test_lossless_is_bit_for_bit(drawn, effort):
    signal, _ = drawn
    decoded = round_trip(signal, effort=effort)
    assert (decoded.shape, decoded.dtype, decoded.tobytes()) == (signal.shape, signal.dtype, signal.tobytes())


@quick
@given(signals(), st.sampled_from([1e-3, 0.3, 0.5, 1, 2.5, 40, 1e5]), st.sampled_from(EFFORTS))
def test_no_sample_is_further_off_than_the_maximum_error(drawn, share, effort):
    signal, scale = drawn
    decoded = round_trip(signal, max_error=share * scale, effort=effort)
    assert errors_over_bound(signal, decoded, share * scale).max(initial=0) <= 1


@quick
@given(signals(), st.sampled_from([1e-3, 0.3, 0.4, 1, 2.5, 40, 1e5]), st.sampled_from(EFFORTS))
def test_the_rms_error_of_each_channel_is_within_its_bound(drawn, share, effort):
    signal, scale = drawn
    decoded = round_trip(signal, rms_error=share * scale, effort=effort)
    signal, decoded = np.atleast_2d(signal, decoded)
    axis = -1 if time_comes_first(signal.shape) else -2
    for before, after in zip(np.moveaxis(signal, axis, 0), np.moveaxis(decoded, axis, 0), strict=True):
        errors = errors_over_bound(before, after, share * scale)
        finite_parts = np.isfinite(before.real).sum() + np.isfinite(before.imag).sum()
        assert np.sum(errors**2) <= (finite_parts / 2 if signal.dtype.kind == "c" else len(errors))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("bound", [0.6, 3, 10])
def test_an_rms_bound_is_nearly_used_up(bound, dtype):
    signal = eeg(16, 3000, dtype=dtype)
    errors = np.sqrt(np.mean((round_trip(signal, rms_error=bound) - signal.astype(float)) ** 2, axis=1))
    assert 0.93 * bound < np.median(errors) <= errors.max() <= bound


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16", *["f16"] * HAS_X87])
def test_every_bit_pattern_of_a_float_survives(dtype):
    signal = np.frombuffer(np.random.default_rng(0).bytes(32 * 600), dtype).reshape(3, -1)
    assert round_trip(signal).tobytes() == signal.tobytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_error": 1, "rms_error": 1}, "Choose one"),
        ({"max_error": 0}, "above 0"),
        ({"rms_error": -1}, "above 0"),
        ({"max_error": float("nan")}, "finite"),
        ({"max_error": float("inf")}, "finite"),
        ({"max_error": "1"}, "must be a number"),
        ({"effort": "extreme"}, "default, best"),
    ],
)
def test_a_senseless_fidelity_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        Fidelity(**options)
