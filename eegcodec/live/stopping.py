"""An orderly stop for either end of a link."""

import os
import signal
from types import FrameType, TracebackType
from typing import Self


class Stop:
    """Within it, Ctrl-C, SIGTERM or a hang-up ends the block quietly, once. After `disarm` they are ignored."""

    def __enter__(self) -> Self:
        self.requested, self._armed = False, True
        numbers = [signal.SIGINT, signal.SIGTERM]
        if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        self._before = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        return kind is KeyboardInterrupt

    def disarm(self) -> None:
        self._armed = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._armed:
            self.requested, self._armed = True, False
            raise KeyboardInterrupt
