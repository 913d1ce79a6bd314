"""What both ends of a link need from the system: a byte-clean port, and an orderly stop."""

import os
import signal
from contextlib import suppress
from types import FrameType, TracebackType
from typing import BinaryIO, Self

from eidformat.errors import InputError


def prepare_port(port: BinaryIO, advice: str) -> None:
    """Make a serial port raw, or it would echo, hold and rewrite bytes. Refuse the user's own terminal."""
    if not port.isatty() or os.name != "posix":
        return
    import termios
    import tty

    with suppress(OSError):  # raised for any terminal but the one that controls this process
        # A session leader, as under ssh or a service manager, is given the first port that it opens as its terminal.
        if os.tcgetpgrp(port.fileno()) and os.getsid(0) != os.getpid():
            raise InputError(f"Packets are binary, and this is a terminal. {advice}")
    tty.setraw(port.fileno(), termios.TCSANOW)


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
