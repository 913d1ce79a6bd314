"""`--level image` with no download: the known picture that best fits all that was decoded."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from eegcodec.data.pictures import GALLERY_SIDE, MINIATURE_SIDE, from_each, miniatures_of, read_picture, thumbnail_of
from eegcodec.model.loaded import Model
from eegcodec.support.files import PathLike
from eidformat.errors import InputError, ModelError

_SPREAD = 0.25  # the squared error between miniatures that weighs as much as one nat, as a share of their variance


@dataclass(frozen=True)
class Gallery:
    """Pictures, each with its miniature and the row of its label and caption in the receiver's lists, or −1."""

    names: list[str]
    miniatures: np.ndarray
    labels: np.ndarray
    captions: np.ndarray
    picture: Callable[[int], np.ndarray]
    paths: Sequence[Path] = ()  # of a receiver's pictures

    def scores(self, thumbnails: np.ndarray, labels: np.ndarray, captions: np.ndarray | None) -> np.ndarray:
        """Trials × pictures, given uint8 thumbnails and the probabilities of labels and captions."""
        known = self.miniatures.astype(np.float32) - 128
        distance = (known**2).sum(axis=1) - 2 * (miniatures_of(thumbnails) - 128) @ known.T
        fit = -distance / (_SPREAD * known.var(axis=0).sum() + 1)
        by_caption = captions is not None and (self.captions >= 0).all()
        probabilities, rows = (
            (captions, self.captions) if captions is not None and by_caption else (labels, self.labels)
        )
        if rows.max() >= probabilities.shape[1]:
            raise ModelError("The model's gallery names a caption that the model does not have.")
        if (rows >= 0).any():
            fit += np.log(np.where(rows >= 0, probabilities[:, rows], 0) + 1e-9)
        return np.asarray(fit)


def model_gallery(model: Model, label_names: Sequence[str]) -> Gallery:
    file, known = model.file, model.manifest.labels
    names = file.texts("gallery/names")
    index = file.array("gallery/index", np.int32, len(names), 4)  # label, caption, first byte, end byte
    if index[:, 0].min() < 0 or index[:, 0].max() >= len(known):
        raise ModelError(f"The gallery of model {model.id} names a label that the model does not have.")
    data = file.blob("gallery/pictures")

    @lru_cache(maxsize=256)
    def picture(row: int) -> np.ndarray:
        try:
            with Image.open(io.BytesIO(data[index[row, 2] : index[row, 3]]), formats=["JPEG", "PNG"]) as opened:
                if max(opened.size) <= GALLERY_SIDE:
                    return np.asarray(opened.convert("RGB"))
        except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
            pass
        raise ModelError(f"Picture {row} in the gallery of model {model.id} is malformed or too large.")

    miniatures = file.array("gallery/miniatures", np.uint8, len(names), 3 * MINIATURE_SIDE**2)
    labels = _rows([known[row] for row in index[:, 0]], label_names)
    return Gallery(names, miniatures, labels, index[:, 1] if label_names == known else 0 * labels - 1, picture)


def folder_gallery(folder: PathLike, label_names: Sequence[str]) -> Gallery:
    """The pictures under a folder. One whose subfolder or file is named after a label counts as showing it."""
    suffixes = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    paths = sorted(p for p in Path(folder).rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file())
    if not paths:
        raise InputError(f"There are no pictures under {folder}.")
    by_folder, by_file = (
        _rows(names, label_names) for names in zip(*((p.parent.name, p.stem) for p in paths), strict=True)
    )
    return Gallery(
        [path.relative_to(folder).as_posix() for path in paths],
        miniatures_of(np.array(from_each(paths, thumbnail_of))),
        np.where(by_folder >= 0, by_folder, by_file),
        np.full(len(paths), -1),
        lru_cache(maxsize=256)(lambda row: np.asarray(read_picture(paths[row]))),
        paths,
    )


def _rows(names: Sequence[str], label_names: Sequence[str]) -> np.ndarray:
    def key(name: str) -> str:
        return name.replace("_", " ").casefold()

    place = {key(name): row for row, name in enumerate(label_names)}
    unnumbered = (key(name).lstrip("0123456789").strip() for name in names)  # as in 00012_beaver
    return np.array([place.get(key(name), place.get(bare, -1)) for name, bare in zip(names, unnumbered, strict=True)])
