"""CLIP's text encoder, through open_clip."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

CLIP = "clip"  # the pair that the paper's appendix implies: ViT-L/14 for labels, ViT-B/32 for captions
CLIP_FOR_LABELS = "clip:ViT-L-14/openai"
CLIP_FOR_CAPTIONS = "clip:ViT-B-32/openai"


def is_clip(text_model: str) -> bool:
    """True for `clip`, `clip:ARCHITECTURE/WEIGHTS` and a folder in open_clip's layout."""
    return _is_named(text_model) or Path(text_model, "open_clip_config.json").is_file()


def clip_embedder(text_model: str, device: str) -> Callable[[list[str]], np.ndarray]:
    import open_clip
    import torch

    name, weights, quick_gelu = f"local-dir:{text_model}", None, False
    if _is_named(text_model):
        name, _, weights = (CLIP_FOR_LABELS if text_model == CLIP else text_model).removeprefix("clip:").partition("/")
        if not (known := open_clip.get_pretrained_cfg(name, weights)):
            raise ValueError("open_clip.list_pretrained() has no such architecture and weights.")
        quick_gelu = known.get("quick_gelu", False)
    # Left to itself, open_clip only warns of the wrong activation, and of a model with no weights at all.
    with torch.random.fork_rng(devices=[]):
        model = open_clip.create_model(name, weights, force_quick_gelu=quick_gelu, require_pretrained=True).eval()
    del model.visual
    model.to(device)
    tokenizer = open_clip.get_tokenizer(name)

    @torch.no_grad()
    def embedder(texts: list[str]) -> np.ndarray:
        return np.asarray(model.encode_text(tokenizer(texts).to(device)).cpu().numpy())

    return embedder


def _is_named(text_model: str) -> bool:
    return text_model.partition(":")[0] == CLIP
