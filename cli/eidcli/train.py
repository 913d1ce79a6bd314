"""`eidcodec train`."""

from typing import Any

import click

import eegcodec
from eegcodec.files import check_free
from eegcodec.inspection import describe_model
from eegcodec.notes import note
from eegcodec.store import add_model
from eegcodec.training.options import PROFILES
from eidcli.lines import model_lines
from eidcli.preprocessing_options import Numbers, preprocessing_options
from eidcli.shared import force_option, selection_options, tell


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The .eidm file to write.")
@click.option("--profile", type=click.Choice(PROFILES), help="[default: compact]")
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
@click.option(
    "--bits",
    type=Numbers("18,48,96", pair=False),
    metavar="OCL[,ICL[,SCL]]",
    help="The most that each layer spends on a trial, before headers.  [default: 18,48,96]",
)
@click.option("--text-model", metavar="NAME|DIR", help="A hub name or a folder.  [default: all-MiniLM-L6-v2]")
@click.option("--device", metavar="cpu|cuda", help="[default: cpu]")
@preprocessing_options
@selection_options
@force_option
def train(data: tuple[str, ...], output: str, force: bool, **options: Any) -> None:
    """Train a model on dataset folders or recordings, and report its held-out score."""
    check_free(output, force, *data)
    given = {name: value for name, value in options.items() if value is not None}
    model = eegcodec.train(list(data), progress=True, **given)
    model.save(output, force)
    click.echo("\n".join(model_lines(describe_model(model))))
    tell(f"Wrote {output}.")
    try:
        add_model(model)
    except OSError as error:
        note(f"The model could not be stored for `decode` to find ({error}). Pass it with --model.")
