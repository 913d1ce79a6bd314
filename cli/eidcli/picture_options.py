"""The receiver's choices about pictures, for `decode`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from eegcodec.rendering import DIFFUSION_OPTIONS, RENDERERS

_OPTIONS = (
    click.option("--renderer", type=click.Choice(RENDERERS), help="How --level image is made.  [default: retrieval]"),
    click.option(
        "--gallery", type=click.Path(exists=True, file_okay=False), help="Retrieve from this folder's pictures."
    ),
    click.option("--generator", metavar="NAME|DIR", help="A diffusers model.  [default: Stable Diffusion 1.5]"),
    click.option("--seed", type=click.IntRange(0), help="For diffusion.  [default: 0]"),
    click.option("--steps", type=click.IntRange(1, 999), help="For diffusion.  [default: 50]"),
    click.option(
        "--strength",
        type=click.FloatRange(0, 1, min_open=True),
        help="How far diffusion may depart from the thumbnail.  [default: 0.8]",
    ),
    click.option("--guidance", type=click.FloatRange(0), help="The prompt's weight; 0 for SD-Turbo.  [default: 7.5]"),
    click.option("--device", metavar="cpu|cuda|mps", help="For diffusion.  [default: a GPU where there is one]"),
)


def picture_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `renderer`, `gallery`, and `diffusion`: a dictionary of the generator's options that were given."""

    @wraps(command)
    def gathered(**options: Any) -> Any:
        diffusion = {name: value for name in DIFFUSION_OPTIONS if (value := options.pop(name)) is not None}
        return command(diffusion=diffusion, **options)

    decorated: Callable[..., Any] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
