"""`encode --average`: one trial for each group of repetitions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import Latents, encoder_inputs, run_encoders
from eegcodec.semantic.matching import Matched
from eegcodec.semantic.screen import screen
from eegcodec.support.errors import plural
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.latents import Flag

_BATCH = 64


def analyse_groups(
    model: Model, matched: Matched, groups: np.ndarray, kinds: Sequence[Kind], repetitions: int = 1
) -> Latents:
    """The latents of each group, given each trial's group from 0. A trial may itself be a mean of `repetitions`.

    The front end's features are averaged, not the waveforms, in which a rhythm that is not locked to the event would
    cancel. A flagged repetition is left out, unless half of its group is flagged, and then the group is.
    """
    flags = np.concatenate([screen(model, batch, repetitions) for batch in matched.batches()])
    tallies = np.zeros((groups.max() + 1, len(Flag)), int)
    np.add.at(tallies, (groups, flags), 1)
    sound = 2 * tallies[:, Flag.OK] > tallies.sum(axis=1)
    group_flags = np.where(sound, Flag.OK, 1 + tallies[:, 1:].argmax(axis=1))
    used = (flags == Flag.OK) | ~sound[groups]
    if left_out := int(np.count_nonzero(~used)):
        note(f"Left out of the means: {plural(left_out, 'repetition')} unlike the training data.")

    counts = np.bincount(groups[used])[:, None].astype(np.float32)
    means = _means(model, matched, groups, used / counts[groups, 0], kinds) | {"repetitions": counts}

    def batches() -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        for start in range(0, len(counts), _BATCH):
            part = slice(start, start + _BATCH)
            yield group_flags[part], {name: values[part] for name, values in means.items()}

    return run_encoders(model, batches(), kinds)


def first_of_each(trials: Trials, groups: np.ndarray) -> Trials:
    """What a file says of each group's source: the row of its first trial, and no time. It has no samples."""
    first = np.unique(groups, return_index=True)[1]
    rows = first if trials.rows is None else trials.rows[first]
    return replace(trials, data=trials.data[:0], onsets=None, markers=None, rows=rows)


def _means(
    model: Model, matched: Matched, groups: np.ndarray, shares: np.ndarray, kinds: Sequence[Kind]
) -> dict[str, np.ndarray]:
    """Of those inputs that an encoder takes."""
    taken = {name for kind in kinds for name in model.network(f"{kind.name.lower()}/encoder").inputs}
    means: dict[str, np.ndarray] = {}
    start = 0
    for batch in matched.batches():
        inputs = encoder_inputs(model, batch)
        for name in taken & {"trials", "features"} & set(inputs):
            if name not in means:
                means[name] = np.zeros((groups.max() + 1, *inputs[name].shape[1:]), np.float32)
            for row in np.flatnonzero(shares[start : start + len(batch)]):
                means[name][groups[start + row]] += shares[start + row] * inputs[name][row]
        start += len(batch)
    return means
