"""Trial numbers and event times: the sender leaves out their high bits where it safely can, the receiver restores them.

The sender's side of the bargain: a partial packet is `near` each of the REACH trials before it.
"""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from eidformat.container import Kind
from eidformat.packets import (
    TIME_BITS,
    TRIAL_BITS,
    Announcement,
    Packet,
    low_bits,
    pack_announcement,
    pack_packet,
)

ANNOUNCE_EVERY = 16  # trials, so that the cost of a label does not depend on their rate
REACH = 8  # trials
BACKWARD = 1 << 16  # milliseconds by which an event may precede that of an earlier trial


def near(earlier: int, later: int) -> bool:
    return 0 <= later - earlier + BACKWARD < 1 << TIME_BITS


def _step(earlier: int, later: int) -> int:
    """The milliseconds between two times that are `near`, from their low bits alone."""
    return (later - earlier + BACKWARD) % (1 << TIME_BITS) - BACKWARD


class Framer:
    """Numbers a sender's trials, and frames them."""

    def __init__(self, model_id: str) -> None:
        self.model_id = model_id
        self.count = 0
        self._times: deque[int] = deque(maxlen=REACH)
        self._steady = False

    def packet(self, time: int, payloads: Mapping[Kind, bytes]) -> bytes:
        """The packet of the next trial, at `time` milliseconds. It counts once `sent` is called."""
        low = low_bits(self.count, time)
        if low != (self.count, time) and self._follows(time):
            return pack_packet(self.model_id, Packet(*low, payloads, partial=True))
        return pack_packet(self.model_id, Packet(self.count, time, payloads))

    def sent(self, time: int) -> bytes:
        """Count the trial, and return the announcement that is due after it, if any."""
        self._steady = self._follows(time)
        self._times.append(time)
        self.count += 1
        return b"" if self.count % ANNOUNCE_EVERY else self.announcement()

    def announcement(self, closing: bool = False) -> bytes:
        time = self._times[-1] if self._times else 0
        return pack_announcement(Announcement(self.model_id, self.count, time, self._steady, closing))

    def _follows(self, time: int) -> bool:
        return bool(self._times) and all(near(earlier, time) for earlier in self._times)


@dataclass
class Place:
    """A trial's number and milliseconds. Until `known` they are only the low bits, and may yet be completed."""

    trial: int
    time: int
    known: bool = True


class Tracker:
    """Places a receiver's packets, and gives `tell` a sentence on each gap and restart."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self.lost = 0
        self.closed = False  # whether the last thing heard was the sender's goodbye
        self._tell = tell
        self._next: int | None = None  # the trial that is expected
        self._time = 0  # of the trial before it
        self._unplaced: deque[Place] = deque(maxlen=1 << TRIAL_BITS)

    def place(self, packet: Packet) -> Place:
        self.closed = False
        place = Place(packet.trial, packet.time, not packet.partial)
        if packet.partial and self._next and not self._unplaced:
            missed = (packet.trial - self._next) % (1 << TRIAL_BITS)
            if missed < REACH:
                step = _step(self._time, packet.time)
                place = Place(self._next + missed, self._time + step)
        if place.known:
            self._unplaced.clear()
            self._reach(place.trial)
            self._next, self._time = place.trial + 1, place.time
        else:
            self._unplaced.append(place)
        return place

    def hear(self, announcement: Announcement) -> None:
        self.closed = announcement.closing
        if placed := self._place_backwards(announcement):
            self._tell(f"The last {len(placed):,} with no number: {_trials(placed[0].trial, placed[-1].trial)}.")
        for place in placed:
            self._reach(place.trial)
            self._next = place.trial + 1
        self._unplaced.clear()
        self._reach(announcement.count)
        self._next, self._time = announcement.count, announcement.time

    def _place_backwards(self, announcement: Announcement) -> list[Place]:
        placed: list[Place] = []
        trial, time = announcement.count - 1, announcement.time
        for place in reversed(self._unplaced):
            back = (trial - place.trial) % (1 << TRIAL_BITS)
            step = _step(place.time, time)
            trial, time = trial - back, time - step
            sure = 0 < back <= REACH and (placed or announcement.steady)
            if not (sure or back == step == 0) or min(trial, time) < 0 or (trial, time) == low_bits(trial, time):
                break
            place.trial, place.time, place.known = trial, time, True
            placed.append(place)
        return placed[::-1]

    def _reach(self, trial: int) -> None:
        """Account for the trials before this one."""
        if self._next is None:
            if trial:
                self._tell(f"Joined the stream at trial {trial}.")
            return
        if trial < self._next:
            self._tell(f"The sender started again after trial {self._next - 1}; numbers and times restart with it.")
            self._next = 0
        if trial > self._next:
            self.lost += trial - self._next
            self._tell(f"Lost {_trials(self._next, trial - 1)}.")


def _trials(first: int, last: int) -> str:
    return f"trial {first}" if first == last else f"trials {first} to {last}"
