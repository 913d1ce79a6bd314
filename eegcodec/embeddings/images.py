"""Image embeddings: the space in which latents carry what a photograph shows."""

import hashlib
import io
from collections.abc import Callable, Sequence
from functools import cache
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from eegcodec.data.pictures import picture_bytes, read_picture
from eegcodec.embeddings.cache import EmbeddingCache
from eegcodec.embeddings.clip import CLIP, CLIP_FOR_CAPTIONS, clip_picture_embedder, is_clip
from eegcodec.embeddings.text import unit_rows
from eegcodec.support.extras import require_extra
from eegcodec.support.pretrained import loading
from eidformat.errors import InputError

DEFAULT_IMAGE_MODEL = CLIP_FOR_CAPTIONS

type PictureEmbedder = Callable[[list[Image.Image]], np.ndarray]

_BATCH = 32
_PROBE_SIDE = 256
_LARGEST_SIDE = 672  # pixels; leaves a 3:1 panorama the 224 that encoders take


def embed_pictures(
    pictures: Sequence[Path | bytes],
    image_model: str = DEFAULT_IMAGE_MODEL,
    device: str = "cpu",
    progress: bool = False,
) -> np.ndarray:
    """Unit vectors, pictures × dimensions, of picture files or their contents.

    `image_model` is as `is_clip` says, or the hub name or folder of a transformers vision model. Each picture is
    embedded once and then known by its contents, so torch is imported only for one that is new.
    """
    image_model = DEFAULT_IMAGE_MODEL if image_model == CLIP else image_model
    digests = [_digest(picture) for picture in pictures]
    stored = EmbeddingCache(image_model)
    vectors = stored.read(digests)
    new = {digest: picture for digest, picture in zip(digests, pictures, strict=True) if digest not in vectors}
    if new:
        embedder = _load(image_model, device)
        hidden = None if progress else True  # None shows it on a terminal
        with tqdm(total=len(new), desc="Embedding pictures", unit="picture", leave=False, disable=hidden) as bar:
            for batch in batched(new, _BATCH, strict=False):
                embedded = unit_rows(embedder([_opened(new[digest]) for digest in batch]).astype(np.float32))
                fresh = dict(zip(batch, embedded, strict=True))
                stored.write(fresh)
                vectors |= fresh
                bar.update(len(batch))
    return np.array([vectors[digest] for digest in digests])


def embed_probe(image_model: str, device: str = "cpu") -> np.ndarray:
    """The embedding of one fixed picture, by which an encoder is recognised whatever its name or folder."""
    row, column = np.indices((_PROBE_SIDE, _PROBE_SIDE))
    pixels = np.stack([row, column, row ^ column], axis=2).astype(np.uint8)
    return np.asarray(embed_pictures([picture_bytes(pixels, "BMP")], image_model, device)[0])


def _digest(picture: Path | bytes) -> bytes:
    try:
        return hashlib.sha256(picture if isinstance(picture, bytes) else picture.read_bytes()).digest()
    except OSError as error:
        raise InputError(f"Cannot read the picture {picture!s}: {error}") from None


def _opened(picture: Path | bytes) -> Image.Image:
    if isinstance(picture, bytes):
        return Image.open(io.BytesIO(picture)).convert("RGB")
    return read_picture(picture, _LARGEST_SIDE)


@cache
def _load(image_model: str, device: str) -> PictureEmbedder:
    require_extra("pictures", "Embedding pictures")
    with loading("image model", image_model, "image_model"):
        return (clip_picture_embedder if is_clip(image_model) else _vision_model)(image_model, device)


def _vision_model(name: str, device: str) -> PictureEmbedder:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    prepare = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    model = getattr(model, "vision_model", model).eval().to(device)  # of a model with a text encoder too

    @torch.no_grad()
    def embedder(pictures: list[Image.Image]) -> np.ndarray:
        pixels = prepare(images=pictures, return_tensors="pt")["pixel_values"].to(device, model.dtype)
        return np.asarray(model(pixel_values=pixels).pooler_output.flatten(1).float().cpu().numpy())

    return embedder
