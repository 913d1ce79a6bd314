import pytest

from eegcodec.waveform import Fidelity, decode_signal, signal_file
from eidformat.reader import parse
from waveform.plain_tile import Decoder
from waveform.signals import EXAMPLES, eeg, parts_of


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_plain_decoder_written_from_the_specification_gives_the_same_bits(name):
    signal, fidelity, parts = EXAMPLES[name]
    data = signal_file(signal, Fidelity(**fidelity))
    [(_, payload)] = parts_of(data)
    plain = Decoder(payload)
    assert parts <= plain.used
    assert plain.samples == decode_signal(parse(data)).tobytes()


def test_the_number_of_threads_changes_neither_the_file_nor_what_it_decodes_to():
    signal, fidelity = eeg(2, 200_000), Fidelity(max_error=2)
    data = signal_file(signal, fidelity, threads=1)
    assert len(parts_of(data)) > 4
    assert signal_file(signal, fidelity, threads=3) == data
    assert decode_signal(parse(data), threads=1).tobytes() == decode_signal(parse(data), threads=3).tobytes()
