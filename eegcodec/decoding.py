"""Chooses how `image` is made, by retrieval or by diffusion, and decodes a file that way."""

from collections.abc import Iterator, Mapping
from typing import Any

from eegcodec.model.store import ModelLike
from eegcodec.semantic.answers import Decoded, Interpreter
from eegcodec.semantic.decoder import Plan, plan_decoding
from eidformat.container import Kind
from eidformat.errors import InputError
from eidformat.reader import EidFile

RENDERERS = ("retrieval", "diffusion")
DIFFUSION_OPTIONS = ("generator", "seed", "steps", "strength", "guidance", "device")


def implied_level(level: str | None, renderer: str | None, gallery: object, diffusion: Mapping[str, Any]) -> str | None:
    """A renderer or a gallery asks for `image`. Options that would have no effect are refused."""
    if renderer not in (None, *RENDERERS):
        raise InputError(f"The renderers are {' and '.join(RENDERERS)}; got {renderer!r}.")
    if diffusion and renderer != "diffusion":
        raise InputError(f"--{next(iter(diffusion))} applies only to --renderer diffusion.")
    if gallery is not None and renderer == "diffusion":
        raise InputError("--gallery applies only to --renderer retrieval.")
    if renderer is None and gallery is None:
        return level
    if level not in (None, "image"):
        raise InputError(f"--{'renderer' if renderer else 'gallery'} applies only to --level image, not to {level}.")
    return "image"


def has_thumbnails(file: EidFile) -> bool:
    return Kind.SCL in file.slices and file.slices[Kind.SCL].fault is None


def decode_meaning(
    file: EidFile,
    level: str | None,
    model: ModelLike | None,
    diffusion: Mapping[str, Any] | None = None,
    **choices: Any,
) -> tuple[Plan, Iterator[Decoded]]:
    """`choices` are an Interpreter's. With `diffusion`, the fields of a Diffusion, pictures are generated."""
    if diffusion is None:
        plan = plan_decoding(file, level, model)
        return plan, plan.results(Interpreter(plan.model, level == "image", **choices))

    from eegcodec.images.diffusion import Diffusion, Painter

    painter = Painter(Diffusion(**diffusion))
    plan = plan_decoding(file, "thumbnail" if has_thumbnails(file) else None, model)
    return plan, painter.paint(plan.results(Interpreter(plan.model, **choices)), file.slices[Kind.OCL].count)
