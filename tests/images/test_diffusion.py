"""The diffusion renderer, through real diffusers with a tiny pipeline."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eegcodec
from eegcodec.images.diffusion import Diffusion, Painter
from eegcodec.images.prompts import fuse
from images.tiny import save_generator

pytestmark = pytest.mark.filterwarnings("ignore::eegcodec.Note")

DARK, LIGHT = (np.full((32, 32, 3), value, np.uint8) for value in (20, 230))


def draw(generator, prompt="a cat", thumbnail=DARK, trial=0, **options):
    return Painter(Diffusion(generator, **{"steps": 4} | options)).draw(prompt, thumbnail, trial).astype(int)


def generate(data, generator, **options):
    return eegcodec.decode(data, renderer="diffusion", generator=generator, steps=3, **options)


@pytest.mark.parametrize("thumbnail", [DARK, None], ids=["from a thumbnail", "from text"])
def test_seed_repeats_the_picture(generator, thumbnail):
    np.testing.assert_array_equal(*(draw(generator, thumbnail=thumbnail, seed=7) for _ in range(2)))


@pytest.mark.parametrize(
    "change",
    [
        {"prompt": "a red bus"},
        {"thumbnail": LIGHT},
        {"thumbnail": None},
        {"seed": 1},
        {"trial": 1},
        {"steps": 8},
        {"strength": 0.3},
        {"guidance": 0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_input_changes_the_picture(generator, change):
    assert np.abs(draw(generator, **change) - draw(generator)).max() > 1


@pytest.mark.parametrize("change", [{"prompt": "a red bus"}, {"seed": 1}])
def test_prompt_and_seed_change_a_picture_drawn_from_text(generator, change):
    assert np.abs(draw(generator, thumbnail=None, **change) - draw(generator, thumbnail=None)).max() > 1


@pytest.mark.parametrize(
    ("label", "caption", "shared"),
    [
        ("grand piano", "a Piano in a room", True),
        ("banana", "a pair of bananas", True),
        ("daisy", "white daisies", True),
        ("digital watch", "two watches", True),
        ("horse", "horses", True),
        ("bus", "two buses", True),
        ("sorrel", "a brown horse", False),
        ("cat", "a caterpillar", False),
        ("giant panda", "a giant pizza", False),
        ("bird of prey", "a cup of tea", False),
        ("cat", None, False),
    ],
)
def test_prompt_is_the_caption_only_where_it_shares_a_noun_with_the_label(label, caption, shared):
    assert fuse(label, caption) == (caption if shared else label)


def test_file_is_drawn_from_its_own_text_and_thumbnails(generator, encoded):
    for result in generate(encoded, generator, seed=3):
        prompt = fuse(result.label, result.caption)
        assert result.image_source == f"generated: {prompt}" and result.thumbnail is not None
        wanted = draw(generator, prompt, result.thumbnail, result.trial, seed=3, steps=3)
        np.testing.assert_array_equal(result.image, wanted)


def test_file_without_a_whole_scl_slice_is_drawn_from_text(generator, trials, encoded):
    for data in (eegcodec.encode(trials, "demo", level="label"), encoded[:-3]):
        first = generate(data, generator)[0]
        np.testing.assert_array_equal(first.image, draw(generator, fuse(first.label, first.caption), None, steps=3))


def test_unknown_trial_is_drawn_only_as_a_guess(generator, trials):
    data = eegcodec.encode(np.stack([trials[0], 0 * trials[0]]), "demo")
    assert [result.image is not None for result in generate(data, generator)] == [True, False]
    assert generate(data, generator, guess=True)[1].image is not None


def test_command_writes_the_pictures_that_python_gives(run, generator, encoded):
    Path("a.eid").write_bytes(encoded)
    options = ("--generator", generator, "--seed", 2, "--steps", 3, "--strength", 0.7, "--device", "cpu")
    lines = run(
        "decode", "a.eid", "--level", "image", "--renderer", "diffusion", *options, "-o", "out", "--json"
    ).stdout
    for line, result in zip(lines.splitlines(), generate(encoded, generator, seed=2, strength=0.7), strict=True):
        assert json.loads(line)["image_source"] == result.image_source
        np.testing.assert_array_equal(Image.open(f"out/trial-{result.trial}.png"), result.image)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--generator", "./nowhere"], "Cannot load the generator ./nowhere"),
        (["--generator", "."], "Cannot load the generator ."),
        (["--steps", 1], "Raise --steps or --strength"),
        (["--device", "cuda:99"], "no device cuda:99"),
        (["--guidance", "nan"], "must be 0 or more"),
    ],
)
def test_failure_names_its_cause_and_writes_nothing(run, generator, encoded, options, cause):
    Path("a.eid").write_bytes(encoded)
    assert cause in run("decode", "a.eid", "--renderer", "diffusion", "--generator", generator, *options, code=1).stderr
    assert [path.name for path in Path().iterdir()] == ["a.eid"]


@pytest.mark.parametrize(
    "options",
    [["--seed", 1], ["--renderer", "diffusion", "--level", "label"], ["--renderer", "diffusion", "--gallery", "."]],
)
def test_option_that_would_do_nothing_is_refused(run, options):
    assert "applies only to" in run("decode", "a.eid", *options, code=2).stderr


def test_sdxl_refiner_draws_from_a_thumbnail_and_says_that_it_cannot_from_text(generator, tmp_path):
    refiner = save_generator(tmp_path, refiner=True)
    assert np.abs(draw(refiner, thumbnail=LIGHT) - draw(refiner)).max() > 1
    with pytest.raises(eegcodec.EidError, match="failed to draw from text alone"):
        draw(refiner, thumbnail=None)


def test_pickled_weights_are_refused(generator, tmp_path):
    with pytest.raises(eegcodec.EidError, match="Cannot load the generator"):
        draw(save_generator(tmp_path, safe_serialization=False))


def test_code_in_a_generator_folder_is_not_run(generator, tmp_path):
    folder = shutil.copytree(generator, tmp_path / "generator")
    (folder / "scheduler" / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Own: pass\n")
    index = json.loads((folder / "model_index.json").read_text())
    (folder / "model_index.json").write_text(json.dumps(index | {"scheduler": ["own", "Own"]}))
    with pytest.raises(eegcodec.EidError, match="Cannot load the generator"):
        draw(str(folder))
    assert not (tmp_path / "ran").exists()


def test_missing_extra_names_the_install_command(encoded, monkeypatch):
    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(eegcodec.EidError, match=r'pip install "\.\[image\]"'):
        eegcodec.decode(encoded, renderer="diffusion")


def test_retrieval_imports_no_torch(encoded, tmp_path):
    (tmp_path / "a.eid").write_bytes(encoded)
    script = (
        "import sys; from eidcli.main import main;"
        "main(['decode', 'a.eid', '--level', 'image'], standalone_mode=False); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(list((tmp_path / "a-images").iterdir())) == 3
