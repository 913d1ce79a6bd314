"""`eidcodec decode`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from eegcodec.decoding import decode_meaning, has_thumbnails, implied_level
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.latents import LEVELS
from eegcodec.support.files import check_free
from eidcli.lines import result_line
from eidcli.picture_options import picture_options
from eidcli.receiver_options import receiver_options
from eidcli.shared import STREAM, as_usage, force_option, json_option, model_option, read_eid, tell, write_output
from eidcli.signal_output import SIGNAL_SUFFIXES, save_signal, signal_options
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
    level: str | None,
    output: str | None,
    report: str | None,
    csv: str | None,
    model: str | None,
    as_json: bool,
    force: bool,
    renderer: str | None,
    diffusion: dict[str, Any],
    signal: dict[str, Any],
    **choices: Any,
) -> None:
    """Decode a .eid file to labels, captions, pictures or the waveform.

    FILE may be - for stdin, and may be any prefix of a file. Each trial gives one line.
    """
    with as_usage():
        level = implied_level(level, renderer, choices["gallery"], diffusion)
    file = read_eid(source)
    suffix = Path(output or "").suffix.lower()
    if level in (None, "label", "caption") and not as_json:  # text goes out in the format that its name states
        as_json = suffix in (".json", ".jsonl")
        if suffix == ".csv" and not csv:
            csv, output = output, None
        elif suffix in (".html", ".htm") and not report:
            report, output = output, None
    if level is None and (suffix in SIGNAL_SUFFIXES or (Kind.OCL not in file.slices and not (report or csv))):
        level = "signal"
    elif level is None and suffix == ".png":
        level = "image"
    _check_outputs(level, output, report, csv, as_json, force, source, model)
    if level == "signal":
        save_signal(file, output, force, signal)
        return
    if signal:
        raise click.UsageError(f"--{next(iter(signal))} applies only to --level signal.")

    shown = "image" if level is None and report and has_thumbnails(file) else level
    generating = diffusion | {"progress": True} if renderer == "diffusion" else None
    plan, results = decode_meaning(file, shown, model, generating, **choices)
    captions, name = Kind.ICL in plan.kinds, Path("stdin" if source == STREAM else source)
    pictures = None
    if level in ("thumbnail", "image") and (output or not report):
        from eegcodec.reports.exporting import png_of, save_pictures

        trials = file.slices[Kind.OCL].count
        if output == STREAM:
            if trials > 1:
                raise click.UsageError(f"The file has {trials:,} trials, so -o must be a folder.")
            write_output(STREAM, (png_of(result, level) for result in results), force)
            return
        pictures = output or f"{name.stem}-{level}{'s' if trials > 1 else '.png'}"
        results, output = save_pictures(results, trials, level, pictures, force), None
    if report or csv:
        from eegcodec.reports.exporting import write_csv
        from eegcodec.reports.timeline import write_report

        texts: list[Decoded] = []
        if report:
            write_report(_keeping_text(results, texts), report, force, title=name.name, model=plan.model)
        else:
            texts = [_text_of(result) for result in results]
        if csv:
            write_csv(texts, csv, force, captions)
        results = iter(texts if output or as_json else ())
    write_output(
        output or STREAM, (f"{result_line(result, captions, as_json)}\n".encode() for result in results), force
    )
    if written := [path for path in (pictures, report, csv) if path and path != STREAM]:
        tell(f"Wrote {' and '.join(written)}.")
    elif level is None and Kind.WFL in file.slices:
        tell("The file also holds the waveform: decode it with --level signal -o FILE.")


def _check_outputs(
    level: str | None,
    output: str | None,
    report: str | None,
    csv: str | None,
    as_json: bool,
    force: bool,
    *inputs: str | None,
) -> None:
    """Refuse outputs that clash or are taken, before any is written."""
    if (report or csv) and level == "signal":
        raise click.UsageError("--report and --csv list labels, captions and pictures, not the signal.")
    if report == STREAM or ((report or csv) and output == STREAM):
        raise click.UsageError("--report needs a file name, and with --report or --csv, so does -o.")
    if csv == STREAM and as_json and (output is None or level in ("thumbnail", "image")):
        raise click.UsageError("--csv - and --json would both write to stdout. Choose one.")
    paths = [path for path in (output, report, csv) if path and path != STREAM]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise click.UsageError("-o, --report and --csv need different names.")
    for path in paths:
        check_free(path, force, *inputs)


def _keeping_text(results: Iterable[Decoded], texts: list[Decoded]) -> Iterator[Decoded]:
    for result in results:
        texts.append(_text_of(result))
        yield result


def _text_of(result: Decoded) -> Decoded:
    return replace(result, thumbnail=None, image=None)
