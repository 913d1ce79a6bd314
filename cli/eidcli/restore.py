"""`eidcodec restore`."""

from typing import Any

import click

from eegcodec import archives
from eegcodec.support.errors import plural
from eidcli.shared import tell, worker_options


@click.command()
@click.argument("source", metavar="DIR")
@click.option("-o", "--output", required=True, metavar="STUDY", help="The folder to fill.")
@worker_options
@click.option("--force", is_flag=True, help="Replace files that differ from the archived ones.")
def restore(source: str, output: str, **options: Any) -> None:
    """Bring back a study that `archive` mirrored, byte for byte. Run the command again to resume."""
    totals = archives.restore(source, output, progress=True, **options)
    tell(f"Restored and checked {plural(totals.files, 'file')}, {totals.original_bytes:,} bytes, in {output}.")
