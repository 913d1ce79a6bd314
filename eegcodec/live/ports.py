"""A port that passes every byte as it is."""

import os
from contextlib import suppress
from typing import BinaryIO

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
