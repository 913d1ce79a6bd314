"""`python -m eidbench.waveform DIR`: every figure of docs/waveform.md, from a folder of recordings."""

from pathlib import Path

import click

from eegcodec.waveform import EFFORTS
from eidbench import peers
from eidbench.waveform import grid, measure, race, scaling
from eidbench.waveform.report import aligned
from eidbench.waveform.signals import find_recordings, scalp_signal, stored_samples
from eidformat.errors import EidError

_MOST_VALUES = 1 << 22
_LONG_MODES = {"lossless": None, "max error 1 µV": 1.0}


def _counts(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    pairs = [entry.rpartition("=")[::2] for entry in given]
    if not all(name and count.isdecimal() and int(count) for name, count in pairs):
        raise click.BadParameter("each must be NAME=COUNT.")
    return {name: int(count) for name, count in pairs}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--scalp", multiple=True, callback=_counts, metavar="NAME=N", help="Only the first N channels are scalp.")
@click.option("--stored", multiple=True, callback=_counts, metavar="NAME=N", help="Lossless on the first N channels.")
@click.option(
    "--minutes", multiple=True, type=click.FloatRange(0, min_open=True), help="Also time a recording this long."
)
@click.option("--race", "only_race", is_flag=True, help="Only size and speed beside SZ3 and WavPack.")
def main(
    folder: Path, scalp: dict[str, int], stored: dict[str, int], minutes: tuple[float, ...], only_race: bool
) -> None:
    """Compare the waveform slice with its peers on each recording in FOLDER, or in a subfolder of its own."""
    recordings = find_recordings(folder)
    if not recordings or (scalp | stored).keys() - recordings.keys():
        raise click.UsageError(f"The recordings in {folder} are: {', '.join(recordings) or 'none'}.")
    if only_race:
        _race(recordings, scalp, stored)
        return
    click.echo("Start-up when compiling: {}. Afterwards: {}.".format(*scaling.start_up()))
    for length in minutes:
        costs = scaling.long_recording(length, _LONG_MODES.values())
        for mode, (encode, decode) in zip(_LONG_MODES, costs, strict=True):
            signal = f"Simulated, {length:g} min × {scaling.CHANNELS} channels at {scaling.SFREQ} Hz"
            click.echo(f"{signal}, {mode}: encode {encode}; decode {decode}.")
    measure.warm_up()
    try:
        found = [
            case
            for name, path in recordings.items()
            for case in grid.cases(name, scalp_signal(path, _MOST_VALUES, scalp.get(name)))
        ]
        rows = [_lossless_row(name, path, stored.get(name)) for name, path in recordings.items()]
    except EidError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"\n{grid.listing(found)}\n\n{grid.summary(found)}")
    click.echo("Sizes at equal maximum or RMS error; times are encode plus decode, CPU time on one thread.\n")
    click.echo(aligned([["lossless bits/sample", "type", "channels", *EFFORTS, *peers.LOSSLESS], *rows], 2))


def _race(recordings: dict[str, Path], scalp: dict[str, int], stored: dict[str, int]) -> None:
    measure.warm_up()
    lossy, lossless = {}, {}
    try:
        for name, path in recordings.items():
            lossy[name] = race.with_sz3(scalp_signal(path, _MOST_VALUES, scalp.get(name)))
            lossless[name] = race.with_wavpack(stored_samples(path, _MOST_VALUES, stored.get(name)))
    except EidError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{race.table('SZ3', lossy)}\n\n{race.table('WavPack', lossless)}")


def _lossless_row(name: str, path: Path, first: int | None) -> list[str]:
    values = stored_samples(path, _MOST_VALUES, first)
    points = measure.lossless(values)
    if any(point.max_error for point in points):
        raise AssertionError(f"{name} did not come back exactly.")
    rates = {point.codec: f"{point.bits_per_sample:.2f}" for point in points}
    own = [f"{point.bits_per_sample:.2f}" for point in points[: len(EFFORTS)]]
    return [name, values.dtype.name, str(len(values)), *own, *(rates.get(peer, "–") for peer in peers.LOSSLESS)]


if __name__ == "__main__":
    main()
