import warnings
from dataclasses import replace

import numpy as np
import pytest

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.reports.inspection import file_faults
from eegcodec.semantic.decoder import open_eid
from eegcodec.truncation import truncated
from eidformat.container import Header, Kind, pack_chunk
from eidformat.errors import EidError, FormatError
from eidformat.reader import parse

LEVELS = {"label": Kind.OCL, "caption": Kind.ICL, "thumbnail": Kind.SCL}


def answer(data, level):
    """What a level decodes to, or None for a clear error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", eegcodec.Note)
            results = eegcodec.decode(data, level)
    except EidError:
        return None
    return [(result, None if result.thumbnail is None else result.thumbnail.tobytes()) for result in results]


def ends(data):
    return {level: parse(data).slices[kind].chunks[-1].end for level, kind in LEVELS.items()}


def test_every_prefix_gives_exactly_the_levels_that_it_holds(sample):
    for level, end in ends(sample).items():
        right = answer(sample, level)
        assert right is not None
        for size in range(len(sample)):
            assert answer(sample[:size], level) == (right if size >= end else None), (level, size)


def test_every_flipped_bit_spares_the_slices_before_it_and_stops_the_rest(sample):
    for level, end in ends(sample).items():
        right = answer(sample, level)
        for bit in range(8 * len(sample)):
            damaged = bytearray(sample)
            damaged[bit // 8] ^= 1 << bit % 8
            assert answer(damaged, level) == (right if bit // 8 >= end else None), (level, bit)


def test_file_cut_inside_caption_slice_still_gives_label(sample):
    cut = sample[: ends(sample)["caption"] - 2]
    with pytest.warns(eegcodec.Note) as notes:
        assert eegcodec.decode(cut) == eegcodec.decode(sample, "label")
    assert any("ICL slice is cut" in str(note.message) for note in notes)
    with pytest.raises(FormatError, match="ICL"):
        eegcodec.decode(cut, "caption")


def test_the_waveform_survives_any_damage_to_the_slices_before_it(fresh):
    data = eegcodec.encode(fresh[0], "demo", max_error=5.0)
    signal, file = eegcodec.decode(data, "signal"), parse(data)
    for place in range(len(file.header.packed), file.slices[Kind.WFL].chunks[0].offset):
        damaged = data[:place] + bytes([data[place] ^ 0xFF]) + data[place + 1 :]
        assert np.array_equal(eegcodec.decode(damaged, "signal"), signal)
        assert file_faults(open_eid(damaged))


def with_chunk(data, tag):
    header = parse(data).header
    return header.packed + pack_chunk(header, tag, 0, 0, b"later", False) + data[len(header.packed) :]


def test_an_unknown_skippable_chunk_is_passed_over(sample):
    assert eegcodec.decode(with_chunk(sample, 13)) == eegcodec.decode(sample)
    assert file_faults(parse(with_chunk(sample, 13))) == []


def test_truncating_keeps_only_the_metadata_that_cannot_go_stale(sample):
    short = b"".join(truncated(parse(with_chunk(with_chunk(sample, 11), 12)), "label"))
    assert [chunk.kind for chunk in parse(short).skippable] == [11]


def test_damaged_event_times_cost_the_times_and_not_the_labels(fresh):
    data = bytearray(eegcodec.encode(Trials(fresh[:3], onsets=np.arange(3.0)), "demo"))
    right = [replace(result, time=None) for result in eegcodec.decode(bytes(data))]
    data[parse(bytes(data)).skippable[0].end - 5] ^= 1
    with pytest.warns(eegcodec.Note) as notes:
        assert eegcodec.decode(data) == right
    assert any("event times" in str(note.message) for note in notes)
    assert "event times" in file_faults(parse(data))[0]


@pytest.mark.parametrize("tag", [4, 7, 0x10, 0x48])
def test_a_reserved_kind_or_bit_is_refused_by_name(sample, tag):
    with pytest.raises(FormatError, match="reserved"):
        eegcodec.decode(with_chunk(sample, tag))


def test_a_newer_version_is_refused_by_name(sample):
    with pytest.raises(FormatError, match=r"version 3.*Upgrade"):
        eegcodec.decode(sample[:3] + b"\x03" + sample[4:])


def test_a_small_file_cannot_claim_more_trials_than_the_limit():
    header = Header((Kind.OCL,), "00000000")
    chunks = (pack_chunk(header, Kind.OCL, index, 4096, b"", index == 4096) for index in range(4097))
    with pytest.raises(FormatError, match="limit"):
        parse(header.packed + b"".join(chunks))
    with pytest.raises(FormatError, match="4,096"):
        parse(header.packed + pack_chunk(header, Kind.OCL, 0, 1 << 40, b"", True))
