"""Finds the intact packets in a stream of bytes that may begin anywhere and be damaged anywhere."""

import heapq
from collections.abc import Iterator
from itertools import chain

from eidformat.packets import MAX_PACKET, Announcement, Packet, read_frame


class Scanner:
    """Tries every offset outside an intact packet. A damaged length waits for its bytes and holds up nothing else."""

    def __init__(self, model_id: str | None) -> None:
        self.model_id = model_id
        self.total = 0  # bytes fed
        self.used = 0  # of them, in intact packets and announcements
        self._tail = b""
        self._floor = 0  # the end of the last thing found
        self._waiting: list[tuple[int, int]] = []  # a heap of the ends and starts of what may yet prove intact

    def feed(self, data: bytes) -> Iterator[Packet | Announcement]:
        window, base = self._tail + data, self.total - len(self._tail)
        fresh = range(self.total, self.total + len(data))
        self.total += len(data)
        due = []
        while self._waiting and self._waiting[0][0] <= self.total:
            due.append(heapq.heappop(self._waiting)[1])
        for start in chain(sorted(due), fresh):
            if start < self._floor:
                continue
            found, end = read_frame(window, start - base, self.model_id)
            if found:
                self._floor = base + end
                self.used += self._floor - start
                yield found
            elif end > len(window):
                heapq.heappush(self._waiting, (base + end, start))
        self._tail = window[max(0, self._floor - base, len(window) - MAX_PACKET) :]
