"""`eidcodec truncate`."""

import click

from eegcodec.semantic.latents import LEVELS
from eegcodec.support.errors import plural
from eegcodec.support.files import STREAM, check_free, write_output
from eegcodec.truncation import kept_slices, truncated
from eidcli.shared import force_option, layers_option, read_eid, tell
from eidformat.container import CONTENTS


@click.command()
@click.argument("source", metavar="FILE")
@click.option("--level", type=click.Choice(list(LEVELS)), help="Keep the slices up to this level.")
@layers_option
@click.option("-o", "--output", required=True, metavar="FILE", help="The .eid file to write, or - for stdout.")
@force_option
def truncate(source: str, level: str | None, layers: str | None, output: str, force: bool) -> None:
    """Drop the upper slices of a .eid file. Needs no model."""
    if (level is None) == (layers is None):
        raise click.UsageError("Give either --level or --layers.")
    if output != STREAM:
        check_free(output, force, source)
    file = read_eid(source)
    kinds = kept_slices(file, level, layers)
    size = write_output(output, truncated(file, level, layers), force)
    dropped = ", ".join(CONTENTS[kind] for kind in file.slices if kind not in kinds)
    tell(f"Wrote {output}, {plural(size, 'byte')}; dropped {dropped or 'nothing'}.")
