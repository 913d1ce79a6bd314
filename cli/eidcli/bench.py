"""`eidcodec bench`."""

from pathlib import Path
from typing import Any

import click

from eegcodec.readers import is_recording, read_dataset
from eegcodec.support.files import check_free
from eegcodec.support.notes import held_notes
from eegcodec.training.options import PROFILES, Options
from eidbench.settings import BASELINES, Settings
from eidcli.preprocessing_options import preprocessing_options
from eidcli.shared import force_option, model_option, selection_options, tell

_TRAINING = ("profile", "seed", "text_model", "device")
_READING = ("events", "preprocessing", "subject", "split")


@click.command()
@click.option("--baseline", "baselines", type=click.Choice(BASELINES), multiple=True, help="Repeat for several.")
@click.option("--data", multiple=True, metavar="PATH", help="A dataset folder or a recording.  [default: simulated]")
@click.option("-o", "--output", metavar="DIR", help="For results.json and report.html.  [default: a new folder]")
@model_option
@click.option("--quick", is_flag=True, help="Fewer turns and points.")
@click.option("--curve/--no-curve", default=True, help="Train a model for each of several bit budgets.")
@click.option("--trials", type=click.IntRange(40), help="How many trials to simulate where there is no --data.")
@click.option("--split-by", type=click.Choice(["run", "trial"]), default="run", help="trial shows what a leak gives.")
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
@click.option("--seeds", type=click.IntRange(1), default=1, help="Average this many trainings.")
@click.option("--profile", type=click.Choice(PROFILES), help="Of the models that bench trains.  [default: compact]")
@click.option("--text-model", metavar="NAME|DIR", help="As for train.")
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
def bench(data: tuple[str, ...], output: str | None, force: bool, paper_tables: bool, **options: Any) -> None:
    """Compare eidcodec with other codecs and decoders, with controls.

    Labelled data gives rate against accuracy: each run is held out in turn, or --model is tested on trials that it has
    not seen. A recording without --events gives rate against distortion for the waveform.
    """
    training = {name: value for name in _TRAINING if (value := options.pop(name)) is not None}
    reading = {name: options.pop(name) for name in _READING}
    drawing = {name: options.pop(name) for name in ("generator", "steps")}
    trials = options.pop("trials")
    if paper_tables and (not data or options["model"]):
        raise click.UsageError("--paper-tables needs --data, and trains its own models.")
    if (any(drawing.values()) and not paper_tables) or (trials and data):
        raise click.UsageError(
            "--generator and --steps apply only with --paper-tables, and --trials only without --data."
        )
    if training.setdefault("profile", "paper" if paper_tables else "compact") == "paper":
        training |= {name: options[name] for name in ("epochs", "width", "learning_rate")}

    if paper_tables:
        from eidbench.paper_tables import run_tables

        with held_notes() as notes:
            dataset, folder = read_dataset(list(data), **reading), Path(output or "paper-tables")
        chosen = Options(progress=True, **training)
        click.echo(
            run_tables(
                dataset, chosen, folder, baseline_epochs=options["epochs"], force=force, about_data=notes, **drawing
            )
        )
        return

    from eidbench.runner import bench_trials, bench_waveform

    folder = Path(output) if output else _new_folder()
    check_free(folder, force, *data)
    settings = Settings(options=Options(**training), **options)
    unlabelled = not (reading["events"] or reading["preprocessing"] or settings.model)
    if len(data) == 1 and unlabelled and is_recording(data[0]):
        click.echo(bench_waveform(data[0], settings, folder, force))
    else:
        click.echo(bench_trials(data, settings, folder, force, trials, **reading))
    tell(f"Wrote {folder / 'report.html'} and {folder / 'results.json'}.")


def _new_folder() -> Path:
    names = (Path("eidcodec-bench" + f"-{number}" * (number > 1)) for number in range(1, 10_000))
    return next(name for name in names if not name.exists())
