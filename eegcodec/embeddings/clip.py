"""CLIP's text and image encoders, through open_clip."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

CLIP = "clip"  # the pair that the paper's appendix implies: ViT-L/14 for labels, ViT-B/32 for captions
CLIP_FOR_LABELS = "clip:ViT-L-14/openai"
CLIP_FOR_CAPTIONS = "clip:ViT-B-32/openai"


def is_clip(name: str) -> bool:
    """True for `clip`, `clip:ARCHITECTURE/WEIGHTS` and a folder in open_clip's layout."""
    return _is_named(name) or Path(name, "open_clip_config.json").is_file()


def clip_embedder(text_model: str, device: str) -> Callable[[list[str]], np.ndarray]:
    import open_clip
    import torch

    model, architecture = _create(text_model)
    del model.visual
    model.to(device)
    tokenizer = open_clip.get_tokenizer(architecture)

    ends_early = type(model) is open_clip.CLIP and model.attn_mask is not None and model.text_pool_type == "argmax"
    if ends_early:
        places, mask = model.positional_embedding, model.attn_mask

    @torch.no_grad()
    def embedder(texts: list[str]) -> np.ndarray:
        tokens = tokenizer(texts).to(device)
        if ends_early:  # a causal encoder read at the closing token never sees the padding, which is most of the work
            length = int(tokens.argmax(dim=1).max()) + 1
            tokens = tokens[:, :length]
            model.positional_embedding, model.attn_mask = torch.nn.Parameter(places[:length]), mask[:length, :length]
        return np.asarray(model.encode_text(tokens).cpu().numpy())

    return embedder


def clip_picture_embedder(image_model: str, device: str) -> Callable[[list[Image.Image]], np.ndarray]:
    import torch
    from open_clip.transform import PreprocessCfg, image_transform_v2

    visual = _create(image_model)[0].visual.to(device)
    prepare = image_transform_v2(PreprocessCfg(**visual.preprocess_cfg), is_train=False)

    @torch.no_grad()
    def embedder(pictures: list[Image.Image]) -> np.ndarray:
        return np.asarray(visual(torch.stack([prepare(picture) for picture in pictures]).to(device)).cpu().numpy())

    return embedder


def _create(name: str) -> tuple[Any, str]:
    """The pretrained model, and open_clip's name for its architecture."""
    import open_clip
    import torch

    architecture, weights, quick_gelu = f"local-dir:{name}", None, False
    if _is_named(name):
        architecture, _, weights = (CLIP_FOR_LABELS if name == CLIP else name).removeprefix("clip:").partition("/")
        if not (known := open_clip.get_pretrained_cfg(architecture, weights)):
            raise ValueError("open_clip.list_pretrained() has no such architecture and weights.")
        quick_gelu = known.get("quick_gelu", False)
    # Left to itself, open_clip only warns of the wrong activation, and of a model with no weights at all.
    with torch.random.fork_rng(devices=[]):
        model = open_clip.create_model(architecture, weights, force_quick_gelu=quick_gelu, require_pretrained=True)
    return model.eval(), architecture


def _is_named(name: str) -> bool:
    return name.partition(":")[0] == CLIP
