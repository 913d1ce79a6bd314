"""One Model, in other threads and processes."""

import copy
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import eegcodec
from small_model import small_model, small_trials

TRIALS = small_trials(20)
INHERITED = {}


@pytest.fixture(params=["read", "mapped"])
def model(request, tmp_path, monkeypatch):
    if request.param == "mapped":
        monkeypatch.setattr("eegcodec.model.loaded._LARGEST_READ_WHOLE", 0)
    small_model().save(tmp_path / "small.eidm")
    return eegcodec.load_model(tmp_path / "small.eidm")


def answers(model):
    return eegcodec.decode(eegcodec.encode(TRIALS, model), "image", model=model, guess=True)


def inherited_answers(_):
    model = INHERITED["model"]
    for member in 200 * list(model.manifest.members):
        model.file.read(member)
    return answers(model)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_of_a_used_model_gives_its_answers(model, duplicate):
    expected = answers(model)
    assert answers(duplicate(model)) == expected


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, 16 * [model])) == 16 * [answers(small_model())]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_workers_share_a_model(model, monkeypatch):
    monkeypatch.setitem(INHERITED, "model", model)
    expected = answers(model)
    with ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
        assert list(pool.map(inherited_answers, range(6))) == 6 * [expected]
