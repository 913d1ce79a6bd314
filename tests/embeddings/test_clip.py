"""CLIP through the real open_clip, with tiny models of random weights."""

import json

import numpy as np
import pytest

pytest.importorskip("open_clip")

import open_clip
import torch

import eegcodec
from eegcodec.embeddings.text import embed, unit_rows
from eidformat.errors import InputError, ModelError
from training.paper.easy import easy_folder, easy_trials

TEXTS = ["a photo of a cat", "a photo of a dog that sleeps on a red sofa"]


def tiny_config(size=16):
    vision = {"image_size": 16, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1}
    return {"embed_dim": size, "vision_cfg": vision, "text_cfg": {"width": 16, "heads": 2, "layers": 1}}


def tiny_clip(folder, seed=0, size=16, quick_gelu=False):
    """Save a model in open_clip's layout, and return its embeddings of TEXTS."""
    config = tiny_config(size) | {"quick_gelu": quick_gelu}
    torch.manual_seed(seed)
    model = open_clip.CLIP(**config).eval()
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.save(model.state_dict(), folder / "open_clip_pytorch_model.bin")
    return unit_rows(model.encode_text(open_clip.SimpleTokenizer()(TEXTS)).detach().numpy())


def test_folder_gives_the_embeddings_of_its_weights(tmp_path):
    wanted = tiny_clip(tmp_path / "tiny")
    np.testing.assert_allclose(embed(TEXTS[:1], str(tmp_path / "tiny")), wanted[:1], atol=1e-5)
    np.testing.assert_allclose(embed(TEXTS, str(tmp_path / "tiny")), wanted, atol=1e-5)


def test_named_weights_get_the_activation_they_were_trained_with(tmp_path, monkeypatch):
    wanted = tiny_clip(tmp_path / "tiny", quick_gelu=True)
    weights = {"file": str(tmp_path / "tiny" / "open_clip_pytorch_model.bin"), "quick_gelu": True}
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "Tiny", tiny_config())
    monkeypatch.setitem(open_clip.pretrained._PRETRAINED, "Tiny", {"openai": weights})
    np.testing.assert_allclose(embed(TEXTS, "clip:Tiny/openai"), wanted, atol=1e-5)


def test_folder_without_weights_is_an_error_and_not_a_random_model(tmp_path):
    tiny_clip(tmp_path / "tiny")
    (tmp_path / "tiny" / "open_clip_pytorch_model.bin").unlink()
    with pytest.raises(ModelError, match="Required pretrained weights"):
        embed(TEXTS, str(tmp_path / "tiny"))


@pytest.mark.parametrize("name", ["clip:ViT-B-32", "clip:ViT-B-32/nobody", "clip:"])
def test_name_without_known_weights_is_an_error(name):
    with pytest.raises(ModelError, match="no such architecture and weights"):
        embed(TEXTS, name)


def test_labels_and_captions_may_have_spaces_of_their_own_which_the_receiver_must_name(tmp_path):
    for name, seed, size in (("labels", 0, 24), ("captions", 1, 16), ("other", 2, 24)):
        tiny_clip(tmp_path / name, seed, size)
    spaces = {"text_model": str(tmp_path / "labels"), "caption_text_model": str(tmp_path / "captions")}
    with pytest.warns(eegcodec.Note, match="optimistic"):
        model = eegcodec.train(
            easy_folder(tmp_path, pictures=False),
            profile="paper",
            epochs=6,
            width=0.03,
            learning_rate=3e-3,
            captioner="retrieval",
            **spaces,
        )
    trials, _, captions = easy_trials(seed=1)
    data = eegcodec.encode(trials, model)
    results = eegcodec.decode(data, model=model, guess=True)
    assert np.mean([result.caption == caption for result, caption in zip(results, captions, strict=True)]) > 0.8
    assert str(tmp_path).encode() not in model.manifest.pack()

    def with_new_label(text_model):
        return eegcodec.decode(data, "label", model=model, guess=True, labels=["cat", "zebra"], text_model=text_model)

    assert "cat" in {result.label for result in with_new_label(spaces["text_model"])}
    with pytest.raises(InputError, match="Name that text model"):
        with_new_label(None)
    with pytest.raises(InputError, match="is not the text model"):
        with_new_label(str(tmp_path / "other"))
