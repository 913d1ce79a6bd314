"""`eidcodec decode`."""

from typing import Any

import click

from eegcodec.decoding import DecodeOptions, decode_answers, has_thumbnails
from eegcodec.reports.outputs import Outputs
from eegcodec.semantic.latents import LEVELS
from eidcli.picture_options import picture_options
from eidcli.receiver_options import receiver_options
from eidcli.shared import force_option, json_option, model_option, read_eid, tell
from eidcli.signal_output import save_signal, signal_options
from eidformat.container import Kind


@click.command()
@click.argument("source", metavar="FILE")
@click.option("--level", type=click.Choice(list(LEVELS)), help="[default: what -o implies, else the text levels]")
@click.option("-o", "--output", metavar="PATH", help="A file, a folder for many pictures, or - for stdout.")
@click.option("--report", type=click.Path(dir_okay=False), help="Write a web page of the trials, with any pictures.")
@click.option("--csv", type=click.Path(dir_okay=False, allow_dash=True), help="Write a table of the trials.")
@model_option
@json_option
@receiver_options
@picture_options
@signal_options
@force_option
def decode(
    source: str,
    output: str | None,
    report: str | None,
    csv: str | None,
    as_json: bool,
    force: bool,
    signal: dict[str, Any],
    **keywords: Any,
) -> None:
    """Decode a .eid file to labels, captions, pictures or the waveform.

    FILE may be - for stdin, and may be any prefix of a file. Each trial gives one line.
    """
    options = DecodeOptions(progress=True, **keywords, **signal)
    file, outputs = read_eid(source), Outputs(output, report, csv, as_json, force)
    level = options.level_for(file, outputs.implied_level)
    outputs = outputs.for_level(level, source, keywords["model"])
    if level == "signal":
        save_signal(file, output, force, signal)
        return
    illustrated = level is None and outputs.report and has_thumbnails(file)
    plan, results = decode_answers(file, "image" if illustrated else level, options)
    if written := outputs.write(plan, results, level, source):
        tell(f"Wrote {' and '.join(written)}.")
    elif level is None and Kind.WFL in file.slices:
        tell("The file also holds the waveform: decode it with --level signal -o FILE.")
