"""Tables and dataset folders, as people really save them."""

import io
import json
import subprocess
import sys
import unicodedata
from dataclasses import replace

import click
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eegcodec.readers import read_dataset, read_trials
from eegcodec.readers.folder import read_folder, write_folder
from eegcodec.readers.table import read_labels, read_table, write_table
from eidcli.receiver_options import receiver_options
from eidformat.errors import InputError
from importers.layouts import write_picture

CLEAN = 'label,caption,image,run\nNA,"a café, at night",images/é.jpg,1\n1,one,images/b.jpg,1\n01,two,images/b.jpg,2\n'
SEMICOLONS = CLEAN.replace(",", ";").replace('"a café; at night"', "a café, at night")
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "letter case and padding": CLEAN.replace("label,caption,image,run", " Label, CAPTION ,Images,Run"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Labels;;;\nSession 3, Tuesday\n\n" + SEMICOLONS,
    "Windows paths": CLEAN.replace("images/", ".\\images\\"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "index column": "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
}


def make_folder(folder, table, description=None):
    folder.mkdir(exist_ok=True)
    np.save(folder / "trials.npy", np.arange(24, dtype=np.float32).reshape(3, 2, 4))
    (folder / "trials.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    for name in ("é.jpg", "b.jpg"):
        write_picture(folder / "images" / name, 0)
    if description is not None:
        (folder / "dataset.json").write_text(json.dumps(description))
    return folder


@pytest.mark.parametrize("form", SAVED)
def test_table_gives_the_clean_result_however_it_was_saved(tmp_path, form):
    dataset = read_folder(make_folder(tmp_path, SAVED[form]))
    assert dataset.labels == ("NA", "1", "01")
    assert dataset.captions == ("a café, at night", "one", "two")
    assert dataset.images == tuple(tmp_path / "images" / name for name in ("é.jpg", "b.jpg", "b.jpg"))
    assert dataset.runs == ("1", "1", "2")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CLEAN.encode("utf-16-le"), "zero bytes"),
        ("", "it is empty"),
        ("class\na\nb\nc\n", "column named label"),
        ("label\na\nb\n", "2 rows .* 3 trials"),
        ("label,run\na,1\n,1\nc,2\n", "line 3: the label is empty"),
        ("label,Label\na,a\nb,b\nc,c\n", "two columns are named label"),
        ("label,caption\na,x\nb,red, round\nc,y\n", "line 3: 3 cells under 2"),
        ('label,caption\na,"open\nb,x\nc,y\n', "line 2: a double quote"),
        ("label,split\na,train\nb,holdout\nc,test\n", "line 3: the split 'holdout'"),
        (CLEAN.replace("images/b", "C:\\Users\\me\\b"), "line 3: .* not a relative path"),
        (CLEAN.replace("images/b", "../b"), "line 3: .* not a relative path"),
        (CLEAN.replace("images/b", "images/gone"), "line 3: .*gone.jpg does not exist"),
    ],
)
def test_unusable_table_is_refused_with_its_cause(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        read_folder(make_folder(tmp_path, table))


@pytest.mark.parametrize(
    "description", [[], {"sfreq": -1}, {"sfreq": "fast"}, {"unit": "T"}, {"channels": ["a"]}, {"repetitions": 0}]
)
def test_impossible_description_is_refused_by_key(tmp_path, description):
    with pytest.raises(InputError, match=next(iter(description), "one object")):
        read_folder(make_folder(tmp_path, CLEAN, description))


def test_units_and_splits_get_one_spelling_and_trials_stay_on_disk(tmp_path):
    dataset = read_folder(make_folder(tmp_path, "label,split\na,Training\nb,validation\nc,TEST\n", {"unit": "µV"}))
    assert (dataset.trials.unit, dataset.splits) == ("uV", ("train", "val", "test"))
    assert isinstance(dataset.trials.data, np.memmap)


def test_labels_lose_control_characters_and_near_twins_are_pointed_out(tmp_path, notes):
    dataset = read_dataset(make_folder(tmp_path, "label\nFace\nface\n\x1bhouse\n"))
    assert dataset.labels == ("Face", "face", "house")
    assert "only in letter case" in notes[0]


def test_written_folder_reads_back_the_same(tmp_path):
    description = {"sfreq": 250, "tmin": 0, "channels": ["a", "b"], "simulated": True, "repetitions": 4}
    first = replace(read_folder(make_folder(tmp_path / "a", CLEAN, description)), labels=("=1+1", "-2", "'@x"))
    write_folder(tmp_path / "b", replace(first, images=None))
    second = read_folder(tmp_path / "b")
    np.testing.assert_array_equal(second.trials.data, first.trials.data)
    assert (second.labels, second.captions, second.runs) == (first.labels, first.captions, first.runs)
    assert (second.trials.tmin, second.trials.channels, second.simulated, second.repetitions) == (
        0,
        ("a", "b"),
        True,
        4,
    )


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    file = io.StringIO()
    write_table(file, ["a"], [["=cmd()"], ["+A1"], ["-1+1"], ["@x"], ["\t=1"], ["-1.5"], [-2]])
    assert file.getvalue().split("\n")[1:-1] == ["'=cmd()", "'+A1", "'-1+1", "'@x", "'\t=1", "-1.5", "-2"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab1'\"=-,;|é ", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_any_text_survives_writing_and_reading(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", encoding="utf-8") as file:
        write_table(file, ["label"], [[cell] for cell in cells])
    assert read_table(path, ["label"]).columns["label"] == tuple(cells)


@pytest.mark.parametrize("text", ["\ufeffcat\r\n\r\ntench, a fish\r\ncat\r\n", 'id;Label\n1;cat\n2;"tench, a fish"\n'])
def test_label_list_may_be_lines_or_a_table(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert read_labels(tmp_path / "labels.txt") == ("cat", "tench, a fish")


def test_label_list_keeps_the_labels_above_one_that_is_called_label(tmp_path):
    (tmp_path / "labels.txt").write_text("bottle\nlabel\ncat\n")
    assert read_labels(tmp_path / "labels.txt") == ("bottle", "label", "cat")


def test_table_without_a_label_column_is_not_taken_for_a_list_of_labels(tmp_path):
    (tmp_path / "labels.csv").write_text("id,name\n1,cat\n2,dog\n")
    with pytest.raises(InputError, match="needs a header row with a column named label; it begins with 'id,name'"):
        read_labels(tmp_path / "labels.csv")
    (tmp_path / "labels.csv").write_text('"tench, a fish"\ncat\n')
    assert read_labels(tmp_path / "labels.csv") == ("tench, a fish", "cat")


def test_labels_typed_with_commas_are_spelled_as_those_of_a_file():
    command = click.command()(receiver_options(lambda labels, **_: labels))
    assert command(["--labels", "cafe\u0301, red\xa0 fox,"], standalone_mode=False) == ["café", "red fox"]


def test_caption_corpus_is_spelled_as_the_captions_of_a_dataset(tmp_path):
    pytest.importorskip("torch")
    from eegcodec.training.captioner import read_corpus

    (tmp_path / "corpus.txt").write_text("Two\xa0trams  in\tZu\u0308rich\r\n\r\n", "utf-8-sig")
    assert read_corpus(tmp_path / "corpus.txt") == ["Two trams in Zürich"]
    (tmp_path / "corpus.txt").write_text("A cat", "utf-16-le")
    with pytest.raises(InputError, match="zero bytes"):
        read_corpus(tmp_path / "corpus.txt")


def test_subject_and_split_choose_rows(tmp_path):
    folder = make_folder(tmp_path, "label,subject,split\na,01,train\nb,02,train\nc,02,test\n")
    assert read_dataset(folder, subject=2).labels == ("b", "c")
    assert read_trials(folder, subject="sub-02", split="test").data[:, 0, 0].tolist() == [16]
    with pytest.raises(InputError, match="no subject 3; the data has '01', '02'"):
        read_dataset(folder, subject=3)


def test_folders_are_joined_by_channel_name_and_unit_with_distinct_runs(tmp_path):
    (tmp_path / "x").mkdir()
    first = make_folder(tmp_path / "day", CLEAN, {"unit": "uV", "channels": ["Cz", "Pz"]})
    second = make_folder(tmp_path / "x" / "day", CLEAN, {"unit": "mV", "channels": ["PZ", "CZ"]})
    dataset = read_dataset([first, second])
    np.testing.assert_array_equal(dataset.trials.data[3:], 1000 * dataset.trials.data[:3, ::-1])
    assert len(set(dataset.runs)) == 4
    with pytest.raises(InputError, match="given twice"):
        read_dataset([first, first / ".." / "day"])


def test_folders_at_different_rates_are_not_joined(tmp_path):
    with pytest.raises(InputError, match="sfreq 500"):
        read_dataset([make_folder(tmp_path / str(rate), CLEAN, {"sfreq": rate}) for rate in (250, 500)])


def test_folders_arrays_and_torch_files_load_no_heavy_library(tmp_path):
    torch = pytest.importorskip("torch")
    make_folder(tmp_path, CLEAN)
    np.savez(tmp_path / "a.npz", data=np.ones((2, 3)))
    torch.save(torch.ones(2, 3), tmp_path / "a.pt")
    code = (
        "import sys, eegcodec.preprocessing; from eegcodec.readers import *;"
        "read_dataset('.'), read_trials('a.npz'), read_trials('a.pt'), is_recording('a.edf');"
        "print({'mne', 'scipy', 'torch', 'PIL'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "set()\n", result.stderr
