"""`decode --report`, `--csv` and `--gallery`."""

import csv
import io
import json
from pathlib import Path

import pytest
from PIL import Image

import eegcodec

pytestmark = pytest.mark.filterwarnings("default::eegcodec.Note")


@pytest.fixture(autouse=True)
def _file(run, encoded):
    Path("a.eid").write_bytes(encoded)


def test_report_shows_pictures_only_where_the_file_has_them(run):
    assert not run("decode", "a.eid", "--report", "all.html").stdout
    run("truncate", "a.eid", "--level", "caption", "-o", "b.eid")
    run("decode", "b.eid", "--report", "text.html")
    with_pictures, without = Path("all.html").read_text(), Path("text.html").read_text()
    assert "data:image/png" in with_pictures and "data:image/png" not in without
    assert all(result.caption in without for result in eegcodec.decode("a.eid"))
    assert not any(path.is_dir() for path in Path().iterdir())


def test_csv_holds_what_json_does(run):
    rows = csv.DictReader(io.StringIO(run("decode", "a.eid", "--csv", "-").stdout))
    records = map(json.loads, run("decode", "a.eid", "--json").stdout.splitlines())
    assert [(row["label"], row["caption"]) for row in rows] == [(each["label"], each["caption"]) for each in records]


def test_one_decoding_writes_every_output(run):
    result = run("decode", "a.eid", "--level", "image", "-o", "out", "--report", "r.html", "--csv", "t.csv", "--json")
    assert len(result.stdout.splitlines()) == len(list(Path("out").iterdir())) == 3
    assert len(Path("t.csv").read_text().splitlines()) == 4 and "data:image/png" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--report", "new.html", "--csv", "old.csv"], 1, "already exists"),
        (["--csv", "a.eid", "--force"], 1, "also an input"),
        (["--report", "same", "--csv", "same"], 2, "different names"),
        (["--csv", "-", "--json"], 2, "both write to stdout"),
        (["--report", "new.html", "--level", "signal"], 2, "not the signal"),
    ],
)
def test_clashing_outputs_change_nothing(run, options, code, cause):
    Path("old.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run("decode", "a.eid", *options, code=code).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_gallery_picture_named_after_the_label_is_preferred(run):
    Path("gallery").mkdir()
    Image.new("RGB", (8, 8)).save("gallery/holiday.png")
    assert "the thumbnail alone chooses" in run("decode", "a.eid", "--gallery", "gallery", "-o", "first").stderr
    labels = [result.label for result in eegcodec.decode("a.eid")]
    for label in labels:
        Image.new("RGB", (8, 8)).save(f"gallery/{label}.png")
    sources = [result.image_source for result in eegcodec.decode("a.eid", gallery="gallery")]
    assert sources == [f"retrieved: {label}.png" for label in labels]
