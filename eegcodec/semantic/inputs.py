"""Reads whatever a caller gives as trials, cut as a model's own training trials were."""

from dataclasses import replace

from eegcodec.data.dataset import UNITS, Trials
from eegcodec.model.loaded import Model
from eegcodec.readers import is_recording, read_trials
from eegcodec.readers.events import Events
from eegcodec.support.errors import UsageError
from eidformat.errors import InputError


def read_input(
    source: object,
    model: Model | None,
    *,
    unit: str | None = None,
    events: Events | None = None,
    subject: str | int | None = None,
    split: str | None = None,
) -> Trials:
    check_unit(unit)
    preprocessing = model.manifest.preprocessing if model else None
    if model and preprocessing is None and is_recording(source):
        raise InputError(
            f"Model {model.id} was trained on trials that were already cut, so it cannot filter and cut a recording "
            "in the same way.\nTrain on the recordings themselves, or encode trials cut like its training data."
        )
    trials = read_trials(source, events=events, preprocessing=preprocessing, subject=subject, split=split)
    if unit and trials.unit not in (None, unit):
        raise InputError(f"{trials.name} states that it is in {trials.unit}, but the unit given is {unit}.")
    return replace(trials, unit=unit) if unit else trials


def check_unit(unit: str | None) -> None:
    if unit is not None and unit not in UNITS:
        raise UsageError(f"The unit must be one of {', '.join(UNITS)}; got {unit!r}.")
