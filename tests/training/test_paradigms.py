"""The default model on simulated responses of each kind, with no hint of which it is."""

import numpy as np
import pytest

import eegcodec

pytest.importorskip("torch")

RATE, CHANNELS = 128, 8
TIME = np.arange(2 * RATE) / RATE
MIXING = np.random.default_rng(0).normal(size=(CHANNELS, CHANNELS))


def sources(rng, count):
    return rng.normal(size=(count, CHANNELS, len(TIME)))


def flicker_of_any_phase(rng, kinds):
    trials, phases = sources(rng, len(kinds)), rng.uniform(0, 2 * np.pi, (len(kinds), 1))
    trials[:, 0] += 0.6 * np.sin(2 * np.pi * (13 + 1.5 * kinds[:, None]) * TIME + phases)
    return MIXING @ trials


def changed_rhythm(rng, kinds):
    trials = sources(rng, len(kinds))
    trials[np.arange(len(kinds)), kinds] *= 0.6
    return MIXING @ trials


def evoked(rng, kinds, strength=0.5):
    trials = sources(rng, len(kinds))
    trials[:, 0] += strength * np.random.default_rng(1).normal(size=(40, len(TIME)))[kinds]
    return MIXING @ trials


def faint_wave(rng, kinds):
    trials = sources(rng, len(kinds))
    trials[:, 0] += 0.35 * kinds[:, None] * np.exp(-(((TIME - 0.4) / 0.15) ** 2))
    return MIXING @ trials


def answers(model, trials):
    results = eegcodec.decode(eegcodec.encode(trials, model), model=model)
    labels = np.array([-1 if result.unknown else int(result.label.split()[1]) for result in results])
    return labels, np.array([result.confidence or 0 for result in results])


def trained(trials, kinds, **options):
    return eegcodec.train(trials, [f"kind {kind}" for kind in kinds], sfreq=RATE, **options)


@pytest.mark.parametrize("response", [flicker_of_any_phase, changed_rhythm, evoked])
def test_response_of_each_kind_is_learnt_from_few_trials(response):
    rng = np.random.default_rng(0)
    known, new = rng.permutation(60) % 3, rng.integers(3, size=150)
    assert np.mean(answers(trained(response(rng, known), known), response(rng, new))[0] == new) > 0.9


def test_rounding_after_an_average_reference_changes_no_answer():
    rng = np.random.default_rng(0)
    known, new = rng.permutation(80) % 2, rng.integers(2, size=100)
    fitted, tested = (trials - trials.mean(axis=1, keepdims=True) for trials in (evoked(rng, known), evoked(rng, new)))
    model = trained(fitted, known)
    assert answers(model, tested.round(1))[0].tolist() == answers(model, tested)[0].tolist() == new.tolist()


def test_confidence_in_a_rare_label_is_how_often_that_answer_is_right():
    rng = np.random.default_rng(0)
    known, new = ((rng.random(count) < 0.15).astype(int) for count in (1000, 3000))
    labels, confidences = answers(trained(faint_wave(rng, known), known), faint_wave(rng, new))
    assert np.mean(labels[new == 1] == 1) > 0.6
    for label in (0, 1):
        assert confidences[labels == label].mean() == pytest.approx(np.mean(new[labels == label] == label), abs=0.08)


def test_trials_that_hold_no_response_are_seldom_answered_surely():
    rng = np.random.default_rng(0)
    known = rng.permutation(200) % 10
    model = trained(evoked(rng, known), known)
    assert np.mean(answers(model, evoked(rng, known))[1] > 0.9) > 0.8
    assert np.mean(answers(model, evoked(rng, known, 0))[1] > 0.9) < 0.05


@pytest.mark.parametrize(("bits", "least"), [(6, 0.98), (2, 0.2)])
def test_few_bits_name_as_many_winners_as_they_can(bits, least):
    rng = np.random.default_rng(0)
    known, new = rng.permutation(256) % 32, rng.integers(32, size=400)
    model, tested = trained(evoked(rng, known, 1), known, bits=bits), evoked(rng, new, 1)
    assert np.mean(answers(model, tested)[0] == new) > least
    assert 8 * len(eegcodec.encode(tested, model)) / len(new) < bits + 1
