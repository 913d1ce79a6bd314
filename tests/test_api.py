"""The Python functions show their options, refuse those that cannot apply, and speak of keywords."""

import inspect
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest

import eegcodec
from eegcodec.decoding import DecodeOptions
from eegcodec.encoding import EncodeOptions
from eegcodec.preprocessing import Preprocessing
from eegcodec.support.notes import quiet_libraries
from eegcodec.training.options import Options
from toy import CHANNELS, toy


@pytest.mark.parametrize(
    ("function", "options"),
    [(eegcodec.encode, EncodeOptions), (eegcodec.decode, DecodeOptions), (eegcodec.train, Options)],
)
def test_signature_names_every_option(function, options):
    parameters = inspect.signature(function).parameters
    assert {field.name for field in fields(options)} <= parameters.keys()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"effort": "best"}, "effort= applies only to the waveform"),
        ({"threads": 2}, "threads= applies only to the waveform"),
        ({"level": "label", "layers": "ocl"}, "one of level= and layers="),
        ({"lossless": True, "max_error": 1}, "one of lossless=, max_error="),
    ],
)
def test_encode_refuses_an_option_that_cannot_apply(fresh, options, cause):
    with pytest.raises(eegcodec.EidError, match=cause):
        eegcodec.encode(fresh[0], "demo", **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"level": "signal", "top": 3}, "top= applies only to labels"),
        ({"level": "label", "start": 1}, "start= applies only to level='signal'"),
        ({"steps": 3}, "steps= applies only to renderer='diffusion'"),
        ({"level": "label", "gallery": "."}, "gallery= applies only to level='image'"),
        ({"text_model": "other"}, "text_model= applies only with labels="),
    ],
)
def test_decode_refuses_an_option_that_cannot_apply(sample, options, cause):
    with pytest.raises(eegcodec.EidError, match=cause):
        eegcodec.decode(sample, **options)


def test_train_takes_the_facts_of_a_bare_array():
    dataset = toy(60)
    facts = {"sfreq": 100, "tmin": -0.1, "channels": CHANNELS, "unit": "uV"}
    with pytest.warns(eegcodec.Note, match="subjects"):
        model = eegcodec.train(dataset.trials.data, dataset.labels, subjects=dataset.runs, bits=4, **facts)
    manifest = model.manifest
    assert (manifest.sfreq, manifest.tmin, tuple(manifest.channel_names), manifest.unit) == tuple(facts.values())
    assert manifest.scores["folds"] == 3


def test_train_refuses_the_facts_of_an_array_for_a_folder(simulated):
    with pytest.raises(eegcodec.EidError, match="sfreq= applies only to an array"):
        eegcodec.train(simulated, sfreq=100)


def test_train_refuses_a_filter_for_trials_that_are_cut_already(simulated):
    with pytest.raises(eegcodec.EidError, match="cut into trials already"):
        eegcodec.train(simulated, preprocessing=Preprocessing(band=(8, 30)))


def test_note_points_at_the_callers_line():
    with pytest.warns(eegcodec.Note) as caught:
        eegcodec.encode(np.zeros((3, 50)))
    assert {warning.filename for warning in caught} == {__file__}


def test_quieting_libraries_on_threads_leaves_the_filters_as_they_were():
    def noisy(_):
        with quiet_libraries():
            warnings.warn("a library's", RuntimeWarning, stacklevel=1)

    with warnings.catch_warnings(action="error"):
        before = list(warnings.filters)
        with ThreadPoolExecutor(4) as pool, quiet_libraries():
            list(pool.map(noisy, range(500)))
            assert pool.submit(warnings.warn, "the user's").exception() is not None
        assert warnings.filters == before
