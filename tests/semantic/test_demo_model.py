import subprocess
import sys

import numpy as np
import pytest

import eegcodec
from eegcodec.data.pictures import read_picture, thumbnail_of
from eegcodec.readers import read_dataset
from eegcodec.simulation.datasets import simulate
from eidformat.container import MAX_CHUNK_TRIALS
from small_model import small_model, small_trials


@pytest.fixture(scope="module")
def results(fresh):
    return eegcodec.decode(eegcodec.encode(fresh), "image", top=5)


def test_fresh_trials_get_their_labels_with_honest_confidence(simulated, results):
    accuracy = np.mean([a.label == b for a, b in zip(results, read_dataset(simulated).labels, strict=True)])
    assert accuracy > 0.75
    assert np.mean([result.confidence for result in results]) == pytest.approx(accuracy, abs=0.1)


def test_captions_and_thumbnails_carry_more_than_the_label(simulated, results):
    dataset = read_dataset(simulated)
    endings = [a.caption.split()[-2:] == b.split()[-2:] for a, b in zip(results, dataset.captions, strict=True)]
    assert np.mean(endings) > 0.7
    truth = np.array([thumbnail_of(read_picture(path)) for path in dataset.images], float)
    assert np.square([result.thumbnail for result in results] - truth).mean() < 0.6 * truth.var(axis=0).mean()


def test_bits_stay_within_the_limits(fresh):
    for level, bits, single in (("label", 24, 24), ("caption", 96, 96), ("image", 400, 96)):
        assert 8 * len(eegcodec.encode(fresh, level=level)) / len(fresh) <= bits
        assert np.mean([len(eegcodec.encode(trial, level=level)) for trial in fresh[:20]]) <= single


def test_alternatives_are_ranked(results):
    confidences = np.array([[confidence for _, confidence in result.top] for result in results])
    assert confidences.shape == (80, 5)
    assert (np.diff(confidences) <= 0).all()


def test_the_receiver_can_narrow_the_list_or_bring_new_words(simulated, fresh):
    truth = np.array(read_dataset(simulated).labels)
    right = truth == [result.label for result in eegcodec.decode(eegcodec.encode(fresh))]
    rows = np.flatnonzero(np.isin(truth, ["dog", "guitar", "plane"]) & right)
    assert len(set(truth[rows])) == 3
    data = eegcodec.encode(fresh[rows])
    assert [r.label for r in eegcodec.decode(data, labels=["DOG", "Guitar", "plane"])] == [
        {"dog": "DOG", "guitar": "Guitar"}.get(label, label) for label in truth[rows]
    ]
    words = {"dog": "puppy", "guitar": "banjo", "plane": "aircraft"}
    assert [r.label for r in eegcodec.decode(data, labels=list(words.values()))] == [words[t] for t in truth[rows]]


def test_a_stack_longer_than_a_chunk_keeps_its_trials_in_order():
    model, labels = small_model(), []
    stack = small_trials(MAX_CHUNK_TRIALS + 50)
    for part in np.array_split(stack, 7):  # each fits in one chunk
        labels += [result.top for result in eegcodec.decode(eegcodec.encode(part, model), model=model, guess=True)]
    results = eegcodec.decode(eegcodec.encode(stack, model), model=model, guess=True)
    assert len(set(labels[MAX_CHUNK_TRIALS:])) > 2
    assert [result.trial for result in results] == list(range(len(stack)))
    assert [result.top for result in results] == labels


def test_using_the_demo_model_says_that_it_is_simulated(sample):
    with pytest.warns(eegcodec.Note, match="simulated"):
        eegcodec.decode(sample)


def test_encoding_and_decoding_import_nothing_heavy(simulated):
    script = (
        "import sys, eegcodec; eegcodec.decode(eegcodec.encode(sys.argv[1]), 'image');"
        "print(sorted({'torch', 'numba', 'scipy', 'mne', 'onnx', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, simulated], text=True).strip() == "[]"


def test_a_seed_repeats_the_simulation_and_another_gives_fresh_trials(tmp_path):
    for name, seed in (("a", 3), ("b", 3), ("c", 4)):
        simulate(tmp_path / name, 4, seed)
    a, b, c = (read_dataset(tmp_path / name) for name in "abc")
    assert a.trials.data.shape == (4, 128, 440)
    assert np.array_equal(a.trials.data, b.trials.data)
    assert a.captions == b.captions != c.captions


def test_a_file_that_the_first_bundled_model_wrote_still_decodes():
    data = bytes.fromhex(
        "4549440107d6bb6c9f80000205be6987f5d649f22def8100020a5fb444c36461"
        "4385c225048f1f7582000208e1fca018b042efa7386f37f9"
    )
    assert [(each.label, each.caption, each.image_source) for each in eegcodec.decode(data, "image")] == [
        ("spider", "a small orange spider at the bottom left", "retrieved: spider-01651.png"),
        ("drum", "a small blue drum at the top right", "retrieved: drum-00809.png"),
    ]
