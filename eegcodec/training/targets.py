"""What the layers learn to convey: labels, captions and pictures, as numbers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from eegcodec.data.contrasts import contrasts_of
from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import numbered
from eegcodec.data.pictures import from_each, miniatures_of, picture_bytes, thumbnail_of
from eegcodec.embeddings.images import embed_pictures
from eegcodec.embeddings.text import embed, unit_rows

MAX_ANCHOR_SIZE = 128
MAX_GALLERY = 4096

_DRAWING_COLOURS = 4096

Members = dict[str, bytes | np.ndarray]


@dataclass(frozen=True)
class Texts:
    """Distinct texts, their unit embeddings, and the row of each trial's text."""

    names: list[str]
    vectors: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, column: tuple[str, ...], text_model: str, prompt: str = "{}") -> Texts:
        names = sorted(set(column))
        place = {name: row for row, name in enumerate(names)}
        vectors = embed([prompt.replace("{}", name) for name in names], text_model)
        return cls(names, vectors, np.array([place[text] for text in column]))

    def caption_members(self, anchors: np.ndarray) -> Members:
        return {"captions/anchors": anchors, "captions/texts.json": json.dumps(self.names).encode()}

    def whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit anchors for these texts, and the projection that takes any other embedding to their space.

        Whitening sets `9 Hz 90 deg` as far from `9 Hz 180 deg` as from `zebra`. Up to MAX_ANCHOR_SIZE texts come out
        exactly orthogonal, even if the text model cannot tell two of them apart.
        """
        size = min(len(self.names), MAX_ANCHOR_SIZE)
        padded = np.pad(self.vectors.astype(np.float64), ((0, 0), (0, max(0, size - self.vectors.shape[1]))))
        left, spread, right = np.linalg.svd(padded, full_matrices=False)
        projection = right[:size, : self.vectors.shape[1]] * (spread / (spread**2 + 0.01))[:size, None]
        return unit_rows(left[:, :size]).astype(np.float32), projection.astype(np.float32)


@dataclass(frozen=True)
class Pictures:
    """Distinct pictures as uint8 thumbnails, and the row of each trial's picture."""

    thumbnails: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, progress: bool = False) -> Pictures | None:
        if dataset.images is None:
            return None
        paths, rows = numbered(dataset.images)
        return cls(np.array(from_each(paths, thumbnail_of, progress)), rows)


@dataclass(frozen=True)
class Photographs:
    """What a model for photographs knows of each distinct picture, besides its thumbnail."""

    embeddings: np.ndarray
    contrasts: np.ndarray

    @classmethod
    def of(cls, images: Sequence[Path], image_model: str, device: str, progress: bool) -> Photographs:
        paths = numbered(images)[0]
        embeddings = embed_pictures(paths, image_model, device, progress)
        return cls(embeddings, np.array(from_each(paths, contrasts_of, progress)))

    def members(self, rows: np.ndarray) -> Members:
        return {"gallery/embeddings": self.embeddings[rows], "gallery/contrasts": self.contrasts[rows]}


def gallery_members(
    dataset: Dataset, pictures: Pictures, labels: Texts, captions: Texts | None, photographs: Photographs | None = None
) -> Members:
    """The training pictures, or an even sample of MAX_GALLERY of them, for retrieval."""
    assert dataset.images is not None
    trials = np.unique(pictures.rows, return_index=True)[1]
    trials = trials[np.linspace(0, len(trials) - 1, min(len(trials), MAX_GALLERY)).round().astype(int)]
    files = from_each([dataset.images[trial] for trial in trials], _smallest_file)
    ends = np.cumsum([len(file) for file in files])
    caption_rows = captions.rows[trials] if captions else np.full(len(trials), -1)
    return (photographs.members(pictures.rows[trials]) if photographs else {}) | {
        "gallery/names.json": json.dumps([dataset.images[trial].name for trial in trials]).encode(),
        "gallery/index": np.stack([labels.rows[trials], caption_rows, np.r_[0, ends[:-1]], ends], 1).astype(np.int32),
        "gallery/miniatures": miniatures_of(pictures.thumbnails[pictures.rows[trials]]).round().astype(np.uint8),
        "gallery/pictures.bin": b"".join(files),
    }


def _smallest_file(picture: Image.Image) -> bytes:
    jpeg = picture_bytes(picture, "JPEG", quality=90)
    drawing = picture.getcolors(_DRAWING_COLOURS) is not None  # PNG is slow, and never smaller for a photograph
    return min(picture_bytes(picture), jpeg, key=len) if drawing else jpeg
