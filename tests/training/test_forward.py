"""Models for photographs and for many labels."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eegcodec
from eegcodec.data.contrasts import contrasts_of
from eegcodec.readers.folder import write_folder
from photographs import photographs, small_image_model

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    with small_image_model(tmp_path_factory.mktemp("cache")) as load:
        yield load


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return photographs(tmp_path_factory.mktemp("known"), 160, 4, seed=1, noise=5)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return photographs(tmp_path_factory.mktemp("unseen"), 60, 20, seed=2, noise=5)


@pytest.fixture(scope="module")
def model(image_model, known):
    return eegcodec.train(known)


def found(model, unseen, level=None, average="image"):
    """The share of trials whose picture comes first in a gallery of the unseen ones."""
    data = eegcodec.encode(unseen, model, level=level, average=average)
    results = eegcodec.decode(data, "image", model=model, gallery=unseen.images[0].parent, top=3)
    shown = list(dict.fromkeys(unseen.images)) if average else unseen.images
    assert all(len(result.pictures) == 3 for result in results if not result.unknown)
    return np.mean(
        [result.image_source == f"retrieved: {path.name}" for result, path in zip(results, shown, strict=True)]
    )


def test_each_layer_helps_to_find_an_unseen_picture_and_so_does_averaging(model, unseen):
    label, caption, image = (found(model, unseen, level) for level in ("label", "caption", None))
    assert label < caption < image
    assert image > 0.75 > found(model, unseen, average=None) > 0.15


def test_accuracy_on_labels_that_training_never_showed_says_so(image_model, tmp_path):
    model = eegcodec.train(photographs(tmp_path, 160, 2, seed=1, labels=160), level="label")
    assert model.manifest.scores["zero_shot"]
    assert not any("block" in warning for warning in model.manifest.scores["warnings"])


def test_coarser_labels_and_captions_are_right_for_unseen_pictures(model, unseen):
    data, colours = eegcodec.encode(unseen, model, average="image"), [label.split()[0] for label in unseen.labels[::20]]
    results = eegcodec.decode(data, "caption", model=model, labels=sorted(set(colours)))
    assert np.mean([result.label == colour for result, colour in zip(results, colours, strict=True)]) > 0.6
    assert np.mean([result.caption for result in results] == np.array(unseen.captions[::20])) > 0.9


def test_mean_of_many_repetitions_is_not_unknown_whoever_took_it(model, unseen):
    means = unseen.trials.data.reshape(60, 20, *unseen.trials.data.shape[1:]).mean(axis=1)
    firsts = unseen.select(np.arange(0, 1200, 20))
    assert found(model, replace(firsts, trials=replace(firsts.trials, data=means, repetitions=20)), average=None) > 0.75


def test_receivers_gallery_is_embedded_once(model, unseen, image_model):
    found(model, unseen)
    image_model.reset_mock()
    found(model, unseen)
    image_model.assert_not_called()


def test_own_gallery_is_searched_without_torch(model, known, tmp_path):
    model.save(tmp_path / "a.eidm")
    (tmp_path / "a.eid").write_bytes(eegcodec.encode(known.select(np.arange(4)), model, average="image"))
    code = "import sys; sys.modules['torch'] = None; from eidcli.main import main; main()"
    options = ["decode", "a.eid", "--model", "a.eidm", "--top", "2", "--json", "-o", "a.png", "--guess"]
    result = subprocess.run([sys.executable, "-c", code, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["image_source"] == f"retrieved: {known.images[0].name}"


def test_bench_ranks_unseen_pictures_beside_the_other_decoders(image_model, run):
    parts = [photographs(Path("data/pictures"), 120, 2, seed=1), photographs(Path("data/pictures"), 20, 4, seed=2)]
    columns = {name: getattr(parts[0], name) + getattr(parts[1], name) for name in ("labels", "captions", "images")}
    trials = replace(parts[0].trials, data=np.concatenate([part.trials.data for part in parts]))
    write_folder("data", replace(parts[0], trials=trials, splits=240 * ("train",) + 80 * ("test",), **columns))
    run("bench", "--data", "data", "--quick", "-o", "out")
    rows = {(row["method"], row["sent"]): row for row in json.loads(Path("out/results.json").read_text())["zero_shot"]}
    ours, ridge = rows["eidcodec", "OCL + ICL + SCL"]["averaged"], rows["ridge regression", "the EEG"]["averaged"]
    assert ours["top1"] > max(0.8, ridge["top1"])
    assert ridge["top1"] > 0.1
    assert rows["eidcodec", "OCL"]["averaged"]["bits"] < ours["bits"] < 400
    assert ("contrastive network", "embedding, float16") in rows
    assert Path("out/report.html").read_text("utf-8").count("data:image/png") == 3 * 12


def test_many_labels_over_noise_are_reported_as_no_better_than_chance():
    rng = np.random.default_rng(0)
    with pytest.warns(eegcodec.Note, match="no better than chance"):
        eegcodec.train(rng.normal(size=(800, 3, 20)), [f"item {at % 200}" for at in range(800)], sfreq=100)


@pytest.mark.parametrize("count", [130, 1000])
def test_many_labels_whose_names_say_nothing_are_told_apart_as_by_their_means(count):
    rng = np.random.default_rng(0)
    templates, names = 0.4 * rng.normal(size=(count, 4, 40)), np.array([f"item {at}" for at in range(count)])
    known, new = np.concatenate([rng.permutation(count) for _ in range(6)]), rng.integers(count, size=1500)
    fitted, tested = (templates[rows] + rng.normal(size=(len(rows), 4, 40)) for rows in (known, new))
    means = np.array([fitted[known == label].mean(axis=0).ravel() for label in range(count)])
    nearest = (tested.reshape(len(new), -1) @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
    model = eegcodec.train(fitted, names[known], sfreq=100)
    answers = [result.label for result in eegcodec.decode(eegcodec.encode(tested, model), model=model)]
    assert np.mean(answers == names[new]) > np.mean(nearest == new) - 0.03


def test_contrasts_tell_the_place_scale_and_orientation_of_stripes():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[4:28, 100:124] = 200 * (np.arange(24) // 2 % 2)[:, None]  # upright stripes, 2 pixels wide, at the top right
    contrasts = contrasts_of(Image.fromarray(pixels)).reshape(3, 5, 4, 4)
    assert np.unravel_index(contrasts.argmax(), contrasts.shape) == (0, 0, 0, 3)
    assert not contrasts[:, 4].any()
    assert not contrasts[:, :, 2:].any()
