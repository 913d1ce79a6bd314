"""Decides what a file is decoded to, and how its pictures are made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from eegcodec.model.store import ModelLike
from eegcodec.semantic.answers import Decoded, Interpreter
from eegcodec.semantic.decoder import Plan, plan_decoding
from eegcodec.support.errors import UsageError, given, option, refuse_options
from eegcodec.support.files import PathLike
from eidformat.container import Kind
from eidformat.reader import EidFile

RENDERERS = ("retrieval", "diffusion")


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """The keywords of `eegcodec.decode`, which documents them."""

    level: str | None = None
    model: ModelLike | None = None
    top: int = 1
    guess: bool = False
    labels: Sequence[str] | None = None
    text_model: str | None = None
    gallery: PathLike | None = None
    image_model: str | None = None
    renderer: str | None = None
    generator: str | None = None
    seed: int | None = None
    steps: int | None = None
    strength: float | None = None
    guidance: float | None = None
    device: str | None = None
    progress: bool = False
    start: float | None = None
    stop: float | None = None
    salvage: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.renderer not in (None, *RENDERERS):
            raise UsageError(f"The renderers are {' and '.join(RENDERERS)}; got {self.renderer!r}.")
        if self.renderer == "diffusion":
            refuse_options(given(gallery=self.gallery), f"to {option('renderer', 'retrieval')}")
        else:
            refuse_options(self.for_diffusion, f"to {option('renderer', 'diffusion')}")
        if self.level not in (None, "image"):
            refuse_options(self._for_images, f"to {option('level', 'image')}, not to {self.level}")
        if self.gallery is None:
            refuse_options(given(image_model=self.image_model), f"with {option('gallery')}")
        if self.labels is None:
            refuse_options(given(text_model=self.text_model), f"with {option('labels')}")

    @property
    def _for_images(self) -> dict[str, Any]:
        return given(renderer=self.renderer, gallery=self.gallery)

    @property
    def for_answers(self) -> dict[str, Any]:
        """An Interpreter's choices, where they are not its defaults."""
        top, guess = (None if self.top == 1 else self.top), self.guess or None
        names = ("labels", "text_model", "gallery", "image_model")
        return given(top=top, guess=guess, **{name: getattr(self, name) for name in names})

    @property
    def for_diffusion(self) -> dict[str, Any]:
        names = ("generator", "seed", "steps", "strength", "guidance", "device")
        return given(**{name: getattr(self, name) for name in names})

    @property
    def for_signal(self) -> dict[str, Any]:
        return given(start=self.start, stop=self.stop, salvage=self.salvage or None, threads=self.threads)

    def level_for(self, file: EidFile, implied: str | None = None) -> str | None:
        """The level to decode, or None for the text levels. `implied` is what the name of an output asks for."""
        level = self.level or ("image" if self._for_images else implied)
        if level is None and Kind.OCL not in file.slices:
            level = "signal"
        if level == "signal":
            unused = self.for_answers if file.header.model_id else self.for_answers | given(model=self.model)
            refuse_options(unused, "to labels, captions and pictures, not to the signal")
        else:
            refuse_options(self.for_signal, f"to {option('level', 'signal')}")
        return level


def has_thumbnails(file: EidFile) -> bool:
    return Kind.SCL in file.slices and file.slices[Kind.SCL].fault is None


def decode_answers(file: EidFile, level: str | None, options: DecodeOptions) -> tuple[Plan, Iterator[Decoded]]:
    if options.renderer != "diffusion":
        plan = plan_decoding(file, level, options.model)
        return plan, plan.results(Interpreter(plan.model, level == "image", **options.for_answers))

    from eegcodec.images.diffusion import Diffusion, Painter

    painter = Painter(Diffusion(progress=options.progress, **options.for_diffusion))
    plan = plan_decoding(file, "thumbnail" if has_thumbnails(file) else None, options.model)
    return plan, painter.paint(plan.results(Interpreter(plan.model, **options.for_answers)), plan.trials)
