"""The waveform's side of `eidcodec decode`."""

import sys
from typing import Any

import click
import numpy as np

from eegcodec.support.files import STREAM
from eidcli.option_groups import gathered
from eidcli.shared import show, tell
from eidformat.container import Kind
from eidformat.reader import EidFile

SIGNAL_SUFFIXES = (".npy", ".npz", ".edf", ".bdf", ".vhdr", ".fif")

_OPTIONS = {
    "start": click.option(
        "--start", type=float, help="Signal: from this second of a recording, trial of a stack or sample."
    ),
    "stop": click.option("--stop", type=float, help="Signal: up to there, in the same unit."),
    "threads": click.option("--threads", type=click.IntRange(1), help="Signal: cores.  [default: all, up to 8]"),
    "salvage": click.option("--salvage", is_flag=True, default=None, help="Signal: keep all that damage has spared."),
}
signal_options = gathered("signal", _OPTIONS)


def save_signal(file: EidFile, output: str | None, force: bool, signal: dict[str, Any]) -> None:
    from eegcodec.waveform import decode_signal, describe_signal, write_signal
    from eegcodec.waveform.decoder import signal_descriptor
    from eegcodec.waveform.marking import note_loss
    from eegcodec.waveform.stored import Stored

    if not signal.get("salvage"):
        file.whole(Kind.WFL)
    if output is None:
        show(", ".join(f"{key}: {value}" for key, value in describe_signal(file).items()))
        tell("This is a waveform. Save it with -o FILE (.npy, .edf, .fif or its original format).")
    elif output == STREAM:
        np.lib.format.write_array(sys.stdout.buffer, decode_signal(file, **signal))
        note_loss(signal_descriptor(Stored(file, strict=False).descriptor))
    else:
        write_signal(file, output, force, **signal, declare_loss=True)
        tell(f"Wrote {output}.")
