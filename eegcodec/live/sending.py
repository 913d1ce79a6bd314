"""A sender's whole job: take trials from LSL or from a file, and write a packet for each."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from eegcodec.live.ports import prepare_port
from eegcodec.live.replay import Timed, replay_recording, replay_trials
from eegcodec.live.sender import Sender
from eegcodec.live.stopping import Stop
from eegcodec.model.store import ModelLike, load_model, named_model
from eegcodec.readers import is_recording
from eegcodec.readers.events import Events
from eegcodec.semantic.inputs import check_unit, read_input
from eegcodec.semantic.latents import choose_layers
from eegcodec.support.errors import UsageError, given, refuse_options
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PathLike
from eidformat.container import Kind

SPEED = 1.0  # of a replay, as a multiple of real time
PACE = 2.0  # trials a second, for trials that are already cut
WAIT = 60.0  # seconds for LSL streams to appear
_LEAST_SPEED = 1e-3  # this and the next keep each wait within what `time.sleep` takes
_LEAST_PACE = 1e-6


@dataclass(frozen=True)
class Sent:
    size: int  # bytes
    layers: Counter[Kind]  # trials sent with each
    unknown: Counter[str]


def send(
    source: PathLike | None,
    link: BinaryIO,
    *,
    model: ModelLike | None = None,
    level: str | None = None,
    layers: str | Sequence[str] | None = None,
    bitrate: float | None = None,
    events: Events | None = None,
    unit: str | None = None,
    subject: str | int | None = None,
    split: str | None = None,
    speed: float | None = None,
    pace: float | None = None,
    eeg: str | None = None,
    markers: str | None = None,
    wait: float | None = None,
) -> Sent:
    """Replay `source`, or listen to LSL if it is None, until the trials end or a signal comes.

    `bitrate` is the link's, in bits of data a second. An infinite `speed` waits for nothing. `eeg` and `markers` name
    LSL streams. The keywords that `encode` also has mean the same here.
    """
    check_unit(unit)
    _check_numbers(bitrate=bitrate, speed=speed, pace=pace, wait=wait)
    prepare_port(link, "Pipe this command into `eidcodec receive`, or redirect it to a port or a file with >.")
    loaded = named_model(model) or load_model()
    sender = Sender(loaded, choose_layers(loaded, level, layers), bitrate)

    def open_trials() -> Timed:
        if source is None:
            refuse_options(given(speed=speed, pace=pace, subject=subject, split=split), "to a file that is replayed")
            require_extra("live", "Reading from Lab Streaming Layer")
            from eegcodec.live.lsl import listen

            return listen(loaded, eeg, markers, events, unit, wait or WAIT)
        refuse_options(given(eeg=eeg, markers=markers, wait=wait), "to Lab Streaming Layer, with no file to replay")
        if loaded.manifest.preprocessing and is_recording(source):
            for_cut_trials = given(unit=unit, subject=subject, split=split, pace=pace)
            refuse_options(for_cut_trials, f"to trials that are already cut; {source} is a recording")
            return replay_recording(source, loaded, events, speed or SPEED)
        cut = read_input(source, loaded, unit=unit, events=events, subject=subject, split=split)
        return replay_trials(cut, loaded, pace or PACE, speed or SPEED)

    size = 0

    def write(data: bytes) -> None:
        nonlocal size
        size += link.write(data)
        link.flush()

    with Stop():
        trials = open_trials()
        loaded.announce()
        write(sender.framer.announcement())
        with suppress(KeyboardInterrupt):
            for trial, onset in trials:
                write(sender.encode(trial, onset))
        with suppress(BrokenPipeError):  # Ctrl-C reaches both ends of a pipe, and the receiver may be the quicker
            write(sender.framer.announcement(closing=True))
    return Sent(size, sender.layers, sender.unknown)


def _check_numbers(**numbers: float | None) -> None:
    for name, value in numbers.items():
        if value is not None and not value > 0:
            raise UsageError(f"The {name} must be above 0; got {value:g}.")
    if not _LEAST_PACE <= (numbers["pace"] or PACE) < math.inf or (numbers["speed"] or SPEED) < _LEAST_SPEED:
        raise UsageError(
            f"The pace must be finite and at least {_LEAST_PACE:f}, and the speed at least {_LEAST_SPEED}."
        )
