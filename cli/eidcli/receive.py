"""`eidcodec receive`."""

from io import BufferedReader
from typing import Any

import click

from eegcodec.live import receiving
from eegcodec.reports.lines import plain, result_line
from eegcodec.semantic.answers import Decoded
from eegcodec.support.errors import plural
from eegcodec.support.files import STREAM
from eegcodec.support.notes import notes_to
from eidcli.receiver_options import receiver_options
from eidcli.shared import force_option, json_option, model_option, tell


@click.command()
@click.argument("link", metavar="[FILE]", type=click.File("rb"), default=STREAM)
@click.option("-o", "--output", metavar="FILE", help="Also save the trials as this .eid file.")
@model_option
@json_option
@receiver_options
@force_option
def receive(link: BufferedReader, as_json: bool, **options: Any) -> None:
    """Print each trial of `eidcodec send` as it arrives.

    Packets come from stdin, or from FILE, which may be a serial port. Ctrl-C stops, and -o still leaves a whole file.
    """
    if options["output"] == STREAM:
        raise click.UsageError("Results go to stdout, so -o must name a file.")

    def show(result: Decoded, captions: bool) -> None:
        click.echo(result_line(result, captions, as_json))

    with notes_to(lambda line: tell(plain(line))):  # a line about the link shows each time that it holds
        got = receiving.receive(link, show, **options)
    skipped = f"; passed over {plural(got.skipped, 'byte')}" if got.skipped else ""
    dropped = " The link ended before the sender did, so later trials may be missing." if got.dropped else ""
    tell(f"Received {plural(got.trials, 'trial')}, lost {got.lost:,}{skipped}.{dropped}")
