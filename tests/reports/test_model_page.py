"""`train --report` shows what a model really uses."""

import base64
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eegcodec
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.predictions import Predictions
from eegcodec.readers.folder import write_folder
from eegcodec.reports.model_page import figures
from eegcodec.reports.model_page.reliance import EVERY_FREQUENCY, measure_reliance
from eegcodec.reports.model_page.scalp import scalp_maps
from eegcodec.support.notes import held_notes

pytest.importorskip("torch")

CHANNELS = ("Fz", "C3", "C4", "Oz", "<i>$x^$")
LABELS = ("<script>alert(1)</script>", "$\\broken{$ 猫")


@pytest.fixture(scope="module")
def dataset():
    """The labels differ in the sign of a 20 Hz burst on C4, 0.5 s after the event."""
    rng, time = np.random.default_rng(0), np.arange(100) / 100 - 0.2
    kinds = rng.permutation(120) % 2
    data = rng.normal(size=(120, len(CHANNELS), 100)).astype(np.float32)
    data[:, 2] += (2 * kinds[:, None] - 1) * np.exp(-(((time - 0.5) / 0.07) ** 2)) * np.sin(2 * np.pi * 20 * time)
    return Dataset(Trials(data, 100.0, -0.2, "uV", CHANNELS), tuple(LABELS[kind] for kind in kinds))


@pytest.fixture(scope="module")
def trained(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    with held_notes():
        return eegcodec.train(dataset, report=path), path.read_text(encoding="utf-8")


def test_it_finds_the_channel_time_and_frequency_that_tell_the_label(dataset, trained):
    reliance = measure_reliance(trained[0], dataset.trials.data)
    assert CHANNELS[reliance.channels[EVERY_FREQUENCY].argmax()] == "C4"
    assert reliance.channels["8–30 Hz"][2] > 2 * reliance.channels["Below 8 Hz"][2]
    assert reliance.centres[reliance.times.argmax()] == pytest.approx(70, abs=6)
    assert 100 * reliance.edges[reliance.frequencies.argmax()] == pytest.approx(19, abs=3)


def test_page_needs_no_other_file_and_keeps_text_as_text(trained):
    page = trained[1]
    plots = [base64.b64decode(plot).decode() for plot in re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page)]
    assert len(plots) == len(re.findall(r"(src|href)=", page)) == 6
    assert not any("<script" in text or "<i>" in text for text in (page, *plots))
    assert "&lt;script&gt;" in page
    assert any(LABELS[1] in plot for plot in plots)


@pytest.mark.parametrize(
    ("channels", "drawn"),
    [
        (["EEG FP1-REF", "T3", "T7", "Cz..", "oz", "pulse"], True),
        (["TP9", "AF7", "AF8", "TP10"], True),
        (["Cz"], True),
        ([f"{row}{column}" for row in ("F", "C", "P", "PO") for column in "z1234"], True),
        ([f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)], False),  # BioSemi's C3 is on the forehead
    ],
)
def test_scalp_map_is_drawn_only_where_the_names_say_where_channels_are(channels, drawn):
    assert (scalp_maps({"All": np.linspace(0, 1, len(channels))}, channels) is not None) == drawn


def test_calibration_plots_how_often_each_confidence_is_right():
    right = np.r_[np.arange(15) < 6, np.arange(15) < 12]
    held_out = Predictions(np.ones(30, int), right.astype(int), np.repeat([0.6, 0.9], 15))
    points = figures.calibration(held_out).axes[0].lines[-1].get_xydata()
    assert points == pytest.approx(np.array([[60, 40], [90, 80]]))


def test_bare_array_gets_a_page_too(dataset, tmp_path, notes):
    eegcodec.train(dataset.trials.data[:40, 2:3, 60:76], dataset.labels[:40], report=tmp_path / "page.html")
    assert "There is no scalp map" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("--report taken.html", 1, "already exists"),
        ("--report data/trials.csv --force", 1, "also an input"),
        ("--report nowhere/page.html", 1, "does not exist"),
        ("--report me.eidm", 2, "different names"),
    ],
)
def test_bad_path_is_refused_before_training(run, dataset, arguments, code, cause):
    Path("data").mkdir()
    write_folder("data", replace(dataset, labels=("one",) * len(dataset)))  # training would refuse these
    Path("taken.html").touch()
    assert cause in run("train", "data", "-o", "me.eidm", *arguments.split(), code=code).stderr
