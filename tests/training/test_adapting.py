from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eegcodec
from eegcodec.data.fingerprints import among, fingerprints
from eegcodec.readers.folder import write_folder
from eidbench.adaptation import accuracy
from toy import toy

pytest.importorskip("torch")

WEAK = 0.3


@pytest.fixture(scope="module")
def earlier():
    return eegcodec.train(toy(300, strength=WEAK))


@pytest.mark.filterwarnings("ignore:The model is no better than chance")
def test_a_model_adapted_from_few_trials_beats_one_trained_on_them_alone(run, earlier):
    few, unseen = replace(toy(15, seed=1, strength=WEAK), runs=None), toy(300, seed=2, strength=WEAK)
    earlier.save("earlier.eidm")
    Path("few").mkdir()
    write_folder("few", few)
    run("train", "few", "--from", "earlier.eidm", "-o", "adapted.eidm")
    adapted = eegcodec.load_model("adapted.eidm")
    assert accuracy(adapted, unseen) > accuracy(eegcodec.train(few), unseen) + 0.1
    assert among(np.r_[earlier.fingerprints, fingerprints(few.trials.data)], adapted.fingerprints).all()


def test_adapting_needs_new_trials_of_the_same_labels(earlier):
    with pytest.raises(eegcodec.EidError, match="was trained on 300 of the trials"):
        eegcodec.train(toy(300, strength=WEAK), base=earlier)
    new = toy(30, seed=1)
    with pytest.raises(eegcodec.EidError, match="has the new label '7 Hz'"):
        eegcodec.train(replace(new, labels=("7 Hz", *new.labels[1:])), base=earlier)


def test_a_model_trained_up_to_captions_holds_no_pictures(tmp_path):
    model = eegcodec.train(toy(pictures=tmp_path), level="caption")
    assert set(model.manifest.layers) == {"ocl", "icl"}
    assert not [name for name in model.manifest.members if name.startswith(("gallery", "scl"))]
