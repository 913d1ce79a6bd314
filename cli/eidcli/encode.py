"""`eidcodec encode`."""

import io
import sys
from pathlib import Path
from typing import Any

import click
import numpy as np

from eegcodec.encoding import EncodeOptions, Encoding, start_encoding
from eegcodec.readers.sources import EITHER_SUFFIXES, RECORDING_SUFFIXES, TRIAL_SUFFIXES, files_of, suffix_of
from eegcodec.support.errors import plural, reading
from eegcodec.support.files import STREAM, check_free, write_output
from eidcli.preprocessing_options import events_option
from eidcli.shared import force_option, layers_option, level_option, model_option, selection_options, tell, unit_option
from eidformat.wfl.fidelity import EFFORTS


@click.command()
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", required=True, metavar="FILE", help="The .eid file to write, or - for stdout.")
@model_option
@level_option
@layers_option
@click.option("--lossless", is_flag=True, help="Store the waveform bit for bit.")
@click.option("--max-error", type=float, help="Store the waveform with no sample further off than this.")
@click.option("--rms-error", type=float, help="Store the waveform with at most this root-mean-square error.")
@click.option("--effort", type=click.Choice(EFFORTS), help="fast codes the waveform quickly, best a little smaller.")
@click.option("--threads", type=click.IntRange(1), help="Cores for the waveform.  [default: all, up to 8]")
@unit_option
@events_option
@selection_options
@click.option("--average", metavar="COLUMN", help="Code one trial for each group of repetitions, such as each image.")
@force_option
def encode(source: str, output: str, force: bool, **options: Any) -> None:
    """Encode trials or a recording as a .eid file.

    INPUT is an array, a dataset folder, a recording, or - for a .npy file on stdin. Error bounds are in µV, or for an
    array of no known unit in its own.
    """
    chosen = EncodeOptions(**options)
    if output != STREAM:
        check_free(output, force, *files_of(source), options["model"], options["events"])
    if suffix_of(Path(output)) in TRIAL_SUFFIXES + EITHER_SUFFIXES + RECORDING_SUFFIXES:
        raise click.UsageError(f"The output is a .eid file, but {output} is named as another format.")
    encoding = start_encoding(_from_stdin() if source == STREAM else source, chosen)
    tell(_summary(encoding, output, write_output(output, encoding.pieces, force)))


def _from_stdin() -> np.ndarray:
    with reading("stdin", "a .npy file (give other formats by name)"):
        return np.lib.format.read_array(io.BytesIO(sys.stdin.buffer.read()), allow_pickle=False)


def _summary(encoding: Encoding, output: str, size: int) -> str:
    parts = []
    if semantic := encoding.semantic:
        rate = "" if encoding.waveform else f", {8 * size / semantic.trials:,.1f} bits a trial"
        parts.append(f"{'+'.join(kind.name for kind in semantic.parts)} of {plural(semantic.trials, 'trial')}{rate}")
        parts += [f"{count:,} unknown ({reason})" for reason, count in semantic.unknown.items()]
    if encoding.waveform:
        parts.append(f"waveform, {encoding.waveform.reached}")
    else:
        parts.append("meaning only, the waveform is not stored (--lossless or --max-error keeps it)")
    return f"Wrote {'stdout' if output == STREAM else output}, {plural(size, 'byte')}: {'; '.join(parts)}."
