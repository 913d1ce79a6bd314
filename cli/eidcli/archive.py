"""`eidcodec archive`."""

from typing import Any

import click

from eegcodec import archives
from eegcodec.support.errors import plural
from eidcli.shared import tell, worker_options
from eidformat.wfl.fidelity import EFFORTS


@click.command()
@click.argument("study")
@click.option("-o", "--output", required=True, metavar="DIR", help="A new folder, or an archive to resume or add to.")
@click.option("--effort", type=click.Choice(EFFORTS), default="default", help="Trades time for size.")
@worker_options
@click.option("--force", is_flag=True, help="Replace the archived form of files that have changed.")
def archive(study: str, output: str, **options: Any) -> None:
    """Mirror a study's folder tree losslessly, with recordings as .eid files and small sidecars as they are.

    Each file is decoded and checked against a hash of its original. Run the command again to resume.
    """
    totals = archives.archive(study, output, progress=True, **options)
    tell(
        f"Archived and checked {plural(totals.files, 'file')}: {totals.original_bytes:,} bytes take "
        f"{totals.archived_bytes:,} in {output}."
    )
