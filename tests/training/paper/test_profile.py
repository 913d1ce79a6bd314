"""A narrow paper model, from training to the bytes of a file and back."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("compressai")

from click.testing import CliRunner

import eegcodec
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.embeddings.text import DEFAULT_TEXT_MODEL
from eegcodec.readers import read_dataset
from eegcodec.semantic.decoder import open_eid
from eegcodec.training.options import Options
from eegcodec.training.trainer import train_models
from eegcodec.truncation import truncated
from eidcli.main import main
from eidformat.errors import InputError
from training.paper.agreement import check_agreement, kept_codecs
from training.paper.easy import easy_folder, easy_trials

NARROW = Options("paper", text_model=DEFAULT_TEXT_MODEL, epochs=14, width=0.03, learning_rate=3e-3)
TRIALS, LABELS, CAPTIONS = easy_trials(seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return easy_folder(tmp_path_factory.mktemp("easy"))


@pytest.fixture(scope="module")
def trained(folder):
    variants = [NARROW, replace(NARROW, conditioning=False, captioner="retrieval")]
    with kept_codecs() as codecs:
        return *train_models(read_dataset(folder), variants, warn=False), codecs


def decoded(model, level, **options):
    return eegcodec.decode(eegcodec.encode(TRIALS, model, **options), level, model=model, guess=True)


def share_right(results, field, truth):
    return np.mean([getattr(result, field) == wanted for result, wanted in zip(results, truth, strict=True)])


def test_fresh_trials_decode_to_their_label_caption_and_thumbnail(trained):
    results = decoded(trained[0], "thumbnail")
    assert share_right(results, "label", LABELS) > 0.9
    assert share_right(results, "caption", CAPTIONS) > 0.8
    assert np.mean([result.confidence for result in results]) > 0.9
    thumbnails = np.array([result.thumbnail for result in results])
    red = thumbnails[:, :16, :, 0].mean(axis=(1, 2)) > thumbnails[:, :16, :, 2].mean(axis=(1, 2))
    assert np.mean(red == ["red" in caption for caption in CAPTIONS]) > 0.9
    assert thumbnails[:, 16:].mean() > 240


def test_graphs_and_bits_agree_with_torch_and_compressai(trained):
    check_agreement(trained[0], trained[2], TRIALS)


@pytest.mark.filterwarnings("ignore:The file's model is not here")
def test_scl_decodes_without_the_icl(trained):
    model = trained[0]
    whole, without = eegcodec.encode(TRIALS, model), eegcodec.encode(TRIALS, model, layers="ocl,scl")
    assert b"".join(truncated(open_eid(whole), layers="ocl,scl")) == without
    for full, bare in zip(decoded(model, "thumbnail"), decoded(model, "image", layers="ocl,scl"), strict=True):
        assert bare.caption is None
        assert np.array_equal(full.thumbnail, bare.thumbnail)


def test_ablation_changes_only_the_icl(trained):
    conditioned, ablated, _ = trained
    assert conditioned.network("icl/decoder").inputs == ["latent", "ocl"]
    assert ablated.network("icl/decoder").inputs == ["latent"]
    for member in ("ocl/encoder.onnx", "scl/decoder.onnx"):
        assert conditioned.manifest.members[member] == ablated.manifest.members[member]
    assert share_right(decoded(ablated, "caption"), "caption", CAPTIONS) > 0.8


def test_receiver_can_bring_labels_that_the_model_never_saw(trained):
    data = eegcodec.encode(TRIALS, trained[0])
    synonyms = {"cat": "kitten", "dog": "puppy", "fish": "salmon"}
    results = eegcodec.decode(data, "label", model=trained[0], guess=True, labels=list(synonyms.values()))
    assert share_right(results, "label", [synonyms[label] for label in LABELS]) > 0.8


def test_captions_are_written_without_torch(trained, tmp_path):
    trained[0].save(tmp_path / "paper.eidm")
    np.save(tmp_path / "trial.npy", TRIALS[0])
    script = (
        "import sys, eegcodec\n"
        "data = eegcodec.encode('trial.npy', 'paper.eidm')\n"
        "print(eegcodec.decode(data, model='paper.eidm', guess=True)[0].caption, 'torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.strip() == f"{decoded(trained[0], 'caption')[0].caption} False"


def test_model_holds_no_path_of_the_machine(trained, folder):
    for member in trained[0].manifest.members:
        data = trained[0].file.read(member)
        assert not any(path.encode() in data for path in (str(folder), sys.prefix, *eegcodec.__path__))


def test_train_does_not_call_validation_trials_held_out_and_resumes_to_the_same_model(tmp_path):
    np.save(tmp_path / "trials.npy", TRIALS)
    (tmp_path / "trials.csv").write_text("\n".join(["label", *LABELS]))
    command = ["train", str(tmp_path), "--profile", "paper", "--epochs", "1", "--width", "0.02"]
    command += ["--text-model", DEFAULT_TEXT_MODEL, "--checkpoint", str(tmp_path / "saved")]
    first, second = (CliRunner().invoke(main, [*command, "-o", str(tmp_path / name)]) for name in "ab")
    assert "Validation balanced accuracy" in first.stdout
    assert "optimistic" in first.stderr
    assert "Resuming" in second.stderr
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()

    np.save(tmp_path / "trials.npy", TRIALS[::-1])
    other = CliRunner().invoke(main, [*command, "-o", str(tmp_path / "c")])
    assert other.exit_code == 1
    assert "differs in its data" in other.stderr


def test_scl_too_large_for_a_model_file_is_refused_before_training(folder):
    trials = np.random.default_rng(0).normal(size=(10, 128, 1000)).astype(np.float32)
    dataset = Dataset(Trials(trials), ("a", "b") * 5, images=(folder / "red.png",) * 10)
    with pytest.raises(InputError, match=r"Use width=0\.8"):
        next(train_models(dataset, [replace(NARROW, width=None)]))
