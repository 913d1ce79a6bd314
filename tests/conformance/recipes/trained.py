"""Trained models: each kind of captioner, the paper profile, and one for photographs. Needs the paper extra."""

import json
import tempfile
import zlib
from pathlib import Path
from unittest.mock import patch

import numpy as np

import eegcodec
from conformance.manifest import read_manifest
from conformance.recipes import SMALL, Vector, stored_model
from conformance.recipes.models import _model, _npy
from photographs import photographs, small_image_model
from small_model import small_trials
from training.paper.easy import easy_folder, easy_trials

CONSENSUS = "ordinary/consensus_captioner.eidm"
PHOTOGRAPHS = "ordinary/version_2_for_photographs.eidm"
TRAINED = {
    "ordinary/generative_captioner.eidm": {"captioner": "generative", "level": "caption", "bits": (4, 4)},
    "ordinary/paper_profile.eidm": {
        "profile": "paper",
        "text_model": "all-MiniLM-L6-v2",
        "epochs": 30,
        "width": 0.008,
        "learning_rate": 5e-3,
    },
}
TINY_TRANSFORMER = (16, 1)  # width and depth
TEXT_SIZE = 12


def vectors():
    yield from _consensus()
    yield from _for_photographs()
    trials, labels, captions = (part[:8] for part in easy_trials(seed=1))
    for name, options in TRAINED.items():
        if name not in read_manifest():
            yield Vector(name, _trained(options))
        data = eegcodec.encode(trials, stored_model(name))
        yield Vector(name.removesuffix("m"), data, name, labels=labels, captions=captions)


def _consensus():
    """Three captions lie close together and one apart, so the likeliest is often not the most central."""

    small = stored_model(SMALL)
    members = {name: small.file.read(name) for name in small.manifest.members}
    anchors = np.array([[1, 0, 0, 0], [0.8, 0.6, 0, 0], [0.8, 0, 0.6, 0], [0, 0, 0, 1]])
    members["captions/anchors.npy"] = _npy(anchors, "<f4")
    yield Vector(CONSENSUS, _model(json.loads(small.manifest.pack()) | {"captioner": "consensus"}, members))
    yield Vector(CONSENSUS.removesuffix("m"), eegcodec.encode(small_trials(24), stored_model(CONSENSUS)), CONSENSUS)


def _for_photographs():
    with tempfile.TemporaryDirectory() as folder:
        dataset = photographs(Path(folder), 32, 8, seed=1, noise=0.5, labels=4)
        if PHOTOGRAPHS not in read_manifest():
            with small_image_model(folder), patch("eegcodec.training.targets.embed", _word_vectors):
                eegcodec.train(dataset, image_model="small").save(Path(folder, "model.eidm"))
            yield Vector(PHOTOGRAPHS, Path(folder, "model.eidm").read_bytes())
        shown = dataset.select(np.arange(48))
        data = eegcodec.encode(shown, stored_model(PHOTOGRAPHS), average="image")
    yield Vector(PHOTOGRAPHS.removesuffix("m"), data, PHOTOGRAPHS, labels=list(shown.labels[::8]))


def _trained(options):
    """The text model and the captioner are shrunk to keep the vector small; the graphs are built as ever."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("eegcodec.training.targets.embed", _word_vectors),
        patch("eegcodec.training.captioner._SMALL", TINY_TRANSFORMER),
        patch("eegcodec.training.captioner._LEAST_STEPS", 1500),
    ):
        eegcodec.train(easy_folder(Path(folder)), **options).save(Path(folder, "model.eidm"))
        return Path(folder, "model.eidm").read_bytes()


def _word_vectors(texts, text_model):
    def vector(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=TEXT_SIZE)

    sums = np.array([sum(map(vector, text.split()[-2:])) for text in texts], np.float32)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)
