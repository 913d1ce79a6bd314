"""`eidcodec simulate`."""

from typing import Any

import click

from eegcodec.support.errors import plural
from eidcli.shared import force_option, tell


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--trials", type=click.IntRange(1, 1_000_000), default=2000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="The demo model was trained on 0.")
@click.option("--design", type=click.Choice(["random", "block"]), default="random", show_default=True)
@click.option("--signal", type=click.FloatRange(0, 100), default=1.0, help="Scales all that the pictures drive.")
@force_option
def simulate(folder: str, **options: Any) -> None:
    """Write a dataset folder of simulated 128×440 trials that the demo model knows."""
    from eegcodec.simulation import datasets

    datasets.simulate(folder, **options)
    tell(f"Wrote {plural(options['trials'], 'simulated trial')} to {folder}.")
