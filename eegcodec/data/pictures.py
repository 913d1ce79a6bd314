"""Reading pictures, and shrinking them to thumbnails and to the miniatures by which a gallery is searched."""

import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from eidformat.errors import InputError
from eidformat.latents import THUMBNAIL_SIDE

MINIATURE_SIDE = 8
GALLERY_SIDE = 256

_READ_AHEAD = 64  # pictures


def read_picture(path: Path, side: int = GALLERY_SIDE) -> Image.Image:
    """An upright RGB picture of at most `side` pixels a side, with any transparency over white."""
    try:
        with Image.open(path) as opened:
            opened.thumbnail((side, side))
            picture = ImageOps.exif_transpose(opened)
            if not picture.has_transparency_data:
                return picture.convert("RGB")
            picture = picture.convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {error}") from None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def from_each[Result](
    paths: Sequence[Path], function: Callable[[Image.Image], Result], progress: bool = False
) -> list[Result]:
    """Reads the pictures on several threads. With `progress`, a terminal shows a bar if that takes long."""
    from concurrent.futures import ThreadPoolExecutor  # these two would slow the start of every command

    from tqdm import tqdm

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = pool.map(lambda path: function(read_picture(path)), paths, buffersize=_READ_AHEAD)
        hidden = None if progress else True
        return list(tqdm(results, "Reading pictures", len(paths), False, unit="picture", disable=hidden, delay=1))


def thumbnail_of(picture: Image.Image) -> np.ndarray:
    """32 × 32 × 3, uint8."""
    return np.asarray(picture.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX))


def miniatures_of(thumbnails: np.ndarray) -> np.ndarray:
    """Pictures × 192 block means, in the thumbnails' own range."""
    block = THUMBNAIL_SIDE // MINIATURE_SIDE
    rows = thumbnails.reshape(-1, block, THUMBNAIL_SIDE * 3).sum(axis=1, dtype=np.float32)
    sums = np.einsum("nbc->nc", rows.reshape(-1, block, 3))  # several times as quick as one mean over both axes
    return np.asarray(sums.reshape(-1, 3 * MINIATURE_SIDE**2) / block**2)


def picture_bytes(picture: Image.Image | np.ndarray, file_format: str = "PNG", **options: int) -> bytes:
    buffer = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(buffer, file_format, **options)
    return buffer.getvalue()
