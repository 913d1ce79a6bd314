"""A sender's whole job: take trials from LSL or from a file, and write a packet for each."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from eegcodec.encoding import EncodeOptions, read_input
from eegcodec.live import Tell
from eegcodec.live.ports import prepare_port
from eegcodec.live.replay import Timed, replay_recording, replay_trials
from eegcodec.live.sender import Sender
from eegcodec.live.stopping import Stop
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model, named_model
from eegcodec.readers import is_recording
from eegcodec.semantic.latents import choose_layers
from eegcodec.support.extras import require_extra
from eidformat.container import Kind
from eidformat.errors import InputError


@dataclass(frozen=True)
class SendOptions:
    """What `eidcodec send` takes beside the options that it shares with `encode`."""

    bitrate: float | None = None  # of the link, in bits of data a second
    speed: float = 1.0  # of a replay; infinity waits for nothing
    pace: float = 2.0  # trials a second, for trials that are already cut
    eeg: str | None = None  # the names of LSL streams
    markers: str | None = None
    wait: float = 60.0  # seconds for them to appear

    def __post_init__(self) -> None:
        for name in ("bitrate", "speed", "pace", "wait"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"The {name} must be above 0; got {value:g}.")
        if not 1e-6 <= self.pace < math.inf or self.speed < 1e-3:
            raise InputError("The pace must be finite and at least 0.000001, and the speed at least 0.001.")


@dataclass(frozen=True)
class Sent:
    size: int  # bytes
    layers: Counter[Kind]  # trials sent with each
    unknown: Counter[str]


def send(source: Any, link: BinaryIO, tell: Tell, coding: EncodeOptions, options: SendOptions) -> Sent:
    """Replay `source`, or listen to LSL if it is None, until the trials end or a signal comes."""
    prepare_port(link, "Pipe this command into `eidcodec receive`, or redirect it to a port or a file with >.")
    model = named_model(coding.model) or load_model()
    sender = Sender(model, choose_layers(model, coding.level, coding.layers), options.bitrate, tell)
    size = 0

    def write(data: bytes) -> None:
        nonlocal size
        size += link.write(data)
        link.flush()

    with Stop():
        trials = _open(source, model, coding, options, tell)
        model.announce()
        write(sender.framer.announcement())
        with suppress(KeyboardInterrupt):
            for trial, onset in trials:
                write(sender.encode(trial, onset))
        with suppress(BrokenPipeError):  # Ctrl-C reaches both ends of a pipe, and the receiver may be the quicker
            write(sender.framer.announcement(closing=True))
    return Sent(size, sender.layers, sender.unknown)


def _open(source: Any, model: Model, coding: EncodeOptions, options: SendOptions, tell: Tell) -> Timed:
    if source is None:
        require_extra("live", "Reading from Lab Streaming Layer")
        from eegcodec.live.lsl import listen

        return listen(model, options.eeg, options.markers, coding.events, coding.unit, options.wait, tell)
    if options.eeg or options.markers:
        raise InputError("Give either a file to replay or the names of LSL streams, not both.")
    if model.manifest.preprocessing is None or not is_recording(source):
        return replay_trials(read_input(source, coding, model), model, options.pace, options.speed)
    if coding.unit or coding.subject or coding.split:
        raise InputError(f"{source} is a recording, to which --unit, --subject and --split do not apply.")
    return replay_recording(source, model, coding.events, options.speed)
