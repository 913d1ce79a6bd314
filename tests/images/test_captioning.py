"""`eidcodec caption`, through real transformers with a tiny BLIP."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eegcodec.readers import read_dataset
from eegcodec.support.extras import has_extra
from images.tiny import save_blip

pytestmark = pytest.mark.skipif(not has_extra("image"), reason="needs the image extra")

RED, BLUE = (Image.new("RGB", (20, 24), colour) for colour in ("red", "blue"))
MARK = "model-labelled: blip"


@pytest.fixture(scope="module")
def blip(tmp_path_factory):
    return save_blip(tmp_path_factory.mktemp("models") / "blip", {"a red wall": RED, "a blue sky": BLUE})


@pytest.fixture
def table(run):
    Path("data").mkdir()
    RED.save("data/red.png")
    BLUE.save("data/blue.png")
    np.save("data/trials.npy", np.ones((3, 2, 8)))
    return Path("data/trials.csv")


@pytest.mark.parametrize("bfloat16", [True, False])
def test_each_picture_gets_its_own_caption_without_non_word_or_prompt(run, blip, table, monkeypatch, bfloat16):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": bfloat16})
    table.write_text("label,image\nx,red.png\ny,blue.png\nx,red.png\n")
    assert "3 model-labelled captions" in run("caption", "data", "--blip", blip).stderr
    assert read_dataset("data").captions == ("a red wall", "a blue sky", "a red wall")


def test_every_other_byte_of_a_spreadsheet_is_kept(run, blip, table):
    template = (
        '\ufeffMy study;;\r\nLabel;Notes;Captions;Image{};;\r\n\r\n01;"two\r\nlines; ""quoted""";{};red.png{}\r\n'
        'Label;Notes;Captions;Image{}\r\né; =1+1 ;  My own  words ;blue.png\r\nNA;5" nail;{};blue.png{}'
    )
    table.write_bytes(template.format("", "", "", "", " ", "").encode())
    table.chmod(0o640)
    run("caption", "data", "--blip", blip)
    added = ";caption_source"
    wanted = template.format(added, "a red wall", f";{MARK}", added, "a blue sky", f";{MARK}")
    assert table.read_bytes().decode() == wanted.replace("source;;", "source;")
    assert read_dataset("data").captions == ("a red wall", "My own words", "a blue sky")
    assert table.stat().st_mode & 0o777 == 0o640


def test_chosen_rows_are_filled_and_a_full_table_needs_no_model(run, blip, table):
    table.write_text("label,image,subject\nx,red.png,1\ny,blue.png,2\nx,red.png,1\n")
    run("caption", "data", "--blip", blip, "--subject", 2)
    assert table.read_text().splitlines()[1:] == ["x,red.png,1", f"y,blue.png,2,a blue sky,{MARK}", "x,red.png,1"]
    run("caption", "data", "--blip", blip)
    assert table.read_text().count(MARK) == 3 and table.read_text().count("caption_source") == 1
    assert "No caption is missing" in run("caption", "data", "--blip", "./nowhere").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label\nx\n", "no picture to caption"),
        ("label,image\nx,red.png\ny,\n", "line 3: the image is empty"),
        ("label,image\nx,red.png\ny,trials.npy\n", "Cannot read the picture"),
        ("label,image\nx,../red.png\n", "not a relative path inside"),
    ],
)
def test_bad_table_is_named_and_left_alone(run, blip, table, text, cause):
    table.write_text(text)
    assert cause in run("caption", "data", "--blip", blip, code=1).stderr
    assert table.read_text() == text


@pytest.mark.parametrize("fault", ["absent", "pickled", "incomplete"])
def test_unusable_model_is_an_error_and_no_caption(run, blip, table, fault):
    import torch
    from safetensors.torch import load_file, save_file

    table.write_text("label,image\nx,red.png\n")
    if fault != "absent":
        path = shutil.copytree(blip, Path("model")) / "model.safetensors"
        weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
        path.unlink()
        if fault == "pickled":
            torch.save(weights, "model/pytorch_model.bin")
        else:
            save_file({name: tensor for name, tensor in weights.items() if "vision" not in name}, path)
    assert "Cannot load the captioning model" in run("caption", "data", "--blip", "./model", code=1).stderr
    assert table.read_text() == "label,image\nx,red.png\n"


def test_edit_made_during_captioning_is_not_lost(run, table, monkeypatch):
    def captions_while_the_user_saves(*_):
        table.write_text("label,image\nedited,red.png\n")
        return ["a red wall"]

    table.write_text("label,image\nx,red.png\n")
    monkeypatch.setattr("eegcodec.images.blip.caption_pictures", captions_while_the_user_saves)
    assert "was changed" in run("caption", "data", code=1).stderr
    assert table.read_text() == "label,image\nedited,red.png\n"
