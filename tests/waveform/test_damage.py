import ctypes
import platform
from dataclasses import replace

import numpy as np
import pytest

from eegcodec import Note
from eegcodec.waveform import Fidelity, decode_signal, signal_file, verify_signal, write_signal
from eegcodec.waveform.stored import Stored
from eidformat.container import Kind
from eidformat.errors import EidError, FormatError
from eidformat.reader import parse
from eidformat.wfl.descriptor import Descriptor, Origin, Track
from eidformat.wfl.fields import pack_blob
from waveform.signals import EXAMPLES, eeg, file_of, parts_of

SIGNAL = eeg(1, 200_000, dtype=np.float32)  # four tiles of 50,000 samples


@pytest.fixture(scope="module")
def data():
    return signal_file(SIGNAL, Fidelity())


def damaged(data, index, within):
    chunk = parse(data).slices[Kind.WFL].chunks[index]
    changed = bytearray(data)
    changed[chunk.offset + within % len(chunk.raw)] ^= 0x81
    return parse(changed)


@pytest.mark.parametrize("within", [0, 1, 3, 4, 5, 6, 900, -1])
@pytest.mark.filterwarnings("ignore::eegcodec.Note")
def test_damage_anywhere_in_a_chunk_costs_only_that_chunk(data, within):
    file = damaged(data, 2, within)
    with pytest.raises(FormatError, match=r"WFL slice .* salvage=True"):
        decode_signal(file)
    expected = SIGNAL.copy()
    expected[:, 50_000:100_000] = np.nan
    with pytest.warns(Note) as notes:
        assert np.array_equal(decode_signal(file, salvage=True), expected, equal_nan=True)
    assert str(notes[-1].message) == "Lost, and filled with NaN: samples 50000 to 99999."
    assert np.array_equal(decode_signal(file, 100_000, 100_100), SIGNAL[:, 100_000:100_100])


@pytest.mark.parametrize("index", [0, -1])
@pytest.mark.parametrize("within", [0, 4, 9])
@pytest.mark.filterwarnings("ignore::eegcodec.Note")
def test_a_damaged_descriptor_is_reported_and_salvaged_from_its_copy(data, index, within):
    file = damaged(data, index, within)
    with pytest.raises(FormatError, match="WFL slice"):
        verify_signal(file)
    assert np.array_equal(decode_signal(file, salvage=True), SIGNAL)


def test_a_cut_file_gives_what_came_before_the_cut_and_a_failure_leaves_no_output(data, tmp_path):
    file = parse(data[: len(data) * 6 // 10])
    with pytest.raises(FormatError, match="cut"):
        write_signal(file, tmp_path / "out.npy")
    assert not list(tmp_path.iterdir())
    with pytest.warns(Note):
        write_signal(file, tmp_path / "out.npy", salvage=True)
    found = np.load(tmp_path / "out.npy")
    assert np.array_equal(found[:, :100_000], SIGNAL[:, :100_000])
    assert np.isnan(found[:, 100_000:]).all()


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_forged_tile_in_an_intact_chunk_gives_the_same_values_or_is_refused(name):
    signal, fidelity, _ = EXAMPLES[name]
    data = signal_file(signal, Fidelity(**fidelity))
    [(count, payload)], file = parts_of(data), parse(data)
    start, rng, outcomes = len(Stored(file).descriptor.pack()), np.random.default_rng(0), set()
    right = decode_signal(file).tobytes()
    for attempt in range(150):
        forged = bytearray(payload)
        at = rng.integers(start, min(start + 50, len(forged)) if attempt % 2 else len(forged))
        run = slice(at, at + rng.choice([1, 1, 200]))
        forged[run] = [rng.bytes(len(forged[run])), b"\xff" * len(forged[run]), bytes(len(forged[run]))][attempt % 3]
        try:
            outcomes.add(decode_signal(file_of([(count, bytes(forged))], file.header.version)).tobytes())
        except FormatError:
            outcomes.add("refused")
    assert outcomes - {right} == {"refused"}


@pytest.mark.skipif((platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="sets an x86 rounding mode")
def test_a_process_that_rounds_floats_otherwise_gets_an_error_and_not_wrong_samples():
    signal, libm = eeg(16, 4000, dtype=np.int16), ctypes.CDLL("libm.so.6")
    file = parse(signal_file(signal, Fidelity()))
    assert np.array_equal(decode_signal(file), signal)
    libm.fesetround(0x800)  # upwards
    try:
        with pytest.raises(FormatError, match="other values than were encoded"):
            decode_signal(file, threads=1)
    finally:
        libm.fesetround(0)


@pytest.mark.filterwarnings("ignore::eegcodec.Note")
def test_a_forged_descriptor_is_decoded_or_refused_with_one_of_our_errors():
    [(count, payload)] = parts_of(signal_file(eeg(2, 3, 20), Fidelity(1)))
    refused = 0
    for at, value in np.ndindex(18, 256):
        try:
            decode_signal(file_of([(count, payload[:at] + bytes([value]) + payload[at + 1 :])]), salvage=value % 2)
        except EidError:
            refused += 1
    assert 2000 < refused < 18 * 256


HUGE = Descriptor(Origin.ARRAY, (Track(np.dtype("f8"), (2**20, 2**27), tile=(1, 32, 2**16)),))


@pytest.mark.parametrize(
    ("descriptor", "cause"),
    [
        (HUGE.pack(), "holds only 0 of"),
        (replace(HUGE, tracks=(replace(HUGE.tracks[0], shape=(2**30, 2**30)),)).pack(), "past the limit"),
        (replace(HUGE, tracks=(replace(HUGE.tracks[0], tile=(1, 256, 2**16)),)).pack(), "past the limits"),
        (HUGE.pack()[:-1] + b"\x01" + pack_blob(bytes(2**25 + 1)), "longer than its limit"),
        (HUGE.pack()[:-1] + b"\x01" + pack_blob(b"[" * 10**6), "not a JSON object"),
    ],
    ids=["shape", "values", "tile", "attachment", "nesting"],
)
@pytest.mark.parametrize("salvage", [False, True])
def test_sizes_that_a_file_cannot_back_are_refused_before_allocation(descriptor, cause, salvage):
    with pytest.raises(FormatError, match=cause):
        decode_signal(file_of([(2, descriptor)]), salvage=salvage)
