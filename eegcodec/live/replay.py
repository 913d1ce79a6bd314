"""Trials from a file, given out as if they were happening."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.readers.events import Events
from eegcodec.semantic.matching import check_scale, match
from eegcodec.support.files import PathLike

if TYPE_CHECKING:
    from eegcodec.preprocessing.cutter import Cut, Cutter

Timed = Iterator[tuple[np.ndarray, float]]  # matched trials, each 1 × channels × samples, with its event's seconds

_BLOCK = 0.02  # seconds of real time


def replay_trials(trials: Trials, model: Model, pace: float, speed: float) -> Timed:
    """`pace` trials a second, played `speed` times as fast. Trials that do not fit the model are refused at once."""
    matched = match(trials, model)
    check_scale(trials, matched, model)

    def play() -> Timed:
        start = time.monotonic()
        for row in range(len(matched)):
            _wait(start + row / pace / speed)
            yield next(matched.batches(row, row + 1)), row / pace

    return play()


def replay_recording(path: PathLike, model: Model, events: Events | None, speed: float) -> Timed:
    from eegcodec.readers.cutting import open_playback  # MNE is slow to import

    playback = open_playback(path, model.manifest.preprocessing, events)

    def play() -> Timed:
        start = time.monotonic()
        for seconds, cuts in playback.play(None if math.isinf(speed) else _BLOCK * speed):
            _wait(start + seconds / speed)
            yield from ((matched_cut(cut, playback.cutter, model), cut.onset) for cut in cuts)

    return play()


def matched_cut(cut: Cut, cutter: Cutter, model: Model) -> np.ndarray:
    trials = Trials(cut.data[None], cutter.settings.rate, cutter.tmin, "uV", cutter.settings.channels, name=cutter.name)
    return next(match(trials, model).batches())


def _wait(until: float) -> None:
    time.sleep(max(0.0, until - time.monotonic()))
