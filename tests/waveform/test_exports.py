from datetime import UTC, date, datetime, time

import edfio
import mne
import numpy as np
import pytest

from eegcodec.readers.recording import read_recording
from eegcodec.waveform import Fidelity, decode_signal, signal_file, write_signal
from eidformat.errors import InputError
from eidformat.reader import parse
from waveform.signals import eeg

pytestmark = pytest.mark.usefixtures("notes")


@pytest.fixture
def export(tmp_path):
    def export(source, name, bound=None, **window):
        write_signal(parse(signal_file(source, Fidelity(bound))), tmp_path / name, **window)
        return mne.io.read_raw(tmp_path / name, preload=True, verbose="error")

    return export


def recording(values=None, rate=250, names=("Cz", "Pz"), types="eeg"):
    values = eeg(len(names), 2000) * 1e-6 if values is None else values
    return mne.io.RawArray(values, mne.create_info(list(names), rate, types), verbose="error")


def marks(raw):
    return [(round(mark["onset"], 6), round(mark["duration"], 6), mark["description"]) for mark in raw.annotations]


def edf_file(path, annotations=(), duration=1, **header):
    signals = [
        edfio.EdfSignal(row, 100, label=f"C{at}", physical_dimension="uV") for at, row in enumerate(eeg(2, 1000))
    ]
    entries = [edfio.EdfAnnotation(*entry) for entry in annotations]
    edfio.Edf(signals, annotations=entries or None, data_record_duration=duration, **header).write(path)
    return path


def overwrite(path, at, text):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(text)


@pytest.mark.parametrize(
    ("codes", "suffix"), [((0, 1, 2, 200), ".edf"), ((65280, 65281, 70000, 65535), ".edf"), ((0, 1, 2, 99999), ".bdf")]
)
@pytest.mark.parametrize("name", ["Status", "STI 014"])
def test_trigger_codes_are_exported_exactly(export, name, codes, suffix):
    trigger = np.repeat(np.resize(codes, 20), 100)
    raw = recording(np.vstack([eeg(1, 2000) * 1e-6, trigger]), names=("Cz", name), types=["eeg", "stim"])
    assert np.array_equal(export(raw, "out" + suffix).get_data()[1], trigger)


def test_codes_that_sixteen_bits_cannot_hold_are_refused(export):
    raw = recording(np.resize([0.0, 1, 99999], (1, 500)), names=["STI"], types="stim")
    with pytest.raises(InputError, match=r"'STI' would be off.*\.bdf"):
        export(raw, "out.edf")


@pytest.mark.parametrize("bound", [None, 0.5])
def test_an_export_whose_rounding_would_break_the_bound_is_refused_with_the_error(export, tmp_path, bound, notes):
    values = eeg(2, 2000) * 1e-6
    values[1, 1900:] += 0.5
    with pytest.raises(InputError, match=r"'Pz' would be off by up to 3\.8\d µV"):
        export(recording(values), "out.edf", bound)
    assert not list(tmp_path.iterdir())
    assert np.abs(export(recording(values), "out.bdf", bound).get_data() - values).max() <= 1e-6 * (
        (bound or 0) + 0.016
    )
    assert np.abs(export(recording(values), "out.edf", bound, stop=7).get_data() - values[:, :1750]).max() < 0.51e-6


@pytest.mark.parametrize(("rate", "length"), [(499.83, 10_000), (1e6 / 3906, 777), (256, 1031), (600.614990234, 50)])
def test_any_rate_and_length_are_exported_with_events_on_their_samples(export, rate, length):
    raw = recording(eeg(2, length) * 1e-6, rate)
    raw.set_annotations(mne.Annotations([(length - 5) / rate], 0, ["last"]))
    found = export(raw, "out.edf")
    assert found.info["sfreq"] == pytest.approx(rate, rel=1e-7)
    assert np.allclose(found.get_data()[:, :length], raw.get_data(), rtol=0, atol=1e-8)
    assert round(found.annotations.onset[0] * found.info["sfreq"]) == length - 5
    assert (found.n_times > length) == ("BAD_ACQ_SKIP" in found.annotations.description)


def test_a_length_that_records_can_divide_is_not_padded(export):
    assert export(recording(eeg(2, 1100) * 1e-6), "out.edf").n_times == 1100


@pytest.mark.parametrize("year", [1850, 1925, 2020, 2150])
@pytest.mark.parametrize("name", ["out.edf", "out_raw.fif"])
def test_a_date_shifted_for_anonymity_does_not_stop_an_export(export, name, year, notes):
    raw = recording().set_meas_date(datetime(year, 3, 4, 5, 6, 7, 250_000, UTC))
    found = export(raw.set_annotations(mne.Annotations([3], [1], ["a"])), name, start=1)
    kept = year == 2020 or (year == 1925 and name.endswith(".fif"))
    assert (found.info["meas_date"] is not None and found.info["meas_date"].year == year) == kept
    assert any("left out" in note for note in notes) != kept
    assert (found.annotations.onset - found.first_time).tolist() == pytest.approx([2])


@pytest.mark.parametrize("name", ["out.edf", "out_raw.fif"])
def test_accents_and_other_scripts_are_exported(export, name, notes):
    raw = recording(names=("Réf", "Öz", "Oz", "Фп1", "Фз1"))
    raw.info["bads"] = ["Réf"]
    found = export(raw.set_annotations(mne.Annotations([1, 2], 0, ["Bär", "глаза 閉"], ch_names=[["Réf"], []])), name)
    assert found.ch_names == ["Ref", "Oz~1", "Oz", "__1~3", "__1~4"]
    assert found.annotations.description.tolist() == ["Bär", "глаза 閉"]
    assert found.annotations.ch_names[0] == ("Ref",)
    assert any("Réf → Ref" in note for note in notes)


def test_channels_that_are_no_voltages_keep_their_size_in_edf(export):
    values = eeg(2, 2000) * [[1e-13], [1e-2]] + [[0], [36]]
    found = export(recording(values, names=("MEG 1", "Skin"), types=["mag", "misc"]), "out.edf").get_data()
    assert np.all(np.abs(found - values).max(axis=1) < 1e-4 * np.ptp(values, axis=1))


def test_a_strict_reader_accepts_an_export_with_a_burst_of_annotations(export, tmp_path):
    raw = recording().set_annotations(mne.Annotations(np.linspace(1, 1.5, 300), 0, "burst"))
    export(raw, "out.edf")
    assert len(edfio.read_edf(tmp_path / "out.edf").annotations) == 300
    assert (tmp_path / "out.edf").stat().st_size < 20_000


@pytest.mark.parametrize("name", ["out.edf", "out_raw.fif"])
def test_a_converted_window_keeps_annotations_that_began_before_it(export, name):
    raw = recording().set_annotations(mne.Annotations([0.5, 1], [1, 4], ["over", "sleep"]))
    found = export(raw, name, start=2, stop=6)
    assert [(onset - found.first_time, *rest) for onset, *rest in marks(found)] == [(0, 3, "sleep")]


def test_a_window_of_an_edf_keeps_annotations_that_began_before_it(export, tmp_path):
    entries = [(0.5, 1, "over"), (1, 4, "sleep"), (1.5, None, "past"), (2, None, "at"), (5.5, 2, "on"), (6, 0, "next")]
    found = export(edf_file(tmp_path / "in.edf", entries), "out.edf", start=2, stop=6)
    assert sorted(marks(found)) == [(0, 0, "at"), (0, 3, "sleep"), (3.5, 0.5, "on")]


@pytest.mark.parametrize("blank", [b"00.00.0000.00.00", b" " * 16, b"31.02.yy10:20:30"])
def test_a_window_of_an_edf_with_a_blanked_date_keeps_it_blank(export, tmp_path, blank):
    path = edf_file(tmp_path / "in.edf", [(3, 0, "a")])
    overwrite(path, 168, blank)
    write_signal(parse(signal_file(path, Fidelity())), tmp_path / "out.edf", start=2, stop=6)
    assert (tmp_path / "out.edf").read_bytes()[:176] == path.read_bytes()[:176]
    part = edfio.read_edf(tmp_path / "out.edf")
    assert np.array_equal(part.signals[1].digital, edfio.read_edf(path).signals[1].digital[200:600])
    assert [(each.onset, each.text) for each in part.annotations] == [(1, "a")]


def test_a_window_of_an_edf_starts_at_its_own_time_past_midnight_and_between_seconds(export, tmp_path):
    header = {"recording": edfio.Recording(startdate=date(1999, 12, 31)), "starttime": time(23, 59, 58)}
    found = export(edf_file(tmp_path / "in.edf", [(3, 0, "a")], 0.25, **header), "out.edf", start=2.75, stop=6)
    assert edfio.read_edf(tmp_path / "out.edf").startdatetime == datetime(2000, 1, 1, 0, 0, 0, 750_000)
    assert marks(found) == [(0.25, 0, "a")]


ODD_HEADERS = {
    "a unit spelt out": lambda header: header.replace(b"uV    ", b"microV"),
    "a unit in UTF-8": lambda header: header.replace(b"uV ", "µV".encode()),
    "padding of zeros": lambda header: header[:256] + header[256:].replace(b" ", b"\0"),
    "a decimal comma": lambda header: header.replace(b"0.5     ", b"0,5     "),
    "a blanked date": lambda header: header.replace(b"01.01.85", b"00.00.00"),
}


@pytest.mark.parametrize("odd", ODD_HEADERS)
def test_an_edf_with_an_odd_header_decodes_as_its_clean_twin_does(export, tmp_path, odd):
    path = edf_file(tmp_path / "in.edf", duration=0.5)
    clean = decode_signal(parse(signal_file(path, Fidelity())))
    header = path.read_bytes()[:768]
    assert ODD_HEADERS[odd](header) != header
    overwrite(path, 0, ODD_HEADERS[odd](header))
    assert np.allclose(decode_signal(parse(signal_file(path, Fidelity()))), clean, rtol=1e-12, atol=0)
    assert 0.9e-6 < np.abs(decode_signal(parse(signal_file(path, Fidelity(1)))) - clean).max() <= 1e-6
    for name in ("part_raw.fif", "part.bdf"):
        found = export(path, name, start=2, stop=6)
        assert found.ch_names == ["C0", "C1"]
        assert np.allclose(found.get_data(), clean[:, 200:600], rtol=0, atol=1e-10)
    write_signal(parse(signal_file(path, Fidelity())), tmp_path / "part.edf", start=2, stop=6)
    assert np.allclose(read_recording(tmp_path / "part.edf").get_data(), clean[:, 200:600], rtol=1e-12, atol=0)
