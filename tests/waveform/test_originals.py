"""Every format comes back as itself: byte for byte, or with only its samples changed."""

import lzma
import shutil

import numpy as np
import pytest

import eegcodec
from eegcodec.readers.formats.layouts import members_of
from eegcodec.readers.recording import read_recording
from readers import lab_files

MODELLED = [
    "formats/eeglab/test_raw_chanloc_fids.set",
    "formats/eeglab/test_raw_2021.set",
    "formats/fif/record-[2012.07.06-19.02.16]_raw.fif",
    "formats/egi/test_egi.raw",
    "formats/mff/test_egi_multiepoch_eprime.mff",
    "formats/neuroscan/test_CNT_events_mne_JWoess_clipped.cnt",
    "formats/gdf/test_1ch.gdf",
    "formats/curry/test_bdf_stim_channel Curry 8.cdt",
    "recordings/xdf-gtec16/switch_example.xdf",
    "recordings/openbci8/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt",
]
OTHERS = [
    "formats/eeglab/test_epochs_onefile.set",
    "formats/xdf/clock_resets.xdf",
    "recordings/ant64-a/test_CA_208.cnt",
]


def contents(main):
    return {path.relative_to(main.parent): path.read_bytes() for path in members_of(main) if path.is_file()}


def round_trip(run, tmp_path, source, *options):
    (tmp_path / "back").mkdir()
    run("encode", source, "-o", "a.eid", *options)
    run("decode", "a.eid", "-o", back := tmp_path / "back" / source.name)
    return back


@pytest.mark.parametrize("name", MODELLED + OTHERS)
def test_lossless_gives_back_every_byte_of_every_companion(name, real_data, run, tmp_path):
    original = contents(real_data / name)
    assert contents(round_trip(run, tmp_path, real_data / name, "--lossless")) == original
    if name in MODELLED:
        assert (tmp_path / "a.eid").stat().st_size < len(lzma.compress(b"".join(original.values()), preset=1))


@pytest.mark.parametrize("name", MODELLED)
def test_bound_changes_only_the_samples(name, real_data, run, tmp_path, notes):
    before = read_recording(real_data / name)
    after = read_recording(round_trip(run, tmp_path, real_data / name, "--max-error", 1.5, "--effort", "fast"))
    errors = np.nan_to_num(np.abs(after.get_data() - before.get_data())).max(axis=1)
    kinds = np.array(before.get_channel_types())
    assert 0 < errors.max() <= 1.5e-6 * (1 + 1e-9)
    assert not errors[kinds == "stim"].any()
    assert after.ch_names == before.ch_names
    assert after.annotations.description.tolist() == before.annotations.description.tolist()
    np.testing.assert_array_equal(after.annotations.onset, before.annotations.onset)


def test_file_that_no_reader_knows_is_stored_whole_and_refused_under_a_bound(run, tmp_path):
    (source := tmp_path / "session.xyz").write_bytes(bytes(range(256)) * 40)
    assert round_trip(run, tmp_path, source, "--lossless").read_bytes() == source.read_bytes()
    run("encode", source, "--max-error", 1, "-o", "b.eid", code=1)
    assert "only as it was" in run("decode", "a.eid", "-o", "a.npy", code=1).output


def test_recording_that_is_cut_short_still_comes_back_as_it_was(run, tmp_path):
    source = lab_files.neuroscan(tmp_path / "cut.cnt", 2)
    source.write_bytes(source.read_bytes()[:-5001])
    assert round_trip(run, tmp_path, source, "--lossless").read_bytes() == source.read_bytes()


def test_stored_file_still_converts_to_an_array_and_other_formats(run, tmp_path, notes):
    source = lab_files.neuroscan(tmp_path / "a.cnt", 4)
    expected = read_recording(source).get_data()
    run("encode", source, "--lossless", "-o", "a.eid")
    np.testing.assert_array_equal(eegcodec.decode(tmp_path / "a.eid", "signal"), expected)
    for name in ("a_raw.fif", "a.edf"):
        run("decode", "a.eid", "-o", name)
        np.testing.assert_allclose(read_recording(tmp_path / name).get_data()[:3], expected[:3], atol=1e-8)


def test_companion_never_replaces_another_recordings(real_data, run, tmp_path):
    source = real_data / MODELLED[0]
    run("encode", source, "--lossless", "-o", "a.eid")
    shutil.copy(__file__, other := tmp_path / source.with_suffix(".fdt").name)
    before = other.read_bytes()
    run("decode", "a.eid", "-o", "renamed.set", "--force", code=1)
    assert other.read_bytes() == before
    assert not (tmp_path / "renamed.set").exists()
