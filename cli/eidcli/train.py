"""`eidcodec train`."""

from pathlib import Path
from typing import Any

import click

import eegcodec
from eegcodec.model.store import add_model
from eegcodec.readers.sources import files_of
from eegcodec.reports.inspection import describe_model
from eegcodec.reports.lines import model_lines
from eegcodec.support.errors import UsageError
from eegcodec.support.files import check_free
from eegcodec.support.notes import note
from eegcodec.training.options import CAPTIONERS, PAPER_EPOCHS, PAPER_LEARNING_RATE, PROFILES, TOP_LEVELS
from eidcli.preprocessing_options import Numbers, preprocessing_options
from eidcli.shared import force_option, selection_options, show, tell


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The .eidm file to write.")
@click.option("--report", metavar="FILE", help="Also write a web page on what the model uses, and how it answers.")
@click.option("--profile", type=click.Choice(PROFILES), help="[default: compact]")
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
@click.option(
    "--bits",
    type=Numbers("18,48,96", pair=False),
    metavar="OCL[,ICL[,SCL]]",
    help="compact: the most that each layer spends on a trial, before headers.  [default: 18,48,96]",
)
@click.option("--level", type=click.Choice(TOP_LEVELS), help="Train no layer above this one.")
@click.option("--from", "base", metavar="MODEL", help="compact: adapt this model to the new trials.")
@click.option("--epochs", type=click.IntRange(1), help=f"paper: epochs for each layer.  [default: {PAPER_EPOCHS}]")
@click.option("--width", type=float, help="paper: the size of hidden layers and latents, up to 1.  [default: 1]")
@click.option("--learning-rate", type=float, help=f"paper: Adam's rate.  [default: {PAPER_LEARNING_RATE}]")
@click.option("--no-conditioning", is_flag=True, help="paper: decode the ICL without the OCL's embedding.")
@click.option("--checkpoint", metavar="DIR", help="paper: save training here, and resume from what is here.")
@click.option(
    "--text-model",
    metavar="NAME|DIR",
    help="A hub name, a folder, clip or clip:ARCHITECTURE/WEIGHTS.  [default: all-MiniLM-L6-v2; for paper, clip]",
)
@click.option(
    "--image-model",
    metavar="NAME|DIR|none",
    help="compact: learn against this encoder's embeddings.  [default: clip:ViT-B-32/openai for many photographs]",
)
@click.option("--caption-text-model", metavar="NAME|DIR", help="Another text model for the captions.")
@click.option("--captioner", type=click.Choice(CAPTIONERS), help="[default: retrieval; for paper, generative]")
@click.option("--caption-corpus", metavar="FILE", help="More captions, one a line, for the generative captioner.")
@click.option("--device", metavar="cpu|cuda", help="[default: cpu]")
@preprocessing_options
@selection_options
@force_option
def train(data: tuple[str, ...], output: str, force: bool, no_conditioning: bool, **options: Any) -> None:
    """Train a model on dataset folders or recordings, and report its held-out score."""
    check_free(output, force, *files_of(*data), options["caption_corpus"], options["base"], options["events"])
    if options["report"] and Path(options["report"]).resolve() == Path(output).resolve():
        raise UsageError("The model and the report need different names.")
    model = eegcodec.train(list(data), progress=True, force=force, conditioning=not no_conditioning, **options)
    model.save(output, force)
    show("\n".join(model_lines(describe_model(model))))
    tell(f"Wrote {output}.")
    try:
        add_model(model)
    except OSError as error:
        note(f"The model could not be stored for `decode` to find ({error}). Pass it with --model.")
