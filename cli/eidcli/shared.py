"""Options and streams that several commands share."""

import sys

import click

from eegcodec.data.dataset import UNITS
from eegcodec.model.loaded import Model
from eegcodec.model.store import DEMO, load_model
from eegcodec.semantic.decoder import open_eid
from eegcodec.support.files import STREAM
from eegcodec.support.notes import printable
from eidcli.option_groups import stacked
from eidformat.reader import EidFile

model_option = click.option("--model", metavar="FILE|ID", help="A .eidm file, a stored model's id, or demo.")
force_option = click.option("--force", is_flag=True, help="Replace the output if it exists.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
level_option = click.option(
    "--level", type=click.Choice(["label", "caption", "image"]), help="Stop at this level.  [default: all]"
)
unit_option = click.option(
    "--unit", type=click.Choice(list(UNITS)), help="The unit of an input that does not state one."
)
layers_option = click.option("--layers", metavar="LIST", help="The layers to keep, such as ocl,scl.")
worker_options = stacked(
    click.option("--threads", type=click.IntRange(1), help="Files at once.  [default: one for each core, up to 8]"),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, which must see both folders."),
)
selection_options = stacked(
    click.option("--subject", help="Use only this subject's rows of a dataset folder."),
    click.option("--split", help="Use only this split's rows of a dataset folder."),
)


def read_eid(path: str) -> EidFile:
    return open_eid(sys.stdin.buffer.read() if path == STREAM else path)


def read_eid_or_model(path: str) -> EidFile | Model:
    return load_model(path) if path == DEMO or path.lower().endswith(".eidm") else read_eid(path)


def show(text: str) -> None:
    """Print a result."""
    click.echo(printable(text))


def tell(message: str) -> None:
    """Print anything else."""
    click.echo(printable(message), err=True)
