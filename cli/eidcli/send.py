"""`eidcodec send`."""

import sys
from typing import Any

import click

from eegcodec.live import sending
from eegcodec.reports.lines import plain
from eegcodec.support.errors import plural
from eegcodec.support.notes import notes_to
from eidcli.preprocessing_options import events_option
from eidcli.shared import layers_option, level_option, model_option, selection_options, tell, unit_option
from eidformat.container import Kind

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("source", metavar="[INPUT]", required=False)
@model_option
@level_option
@layers_option
@click.option("--bitrate", type=_POSITIVE, metavar="BIT/S", help="Drop the upper layers that this link cannot carry.")
@events_option
@unit_option
@click.option("--eeg", metavar="NAME", help="The LSL stream of EEG.  [default: the only one of type EEG]")
@click.option("--markers", metavar="NAME", help="The LSL stream of markers.  [default: the only one of type Markers]")
@click.option("--wait", type=_POSITIVE, metavar="SECONDS", help=f"For LSL streams.  [default: {sending.WAIT:g}]")
@click.option("--speed", type=_POSITIVE, metavar="X", help="Replay X times as fast; inf does not wait.")
@click.option("--pace", type=_POSITIVE, metavar="N", help=f"Cut trials a second.  [default: {sending.PACE:g}]")
@selection_options
def send(source: str | None, **options: Any) -> None:
    """Write a packet for each trial to stdout, as it happens.

    With no INPUT, trials come from Lab Streaming Layer. INPUT replays a recording, an array or a dataset folder.
    Pipe the packets to `eidcodec receive` through ssh, socat or a serial port.
    """
    with notes_to(lambda line: tell(plain(line))):  # a line about the link shows each time that it holds
        sent = sending.send(source, sys.stdout.buffer, **options)
    trials = sent.layers[Kind.OCL]
    parts = [f"{sent.size / trials:,.1f} bytes a trial"] if trials else []
    parts += [f"{count:,} with the {kind.name}" for kind, count in sent.layers.items() if kind != Kind.OCL]
    parts += [f"{count:,} unknown ({reason})" for reason, count in sent.unknown.items()]
    tell("; ".join([f"Sent {plural(trials, 'trial')} in {plural(sent.size, 'byte')}", *parts]) + ".")
