"""`eidcodec caption`."""

from pathlib import Path
from typing import Any

import click

from eegcodec.images.fill_captions import DEFAULT_BLIP, SOURCE_COLUMN, fill_captions
from eegcodec.support.errors import plural
from eidcli.shared import selection_options, tell


@click.command()
@click.argument("dataset", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--blip", default=DEFAULT_BLIP, show_default=True, metavar="NAME|DIR", help="A hub name or a folder.")
@click.option("--device", metavar="cpu|cuda|mps", help="[default: a GPU where there is one]")
@selection_options
def caption(dataset: Path, **options: Any) -> None:
    """Fill in a dataset folder's missing captions from its pictures, with BLIP.

    Only empty cells of trials.csv are filled, and the column caption_source marks them as model-labelled.
    """
    table = dataset / "trials.csv"
    if filled := fill_captions(dataset, progress=True, **options):
        tell(f"Wrote {plural(filled, 'model-labelled caption')} to {table}, marked in the column {SOURCE_COLUMN}.")
    else:
        tell(f"No caption is missing, so {table} is unchanged.")
