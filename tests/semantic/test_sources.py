"""Decoded trials can be joined to the rows that they came from."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.readers.folder import read_folder, write_folder
from eidformat.errors import FormatError
from eidformat.reader import parse
from eidformat.sources import Sources, pack_sources, unpack_sources

TEST_ROWS = [1, 2, 7, 11]


@pytest.fixture
def folder(simulated, tmp_path):
    dataset = read_folder(simulated, pictures=False).select(np.arange(12))
    splits = tuple("test" if row in TEST_ROWS else "train" for row in range(12))
    write_folder(tmp_path / "data", replace(dataset, splits=splits, labels=tuple("abc" * 4)))
    return tmp_path / "data"


def test_trials_of_a_split_give_their_rows_in_every_output(folder, run, tmp_path):
    run("encode", folder, "--split", "test", "--model", "demo", "-o", "a.eid")
    run("truncate", "a.eid", "--level", "label", "-o", "b.eid")
    assert [json.loads(line)["row"] for line in run("decode", "b.eid", "--json").stdout.splitlines()] == TEST_ROWS
    assert run("decode", "b.eid").stdout.startswith("0\trow 1\t")
    for name, delimiter, encoding in (("a.csv", ",", "utf-8-sig"), ("a.tsv", "\t", "utf-8")):
        run("decode", "a.eid", "-o", name)
        rows = csv.DictReader((tmp_path / name).read_text(encoding).splitlines(), delimiter=delimiter)
        assert [(int(row["trial"]), int(row["row"])) for row in rows] == list(enumerate(TEST_ROWS))


def test_rows_survive_a_choice_by_marker_and_then_by_split(folder, notes):
    data = eegcodec.encode(folder, "demo", events="b", split="test")
    assert [trial.row for trial in eegcodec.decode(data)] == [1, 7]


def test_whole_source_pays_nothing_for_rows(folder, notes):
    assert not parse(eegcodec.encode(folder, "demo")).skippable


def test_markers_come_back_with_their_times(fresh, notes):
    trials = Trials(fresh[:3], onsets=np.array([0.5, 2, 4]), markers=("S 1", "Bär", "S 1"))
    found = [(trial.time, trial.marker, trial.row) for trial in eegcodec.decode(eegcodec.encode(trials, "demo"))]
    assert found == [(0.5, "S 1", None), (2, "Bär", None), (4, "S 1", None)]


def test_rows_and_markers_take_a_few_bits_a_trial():
    rng = np.random.default_rng(0)
    for sources, bits in (
        (Sources(rows=list(range(3000, 4000))), 0.2),
        (Sources(rows=sorted(rng.choice(5000, 1000, replace=False).tolist())), 4.5),
        (Sources(markers=rng.choice(["1", "2"], 1000).tolist()), 2),
    ):
        payload = pack_sources(sources)
        assert unpack_sources(payload, 1000) == sources
        assert 8 * len(payload) / 1000 < bits


def test_payload_cut_anywhere_is_rejected():
    payload = pack_sources(Sources([3, 5], ["a", "b"]))
    for size in range(len(payload)):
        with pytest.raises(FormatError, match="SOURCES"):
            unpack_sources(payload[:size], 2)
