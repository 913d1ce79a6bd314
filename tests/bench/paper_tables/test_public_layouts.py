"""Tiny simulated files in each public layout, through import, train, encode, decode and bench."""

import json
from pathlib import Path

import pytest
from PIL import Image

from eegcodec.readers import read_dataset
from eegcodec.support.extras import has_extra
from importers import layouts

pytestmark = [
    pytest.mark.skipif(not has_extra("train"), reason="needs the train extra"),
    pytest.mark.filterwarnings("default::eegcodec.Note"),
]


def train_and_encode(run):
    run("train", "data", "--subject", 1, "-o", "model.eidm")
    run("encode", "data", "--subject", 1, "--split", "test", "--model", "model.eidm", "-o", "test.eid")
    return read_dataset("data", subject=1, split="test")


def decode(run, *options):
    return [json.loads(line) for line in run("decode", "test.eid", "--json", *options).stdout.splitlines()]


def bench(run, test):
    """With the test rows alone, bench trains nothing of its own. Return its results."""
    rows = ("--data", "data", "--subject", 1, "--split", "test")
    run("bench", *rows, "--model", "model.eidm", "--baseline", "sz3", "--quick", "-o", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert results["data"]["trials"] == len(test)
    return results


def test_imagenet_eeg_files_give_their_test_labels_back(run):
    layouts.imagenet_eeg("source", pictures=15)
    tables = ("--names", "source/names.tsv", "--captions", "source/captions.csv")
    run("import", "imagenet-eeg", "source/eeg_55_95_std.pth", "--images", "source/images", *tables, "-o", "data")
    test = train_and_encode(run)
    records = decode(run, "--level", "image", "-o", "pictures")
    assert [(record["label"], record["caption"]) for record in records] == list(
        zip(test.labels, test.captions, strict=True)
    )
    assert len(list(Path("pictures").iterdir())) == len(test) == 9
    assert not {f"retrieved: {path.name}" for path in test.images} & {record["image_source"] for record in records}
    rows = bench(run, test)["labels"]
    assert any(row["family"].startswith("SZ3") and row["computed"] for row in rows)
    assert next(row["top1"] for row in rows if row["family"] == "eidcodec") == 1


@pytest.mark.parametrize(("variant", "average"), [(False, False), (True, True)], ids=["official", "250 Hz, averaged"])
def test_things_eeg2_test_concepts_are_decoded_from_the_receivers_labels_and_gallery(run, variant, average):
    layouts.things_eeg2("source", variant=variant, pictures=8)
    run("import", "things-eeg2", "source", "--images", "source", *["--average"] * average, "-o", "data")
    test = train_and_encode(run)
    assert {record["label"] for record in decode(run, "--guess")}.isdisjoint(test.labels)
    Path("concepts.txt").write_text("\n".join(sorted(set(test.labels))))
    records = decode(run, "--guess", "--labels", "concepts.txt", "--gallery", "source/test_images", "-o", "pictures")
    assert len(records) == len(test) and {record["label"] for record in records} <= {"aircraft carrier", "antelope"}
    for record, path in zip(records, sorted(Path("pictures").iterdir()), strict=True):
        source = Path("source/test_images", record["image_source"].removeprefix("retrieved: "))
        assert Image.open(path).tobytes() == Image.open(source).tobytes()
    results = bench(run, test)
    right = [
        record["label"] == label and "unknown" not in record for record, label in zip(records, test.labels, strict=True)
    ]
    assert (results["data"]["candidates"], results["data"]["repetitions_averaged"]) == (2, 6 if average else 1)
    assert results["zero_shot"][0]["single"]["top1"] == pytest.approx(sum(right) / len(right))
