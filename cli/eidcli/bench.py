"""`eidcodec bench`."""

from typing import Any

import click

from eegcodec.training.options import PROFILES
from eidbench.request import Request
from eidbench.settings import BASELINES, SPLITS
from eidcli.preprocessing_options import Numbers, preprocessing_options
from eidcli.shared import force_option, model_option, selection_options, show, tell


@click.command()
@click.option("--baseline", "baselines", type=click.Choice(BASELINES), multiple=True, help="Repeat for several.")
@click.option("--data", multiple=True, metavar="PATH", help="A dataset folder or a recording.  [default: simulated]")
@click.option("-o", "--output", metavar="DIR", help="For results.json and report.html.  [default: a new folder]")
@model_option
@click.option("--quick", is_flag=True, help="Fewer turns and points.")
@click.option("--curve/--no-curve", default=True, help="Train a model for each of several bit budgets.")
@click.option("--trials", type=click.IntRange(40), help="How many trials to simulate where there is no --data.")
@click.option(
    "--split-by",
    type=click.Choice(SPLITS),
    default="run",
    help="What is held out. subject tests on new people; trial shows what a leak gives.  [default: run]",
)
@click.option(
    "--frequencies",
    type=Numbers("13,17,21", pair=False),
    metavar="HZ,...",
    help="Of steady-state stimuli, for filter-bank CCA. Our model is not told them.",
)
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
@click.option("--seeds", type=click.IntRange(1), default=1, help="Average this many trainings.")
@click.option("--profile", type=click.Choice(PROFILES), help="Of the models that bench trains.  [default: compact]")
@click.option("--text-model", metavar="NAME|DIR", help="As for train.")
@click.option("--image-model", metavar="NAME|DIR", help="As for train.")
@click.option("--device", metavar="cpu|cuda", help="[default: cpu]")
@click.option("--epochs", type=click.IntRange(1), help="For the paper profile and the published networks.")
@click.option("--width", type=click.FloatRange(0, 1, min_open=True), help="Scales those down.")
@click.option("--learning-rate", type=float, help="For the paper profile; a narrow one needs about 0.001.")
@click.option("--paper-tables", is_flag=True, help="Make the paper's Tables I–IV for each subject; a rerun resumes.")
@click.option("--generator", metavar="NAME|DIR", help="With --paper-tables: a diffusers model.")
@click.option("--steps", type=click.IntRange(1, 999), help="With --paper-tables: diffusion steps.")
@preprocessing_options
@selection_options
@force_option
def bench(output: str | None, force: bool, **options: Any) -> None:
    """Compare eidcodec with other codecs and decoders, with controls.

    Labelled data gives rate against accuracy: runs are held out in turn, or --model is tested on trials that it has
    not seen. A test split of labels that training never shows gives zero-shot retrieval by bits. A recording without
    --events gives rate against distortion for the waveform.
    """
    text, written = Request(**options).run(output, force)
    show(text)
    tell(f"Wrote {' and '.join(map(str, written))}.")
