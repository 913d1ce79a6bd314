"""From one trial to the bytes that go on the link."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import analyse, pack
from eegcodec.semantic.screen import REASONS
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.numbering import Framer

QUEUE = 1.0  # seconds of the link that upper layers may fill, or the time between trials if that is longer
SHARE = 0.97  # of the bitrate; a link that is always full would never make up for a stall
BEHIND = 5.0  # seconds of backlog from labels alone, at which the user is told


class Sender:
    """With a bitrate, it keeps account of the link's backlog on the clock of the events, and drops upper layers."""

    def __init__(self, model: Model, kinds: Sequence[Kind], bitrate: float | None) -> None:
        self.framer = Framer(model.id)
        self.layers: Counter[Kind] = Counter()  # trials sent with each
        self.unknown: Counter[str] = Counter()
        self._model, self._kinds = model, kinds
        self._byte_time = 8 / (SHARE * bitrate) if bitrate else 0.0
        self._backlog = len(self.framer.announcement()) * self._byte_time  # seconds
        self._last: float | None = None
        self._told = False
        # Loading the networks now keeps it out of the first trial's delay.
        analyse(model, [np.zeros((1, model.manifest.channels, model.manifest.samples), np.float32)], kinds)

    def encode(self, trial: np.ndarray, onset: float) -> bytes:
        """The packet of a matched trial, 1 × channels × samples, at `onset` seconds, and any announcement due."""
        latents = analyse(self._model, [trial], self._kinds)
        payloads = {kind: pack(self._model, latents, kind) for kind in self._kinds}
        time = max(0, round(onset * 1000))
        interval = 0.0 if self._last is None else max(0.0, onset - self._last)
        self._backlog, self._last = max(0.0, self._backlog - interval), onset
        room = max(QUEUE, interval) - self._backlog
        while len(data := self.framer.packet(time, payloads)) * self._byte_time > room and len(payloads) > 1:
            del payloads[max(payloads)]
        data += self.framer.sent(time)
        if self._backlog > BEHIND and len(payloads) == 1 and not self._told:
            note(f"Even with labels alone the link is {math.floor(self._backlog)} s behind. They are all sent.")
            self._told = True
        self._backlog += len(data) * self._byte_time
        self.layers.update(payloads.keys())
        self.unknown.update(REASONS[flag] for flag in latents.flags.tolist() if flag)
        return data
