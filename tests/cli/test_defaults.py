"""Defaults that once lost, leaked or blocked something."""

import os
from pathlib import Path

import numpy as np
import pytest

import eegcodec
from small_model import small_model, small_trials

STEERING = "\x1b]0;title\x07\x9b2J"


def test_force_leaves_no_picture_of_an_earlier_file_and_keeps_the_users_own(run, fresh):
    Path("many.eid").write_bytes(eegcodec.encode(fresh[:12]))
    Path("few.eid").write_bytes(eegcodec.encode(fresh[:2]))
    run("decode", "many.eid", "--level", "thumbnail", "-o", "pictures")
    Path("pictures/mine.png").write_bytes(b"mine")
    run("decode", "few.eid", "--level", "thumbnail", "-o", "pictures", "--force")
    assert sorted(os.listdir("pictures")) == ["mine.png", "trial-0.png", "trial-1.png"]  # noqa: PTH208


def test_force_leaves_no_picture_of_an_earlier_simulation(run):
    run("simulate", "data", "--trials", 6)
    run("simulate", "data", "--trials", 2, "--seed", 9, "--force")
    assert len(list(Path("data/images").iterdir())) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs permissions")
def test_force_keeps_a_private_file_private(run, sample):
    Path("a.eid").write_bytes(sample)
    Path("labels.csv").touch(0o600)
    run("decode", "a.eid", "-o", "labels.csv", "--force")
    status = Path("labels.csv").stat()
    assert status.st_size and status.st_mode & 0o777 == 0o600


@pytest.mark.parametrize("default", ["other.eidm", "absent.eidm"])
def test_default_model_blocks_neither_a_waveform_nor_another_models_file(run, sample, monkeypatch, default):
    small_model().save("other.eidm")
    Path("demo.eid").write_bytes(sample)
    np.save("signal.npy", signal := np.random.default_rng(0).normal(size=(5, 300)))
    monkeypatch.setenv("EIDCODEC_MODEL", default)
    assert "gives no labels" in run("encode", "signal.npy", "-o", "signal.eid", "--lossless").stderr
    assert np.array_equal(eegcodec.decode("signal.eid"), signal)
    assert len(run("decode", "demo.eid").stdout.splitlines()) == 3
    run("encode", "signal.npy", "-o", "labels.eid", code=1)


def test_default_model_still_labels_and_decodes_what_it_fits(run, monkeypatch):
    small_model().save("other.eidm")
    np.save("trials.npy", small_trials(4))
    monkeypatch.setenv("EIDCODEC_MODEL", "other.eidm")
    run("encode", "trials.npy", "-o", "both.eid", "--lossless")
    assert len(run("decode", "both.eid").stdout.splitlines()) == 4


@pytest.mark.skipif(os.name != "posix", reason="needs control codes in a file's name")
@pytest.mark.parametrize(
    ("arguments", "code"),
    [(("verify", "{}.eid"), 0), (("decode", "{}.npy"), 1), (("truncate", "{}.eid", "--level", "label", "-o", "{}"), 0)],
)
def test_control_codes_in_a_name_never_reach_the_terminal(run, sample, arguments, code):
    Path(f"{STEERING}.eid").write_bytes(sample)
    output = run(*(argument.format(STEERING) for argument in arguments), code=code).output
    assert "title" in output and not set(output) & set("\x1b\x07\x9b")


@pytest.mark.parametrize(
    ("shape", "labels", "cause"), [((10, 4097, 8), 2, "4,097 channels"), ((65_537, 1, 8), 65_537, "65,537 labels")]
)
def test_training_refuses_what_no_model_could_hold_before_any_fitting(shape, labels, cause, notes):
    with pytest.raises(eegcodec.EidError, match=cause):
        eegcodec.train(np.ones(shape, np.float32), np.arange(shape[0]) % labels, sfreq=100)
