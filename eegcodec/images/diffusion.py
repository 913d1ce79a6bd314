"""Generates pictures from decoded text and thumbnails, with diffusers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from eegcodec.images.prompts import fuse
from eegcodec.semantic.answers import Decoded
from eegcodec.support.errors import option
from eegcodec.support.extras import require_extra
from eegcodec.support.notes import note
from eegcodec.support.pretrained import cause_of, loading
from eidformat.errors import InputError, ModelError

DEFAULT_GENERATOR = "stable-diffusion-v1-5/stable-diffusion-v1-5"


@dataclass(frozen=True)
class Diffusion:
    """The receiver's choices, which `decode` documents."""

    generator: str = DEFAULT_GENERATOR
    seed: int = 0
    steps: int = 50
    strength: float = 0.8
    guidance: float = 7.5
    device: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.seed < 0 or not 0 <= self.guidance < math.inf:
            raise InputError(f"The seed and the guidance must be 0 or more; got {self.seed} and {self.guidance}.")
        if not 0 < self.strength <= 1:
            raise InputError(f"The strength must be above 0 and at most 1; got {self.strength}.")
        if not 1 <= self.steps < 1000:
            raise InputError(f"The steps must be between 1 and 999; got {self.steps}.")


class Painter:
    """One generator, loaded at the first picture."""

    def __init__(self, options: Diffusion) -> None:
        require_extra("image", "The diffusion renderer")
        self.options = options

    def paint(self, results: Iterable[Decoded], trials: int) -> Iterator[Decoded]:
        """Give a picture to each trial that has a label."""
        from tqdm import tqdm

        painted = map(self._paint, results)
        yield from islice(painted, 1)  # loading has bars of its own, and would spoil the estimate of time left
        hidden = not self.options.progress
        yield from tqdm(painted, "Generating", trials, unit="trial", initial=1, disable=hidden, delay=1)

    def _paint(self, result: Decoded) -> Decoded:
        if result.label is not None:
            prompt = fuse(result.label, result.caption)
            result.image = self.draw(prompt, result.thumbnail, result.trial)
            result.image_source = f"generated: {prompt}"
        return result

    def check_steps(self) -> None:
        """From a thumbnail, diffusers runs int(steps × strength) steps, and fails obscurely where that is none."""
        steps, strength = self.options.steps, self.options.strength
        if int(steps * strength) < 1:
            raise InputError(
                f"From a thumbnail, the generator runs steps × strength steps, and {steps} × {strength:g} is less "
                f"than one. Raise {option('steps')} or {option('strength')}."
            )

    def draw(self, prompt: str, thumbnail: np.ndarray | None, trial: int) -> np.ndarray:
        """A uint8 picture at the generator's own size. Its noise depends on the seed and `trial` alone."""
        import torch
        from PIL import Image

        options, start = self.options, {}
        if thumbnail is not None:
            self.check_steps()
            side = self.pipeline.unet.config.sample_size * self.pipeline.vae_scale_factor
            enlarged = Image.fromarray(thumbnail).resize((side, side), Image.Resampling.BICUBIC)
            start = {"image": enlarged, "strength": options.strength}
        pipeline = self.pipeline if start else self._from_text
        pipeline.set_progress_bar_config(desc=f"Trial {trial}", leave=False, disable=None if options.progress else True)
        seed = int(np.random.SeedSequence([options.seed, trial]).generate_state(1)[0])
        try:
            output = pipeline(
                prompt=prompt,
                num_inference_steps=options.steps,
                guidance_scale=options.guidance,
                generator=torch.Generator().manual_seed(seed),  # on the CPU, so that every device gets the same noise
                **start,
            )
        except (RuntimeError, ValueError, TypeError) as error:
            source = "a thumbnail" if start else "text alone"
            raise ModelError(
                f"The generator {options.generator} failed to draw from {source}: {cause_of(error)}"
            ) from None
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            note(
                f"The generator's safety checker turned the picture of trial {trial} black. "
                f"Try another {option('seed')}."
            )
        return np.asarray(output.images[0])

    @cached_property
    def pipeline(self) -> Any:
        """The image-to-image pipeline."""
        import torch
        from diffusers import AutoPipelineForImage2Image

        from eegcodec.support.devices import choose_device

        device = choose_device(self.options.device)
        with loading("generator", self.options.generator, "generator"):
            pipeline = AutoPipelineForImage2Image.from_pretrained(
                self.options.generator,
                dtype=torch.float16 if device.startswith("cuda") else torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
            )
            if not {"unet", "vae"} <= pipeline.components.keys():
                raise ValueError(f"{type(pipeline).__name__} is not of the Stable Diffusion 1, 2 or XL kind.")
            return pipeline.to(device)

    @cached_property
    def _from_text(self) -> Any:
        """Shares its weights with the other."""
        from diffusers import AutoPipelineForText2Image

        pipeline = self.pipeline
        with loading("text-to-image form of", self.options.generator, "generator"):
            return AutoPipelineForText2Image.from_pipe(pipeline)
