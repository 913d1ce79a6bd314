"""The published sizes, with OpenAI's CLIP. It downloads 2.3 GB and takes minutes, so it runs only on request."""

import os

import numpy as np
import pytest

if not os.environ.get("EIDCODEC_TEST_FULL_WIDTH"):
    pytest.skip("set EIDCODEC_TEST_FULL_WIDTH=1", allow_module_level=True)
pytest.importorskip("compressai")

import eegcodec
from eegcodec.simulation.datasets import simulate
from eidformat.container import SEMANTIC
from training.paper.agreement import check_agreement, kept_codecs


@pytest.mark.filterwarnings("ignore::eegcodec.Note")
def test_full_width_model_trains_exports_and_round_trips(tmp_path):
    simulate(tmp_path / "train", trials=80, seed=0)
    simulate(tmp_path / "fresh", trials=70, seed=1)
    with kept_codecs() as codecs:
        eegcodec.train(tmp_path / "train", profile="paper", epochs=2).save(tmp_path / "full.eidm")
    model, trials = eegcodec.load_model(tmp_path / "full.eidm"), np.load(tmp_path / "fresh" / "trials.npy")

    assert [model.prior(kind).size for kind in SEMANTIC] == [512, 512, 2048]
    assert model.file.array("labels/anchors", np.float32, None, None).shape[1] == 768
    assert model.file.array("captions/anchors", np.float32, None, None).shape[1] == 512
    check_agreement(model, codecs, trials)
    decoded = eegcodec.decode(eegcodec.encode(trials, model), "thumbnail", model=model, guess=True)
    assert len(decoded) == len(trials)
    assert all(result.label and result.caption and result.thumbnail.shape == (32, 32, 3) for result in decoded)
