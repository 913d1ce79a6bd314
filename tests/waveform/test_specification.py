import pytest

from conformance.plain.container import read_file
from conformance.plain.wfl_slice import decode_waveform
from eegcodec.waveform import Fidelity, decode_signal, signal_file
from eidformat.reader import parse
from waveform.signals import EXAMPLES, eeg, parts_of


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_plain_decoder_written_from_the_specification_gives_the_same_bits(name):
    signal, fidelity, parts = EXAMPLES[name]
    data = signal_file(signal, Fidelity(**fidelity))
    plain = decode_waveform(read_file(data))
    assert parts <= plain.features
    assert plain.tracks[0].to_bytes() == decode_signal(parse(data)).tobytes()


def test_the_number_of_threads_changes_neither_the_file_nor_what_it_decodes_to():
    signal, fidelity = eeg(2, 200_000), Fidelity(max_error=2)
    data = signal_file(signal, fidelity, threads=1)
    assert len(parts_of(data)) > 4
    assert signal_file(signal, fidelity, threads=3) == data
    assert decode_signal(parse(data), threads=1).tobytes() == decode_signal(parse(data), threads=3).tobytes()
