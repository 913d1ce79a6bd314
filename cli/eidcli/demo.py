"""`eidcodec demo`."""

import shlex

import click

from eidcli.shared import force_option


@click.command()
@click.option("-o", "--output", default="eidcodec-demo", show_default=True, metavar="DIR")
@click.option("--seed", type=click.IntRange(1), default=2, show_default=True, help="Chooses the trial.")
@force_option
def demo(output: str, seed: int, force: bool) -> None:
    """Encode one simulated trial with the demo model, and decode each level."""
    from eegcodec.simulation.demo import run_demo

    shown = run_demo(output, seed, force)
    result, sizes = shown.result, shown.sizes
    click.echo(f"The simulated person saw {shown.caption}.")
    click.echo(f"trial.npy  {shown.trial_bytes:>7,} bytes  128 channels × 440 samples")
    click.echo(f"label      {sizes['label']:>7} bytes  {result.label} ({result.confidence:.0%})")
    click.echo(f"caption    {sizes['caption']:>7} bytes  {result.caption}")
    click.echo(f"thumbnail  {sizes['thumbnail']:>7} bytes  thumbnail.png")
    click.echo(f"image      {sizes['image']:>7} bytes  image.png, {result.image_source}")
    click.echo(f"Sizes are of the whole file up to that level. The files are in {output}; try:")
    click.echo(f"  eidcodec decode {shlex.quote(f'{output}/trial.eid')} --top 3")
