"""From the bytes that come off the link to the latents of each trial, with its number and time."""

from collections.abc import Iterator
from dataclasses import dataclass

from eegcodec.model.loaded import Model
from eegcodec.model.store import model_for
from eegcodec.semantic.latents import Latents, unpack
from eegcodec.support.notes import note
from eidformat.errors import FormatError, ModelError
from eidformat.numbering import ANNOUNCE_EVERY, Place, Tracker
from eidformat.packets import MAX_PACKET, Announcement
from eidformat.scanner import Scanner

MAX_HELD = ANNOUNCE_EVERY * MAX_PACKET  # bytes kept while no announcement has named the model


@dataclass(frozen=True)
class Arrival:
    model: Model
    place: Place
    latents: Latents  # of one trial


class Receiver:
    """With no model, it holds what arrives until an announcement names a stored one."""

    def __init__(self, model: Model | None) -> None:
        self.model = model
        self.tracker = Tracker(note)
        self.scanner = Scanner(model.id if model else None)
        self.trials = 0
        self._held = bytearray()

    def feed(self, data: bytes) -> Iterator[Arrival]:
        if self.model is None:
            self._held += data
            first = next(self.scanner.feed(data), None)
            if not isinstance(first, Announcement):
                del self._held[:-MAX_HELD]
                return
            self.model = model_for(first.model_id)
            self.scanner, data, self._held = Scanner(self.model.id), bytes(self._held), bytearray()
        for found in self.scanner.feed(data):
            if isinstance(found, Announcement):
                model_for(found.model_id, self.model)  # refuses another model's stream
                self.tracker.hear(found)
                continue
            try:
                latents = unpack(self.model, 1, found.payloads)
            except (FormatError, ModelError) as error:
                note(f"Passed over a packet that has a valid checksum but cannot be decoded: {error}")
                continue
            self.trials += 1
            yield Arrival(self.model, self.tracker.place(found), latents)
