"""The generative captioner, on simulated captions. It needs the train extra only."""

import os

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("onnxscript")

import torch

import eegcodec
from eegcodec.embeddings.clip import CLIP_FOR_CAPTIONS
from eegcodec.embeddings.text import DEFAULT_TEXT_MODEL, embed
from eegcodec.model.loaded import Model
from eegcodec.semantic.captions import GENERATIVE, CaptionReader
from eegcodec.simulation.stimuli import random_stimuli
from eegcodec.training.captioner import captioner_members, read_corpus
from eegcodec.training.options import Options
from eegcodec.training.targets import Texts
from eidformat.errors import InputError
from eidformat.manifest import Manifest
from training.paper.easy import easy_folder, easy_trials

ON_REQUEST = pytest.mark.skipif(not os.environ.get("EIDCODEC_TEST_FULL_WIDTH"), reason="set EIDCODEC_TEST_FULL_WIDTH=1")


def reader_for(captions, corpus=(), text_model=DEFAULT_TEXT_MODEL):
    """A model that holds nothing but a captioner."""
    texts = Texts.of(tuple(captions), text_model)
    torch.manual_seed(0)
    members = texts.caption_members(texts.vectors) | captioner_members(texts, list(corpus), None, Options())
    manifest = Manifest("paper", 1, 8, ["a", "b"], {"ocl": [], "icl": []}, text_model, captioner=GENERATIVE)
    return CaptionReader(Model.build(manifest, members))


@pytest.mark.parametrize("text_model", [DEFAULT_TEXT_MODEL, pytest.param(CLIP_FOR_CAPTIONS, marks=ON_REQUEST)])
def test_true_embeddings_of_unseen_captions_give_those_captions(text_model):
    """No test caption is trained on, and for some the object was never even seen in that colour."""
    seen, fresh = (random_stimuli(count, np.random.default_rng(seed)) for seed, count in ((0, 2000), (1, 1000)))
    withheld = {(stimulus.kind, stimulus.colour) for stimulus in fresh[:20]}
    training = {stimulus.caption for stimulus in seen if (stimulus.kind, stimulus.colour) not in withheld}
    unseen = {s.caption: (s.kind, s.colour) in withheld for s in fresh if s.caption not in training}

    written = reader_for(training, text_model=text_model).captions(embed(list(unseen), text_model))

    right, new_pair = np.array(written) == np.array(list(unseen)), np.array(list(unseen.values()))
    print(f"Trained on {len(training)}. Exactly right: {right.mean():.1%} of {len(right)} unseen captions,", end=" ")
    print(f"{right[new_pair].mean():.1%} of the {new_pair.sum()} with an unseen pair of object and colour.")
    assert right.mean() >= 0.8
    assert right[new_pair].mean() >= 0.8


def test_corpus_teaches_words_that_no_training_caption_has(tmp_path):
    wanted = ["A zebra's stripes, up close.", "two trams in Zürich"]
    path = tmp_path / "corpus.txt"
    path.write_text("\n\n".join(wanted), "utf-8-sig")
    reader = reader_for(["a red cat", "a blue dog"], read_corpus(path))
    assert reader.captions(embed([*wanted, "a red cat"])) == [*wanted, "a red cat"]


@pytest.mark.parametrize(
    ("content", "cause"), [(b" \n", "is empty"), (b"\xff\xfe\x00", "as text"), (None, "Cannot read")]
)
def test_unusable_corpus_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "corpus.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path / "corpus.txt")


def test_compact_model_writes_its_captions_when_asked_to(tmp_path):
    model = eegcodec.train(easy_folder(tmp_path, pictures=False), captioner="generative")
    trials, _, captions = easy_trials(seed=1)
    decoded = eegcodec.decode(eegcodec.encode(trials, model), "caption", model=model, guess=True)
    assert model.manifest.captioner == GENERATIVE
    assert np.mean([result.caption == caption for result, caption in zip(decoded, captions, strict=True)]) > 0.8
