"""The HTML timeline and the CSV table."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import eegcodec
from eegcodec.readers.table import read_table
from eegcodec.reports.exporting import write_csv
from eegcodec.reports.timeline import write_report
from eegcodec.semantic.answers import Decoded
from eidformat.errors import InputError

MARKUP = '"><script>alert(1)</script>{{ 7 * 7 }}'
RED = np.full((32, 32, 3), (200, 0, 0), np.uint8)
RESULTS = [
    Decoded(0, "café", 0.875, caption="=1+1, or so", thumbnail=RED, time=1.5),
    Decoded(1, unknown="flat signal", time=2.0),
    Decoded(2, MARKUP, 0.5, caption=MARKUP, image=RED, image_source=MARKUP, time=3.5),
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.text = path.read_text("utf-8"), [], ""
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def report(folder, results):
    write_report(iter(results), folder / "a.html", False, title=MARKUP, model=eegcodec.load_model())
    return Page(folder / "a.html")


def test_report_shows_each_trial_at_its_time_and_says_that_the_model_is_simulated(tmp_path):
    page = report(tmp_path, RESULTS)
    for text in ("café", "88%", "=1+1, or so", "1.500 s", "flat signal", "simulated EEG"):
        assert text in page.text
    marks = {attrs["href"]: attrs["style"].split(";")[0] for tag, attrs in page.tags if tag == "a"}
    assert marks == {"#t0": "left:0.0%", "#t1": "left:25.0%", "#t2": "left:100.0%"}


def test_report_holds_a_repeated_picture_once_and_loads_nothing(tmp_path):
    page = report(tmp_path, RESULTS)
    (url,) = re.findall(r"url\((.*?)\)", page.source)
    np.testing.assert_equal(np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))), RED)
    assert not any("src" in attrs or tag == "link" for tag, attrs in page.tags)


def test_markup_in_a_label_caption_or_title_stays_text(tmp_path):
    page = report(tmp_path, RESULTS)
    assert "script" not in [tag for tag, _ in page.tags]
    assert page.text.count(MARKUP) == 6


@pytest.mark.parametrize("count", [0, 1, 100])
def test_report_has_a_row_for_every_trial_however_many_labels(tmp_path, count):
    page = report(tmp_path, [Decoded(row, f"label {row}", 0.5) for row in range(count)])
    assert [tag for tag, _ in page.tags].count("a") == count
    assert sum("id" in attrs for tag, attrs in page.tags if tag == "tr") == count


def test_csv_reads_back_and_holds_no_formula(tmp_path):
    write_csv(RESULTS, tmp_path / "a.csv", False, captions=True)
    columns = read_table(tmp_path / "a.csv", ["label"], ["time", "caption", "unknown"]).columns
    assert columns["label"] == ("café", "", MARKUP)
    assert (columns["caption"][0], columns["unknown"][1], columns["time"][2]) == ("=1+1, or so", "flat signal", "3.5")
    assert "'=1+1" in (tmp_path / "a.csv").read_text("utf-8")
    with pytest.raises(InputError, match="already exists"):
        write_csv(RESULTS, tmp_path / "a.csv", False, captions=True)


def test_csv_goes_to_stdout_for_a_dash(capsys):
    write_csv(RESULTS[:1], "-", False, captions=False)
    assert capsys.readouterr().out == "trial,time,label,confidence,unknown\n0,1.5,café,0.875,\n"
