"""The losses, the training loop and its checkpoints."""

import pickle
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("compressai")

import torch

from eegcodec.training.paper import checkpoint, loop
from eegcodec.training.paper.blocks import Standardise
from eegcodec.training.paper.checkpoint import Checkpoint
from eegcodec.training.paper.codecs import picture_codec, text_codec
from eegcodec.training.paper.losses import LOSSES
from eidformat.errors import InputError
from training.paper.easy import ANIMALS, easy_trials

TRIALS, LABELS, _ = easy_trials(seed=0)
LESSON = loop.Lesson(
    "ocl", TRIALS, torch.eye(3), np.array([ANIMALS.index(label) for label in LABELS]), np.arange(96), np.arange(96, 120)
)


def train(path=None, epochs=4, identity=1):
    torch.manual_seed(0)
    codec = text_codec(Standardise(TRIALS, LESSON.training), 32, 0.02, LESSON.targets)
    best = loop.train_codec(codec, LESSON, loop.Schedule(0, epochs, 3e-3), Checkpoint(path, {"seed": identity}), False)
    return codec, best


def same_weights(first, second):
    return all(torch.equal(value, second.state_dict()[name]) for name, value in first.state_dict().items())


def test_losses_are_the_papers():
    decoded, wanted, rate = torch.tensor([[2.0, 0.0]]), torch.tensor([[0.0, 1.0]]), torch.tensor([0.5])
    losses = {layer: float(loss(decoded, wanted, rate)) for layer, loss in LOSSES.items()}
    assert losses == {"ocl": 0.5 + 4e4 * (2.5 + 4), "icl": 0.5 + 40 * (2.5 + 4), "scl": 0.5 + 4e4 * 2.5}


def test_full_width_has_the_shapes_of_the_appendix():
    def shapes(module):
        return [tuple(part.shortcut.weight.shape[::-1]) for part in module if hasattr(part, "shortcut")]

    standardise = Standardise(np.random.default_rng(0).normal(size=(1, 128, 440)), np.arange(1))
    with torch.device("meta"):
        ocl = text_codec(standardise, 440, 1.0, torch.empty(40, 768))
        icl = text_codec(standardise, 440, 1.0, torch.empty(50, 512), torch.empty(40, 768))
        scl = picture_codec(standardise, 440, 1.0, torch.empty(50, 3072))
    assert shapes(ocl.encoder) == shapes(icl.encoder) == [(768, 1000), (1000, 512)]
    assert shapes(ocl.decoder.blocks) == [(512, 1000), (1000, 768), (768, 768)]
    assert shapes(icl.decoder.blocks) == [(512, 1000), (1000, 768), (768, 512)]
    assert [part.scale.weight.shape for part in icl.decoder.modulations] == [(512, 512), (1000, 512), (768, 512)]
    assert shapes(scl.encoder) == [(4096, 3072), (3072, 2048)]
    assert shapes(scl.decoder.blocks) == [(2048, 3072), (3072, 4096), (4096, 3072)]


def test_best_epoch_on_validation_is_kept_and_not_the_last(monkeypatch):
    faults = iter([3.0, 1.0, 2.0, 4.0, 3.0, 1.0])
    monkeypatch.setattr(loop, "_validate", lambda *_: [next(faults)])
    (long, best), (short, _) = train(epochs=4), train(epochs=2)
    assert best == 2
    assert same_weights(long, short)


def test_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    unbroken, best = train()
    train_epoch, epochs = loop._train_epoch, []

    def interrupted_in_the_third(*arguments):
        epochs.append(train_epoch(*arguments))
        if len(epochs) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    monkeypatch.setattr(loop, "_train_epoch", interrupted_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "ocl.pt")
    with pytest.warns(UserWarning, match="after epoch 2"):
        resumed, _ = train(tmp_path / "ocl.pt")
    assert best > 2
    assert len(epochs) == 5
    assert same_weights(resumed, unbroken)


def test_checkpoint_of_other_options_is_refused_and_kept(tmp_path):
    train(tmp_path / "ocl.pt", epochs=1)
    before = (tmp_path / "ocl.pt").read_bytes()
    with pytest.raises(InputError, match="differs in its seed"):
        train(tmp_path / "ocl.pt", epochs=1, identity=2)
    assert (tmp_path / "ocl.pt").read_bytes() == before


def test_checkpoint_cannot_run_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "ocl.pt").write_bytes(pickle.dumps(Toucher(), 2))
    with pytest.raises(InputError, match="not a checkpoint"):
        train(tmp_path / "ocl.pt")
    assert not (tmp_path / "touched").exists()


def test_training_learns_in_the_mixed_precision_that_cuda_uses(monkeypatch):
    full, _ = train(epochs=10)
    monkeypatch.setattr(loop, "mixed_precision", lambda device: True)
    mixed, _ = train(epochs=10)
    assert not same_weights(mixed, full)
    assert np.mean(LESSON.evaluate(mixed, LESSON.validation)[0].argmax(dim=1).numpy() == LESSON.rows[96:]) > 0.9
