"""`eidcodec decode`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from eegcodec.decoding import plan_decoding
from eegcodec.files import check_free
from eegcodec.layers import LEVELS
from eegcodec.meaning import Decoded, Interpreter
from eidcli.lines import result_line
from eidcli.receiver_options import receiver_options
from eidcli.shared import STREAM, force_option, json_option, model_option, read_eid, tell, write_output
from eidcli.signal_output import SIGNAL_SUFFIXES, save_signal, signal_options
from eidformat.container import Kind


@click.command()
@click.argument("source", metavar="FILE")
@click.option("--level", type=click.Choice(list(LEVELS)), help="[default: what -o implies, else the text levels]")
@click.option("-o", "--output", metavar="PATH", help="A file, a folder for many pictures, or - for stdout.")
@model_option
@json_option
@receiver_options
@click.option("--gallery", type=click.Path(exists=True, file_okay=False), help="Retrieve from this folder's pictures.")
@signal_options
@force_option
def decode(
    source: str,
    level: str | None,
    output: str | None,
    model: str | None,
    as_json: bool,
    force: bool,
    signal: dict[str, Any],
    **choices: Any,
) -> None:
    """Decode a .eid file to labels, captions, pictures or the waveform.

    FILE may be - for stdin, and may be any prefix of a file. Each trial gives one line.
    """
    file = read_eid(source)
    suffix = Path(output or "").suffix.lower()
    if level is None and (suffix in SIGNAL_SUFFIXES or Kind.OCL not in file.slices):
        level = "signal"
    elif level is None and suffix == ".png":
        level = "image"
    if output not in (None, STREAM):
        check_free(output or "", force, source)
    if level == "signal":
        save_signal(file, output, force, signal)
        return
    if signal:
        raise click.UsageError(f"--{next(iter(signal))} applies only to --level signal.")

    plan = plan_decoding(file, level, model)
    results: Iterable[Decoded] = plan.results(Interpreter(plan.model, level == "image", **choices))
    pictures = None
    if level in ("thumbnail", "image"):
        from eegcodec.exporting import png_of, save_pictures

        trials = file.slices[Kind.OCL].count
        if output == STREAM:
            if trials > 1:
                raise click.UsageError(f"The file has {trials:,} trials, so -o must be a folder.")
            write_output(STREAM, (png_of(result, level) for result in results), force)
            return
        pictures = (
            output or f"{'stdin' if source == STREAM else Path(source).stem}-{level}{'s' if trials > 1 else '.png'}"
        )
        results, output = save_pictures(results, trials, level, pictures, force), None
    lines = (f"{result_line(result, Kind.ICL in plan.kinds, as_json)}\n".encode() for result in results)
    write_output(output or STREAM, lines, force)
    if pictures:
        tell(f"Wrote {pictures}.")
    elif level is None and Kind.WFL in file.slices:
        tell("The file also holds the waveform: decode it with --level signal -o FILE.")
