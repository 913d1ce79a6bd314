import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eegcodec
from eegcodec.data.fingerprints import fingerprints
from eegcodec.data.folds import fold_numbers
from eegcodec.readers import read_dataset
from eegcodec.readers.folder import write_folder
from eidbench.adaptation import accuracy
from eidformat.errors import InputError
from toy import toy

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return tmp_path_factory.mktemp("pictures")


@pytest.fixture(scope="module")
def layered(pictures):
    """Trained with a test split whose trials, captions and pictures are all foreign."""
    dataset, foreign = toy(150, pictures=pictures), tuple(row >= 144 for row in range(150))
    columns = {
        "captions": tuple("secret" if hidden else text for hidden, text in zip(foreign, dataset.captions, strict=True)),
        "images": tuple(
            Path("absent.png") if hidden else path for hidden, path in zip(foreign, dataset.images, strict=True)
        ),
        "splits": tuple("test" if hidden else "train" for hidden in foreign),
    }
    return eegcodec.train(replace(dataset, **columns)), dataset


def test_three_layers_decode_unseen_trials_even_where_a_label_spans_opposite_phases(layered, pictures):
    model, unseen = layered[0], toy(60, seed=1, pictures=pictures)
    results = eegcodec.decode(eegcodec.encode(unseen.trials, model), "image", model=model)
    answers = [(result.label, result.caption, result.image_source) for result in results]
    truth = zip(unseen.labels, unseen.captions, (f"retrieved: {path.name}" for path in unseen.images), strict=True)
    assert np.mean([answer == wanted for answer, wanted in zip(answers, truth, strict=True)]) > 0.9
    assert model.manifest.scores["balanced_accuracy"] > 0.9


def test_nothing_of_a_test_row_enters_the_model(layered):
    model, dataset = layered
    assert "secret" not in model.file.texts("captions/texts")
    known = np.isin(fingerprints(dataset.trials.data), model.fingerprints)
    assert known.tolist() == [True] * 144 + [False] * 6


def test_a_trained_model_does_not_know_flat_trials_or_white_noise(layered):
    model, dataset = layered
    noise = np.random.default_rng(0).normal(0, dataset.trials.data.std(), (200, 4, 100))
    for trials in (noise, np.zeros((5, 4, 100))):
        assert all(result.unknown for result in eegcodec.decode(eegcodec.encode(trials, model), model=model))


def test_the_command_trains_reports_and_stores_a_label_only_model_within_its_budget(run):
    Path("data").mkdir()
    write_folder("data", toy())
    report = run("train", "data", "-o", "me.eidm", "--bits", 3).stdout
    assert "chance 33.3%" in report
    np.save("new.npy", toy(300, seed=1).trials.data)
    run("encode", "new.npy", "-o", "new.eid", "--model", "me.eidm")
    assert Path("new.eid").stat().st_size <= 20 + 300 * 3.2 / 8
    decoded = [json.loads(line)["label"] for line in run("decode", "new.eid", "--json").stdout.splitlines()]
    assert np.mean(np.array(decoded) == toy(300, seed=1).labels) > 0.9
    assert (
        "without captions"
        in run("encode", "new.npy", "-o", "x.eid", "--model", "me.eidm", "--level", "caption", code=1).stderr
    )


def test_a_seed_repeats_a_model_and_arrays_in_volts_with_a_dead_channel_train():
    dataset, unseen = toy(), toy(60, seed=1)
    data, new = (part.trials.data * np.array([0, 1e-6, 1e-6, 1e-6])[:, None] for part in (dataset, unseen))
    first, second = (eegcodec.train(data, dataset.labels, sfreq=100, seed=3) for _ in range(2))
    assert first.id == second.id
    assert accuracy(first, replace(unseen, trials=replace(unseen.trials, data=new))) > 0.9


def test_a_model_of_noise_and_a_block_design_are_both_reported():
    dataset = toy(strength=0)
    with pytest.warns(eegcodec.Note) as notes:
        eegcodec.train(replace(dataset, labels=tuple(sorted(dataset.labels))))
    said = " ".join(str(note.message) for note in notes)
    assert "no better than chance" in said
    assert "own block of time" in said


def test_folds_hold_whole_runs_or_else_contiguous_stretches():
    dataset = toy(120)
    runs = tuple(str(row % 8) for row in range(120))
    folds = fold_numbers(replace(dataset, runs=runs))
    assert len(set(zip(runs, folds, strict=True))) == 8
    assert set(folds) == set(range(5))
    assert fold_numbers(replace(dataset, runs=None)).tolist() == np.repeat(range(5), 24).tolist()


def test_data_that_cannot_train_a_model_is_refused_with_the_cause():
    dataset = toy()
    with pytest.raises(InputError, match="at least 10 trials and 2 labels"):
        eegcodec.train(replace(dataset, labels=("same",) * 120))
    dataset.trials.data[7, 2, 3] = np.nan
    with pytest.raises(InputError, match="trial 7, channel 2"):
        eegcodec.train(dataset)


def test_a_text_model_that_cannot_be_had_is_an_error(tmp_path):
    with pytest.raises(eegcodec.EidError, match="Cannot load the text model"):
        eegcodec.train(toy(), text_model=str(tmp_path))


def test_real_flicker_in_a_run_never_seen_is_decoded_far_above_chance(real_data):
    dataset = read_dataset(real_data / "trials/flicker32")
    held = np.array(dataset.runs) == "5"
    assert accuracy(eegcodec.train(dataset.select(~held)), dataset.select(held)) > 0.6
