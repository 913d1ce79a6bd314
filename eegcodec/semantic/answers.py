"""From a chunk's latents to what the receiver sees of each trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from eegcodec.model.loaded import Model
from eegcodec.semantic.captions import CaptionReader
from eegcodec.semantic.labels import LabelReader, softmax
from eegcodec.semantic.latents import Latents, synthesise
from eegcodec.semantic.screen import REASONS
from eegcodec.support.errors import option
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.errors import InputError

if TYPE_CHECKING:
    from eegcodec.semantic.gallery import Gallery
    from eegcodec.semantic.search import Search

_BATCH = 256


@dataclass(slots=True)
class Decoded:
    """One trial. A field is None above the level asked for, where its layer was omitted, and for an unknown trial."""

    trial: int  # from 0; negative on a live link, until an announcement numbers it
    label: str | None = None
    confidence: float | None = None
    unknown: str | None = None  # why the model cannot know
    top: tuple[tuple[str, float], ...] = ()  # labels and their confidences, best fit first
    caption: str | None = None
    thumbnail: np.ndarray | None = field(default=None, repr=False, compare=False)  # 32 × 32 × 3, uint8
    image: np.ndarray | None = field(default=None, repr=False, compare=False)  # height × width × 3, uint8
    image_source: str | None = None  # "retrieved: NAME" or "generated: PROMPT"
    time: float | None = None  # of the event, in seconds from the start of its recording
    row: int | None = None  # in the source's array or table, from 0, where `trial` need not be that
    marker: str | None = None  # what the recording calls the event
    pictures: tuple[tuple[str, float | None], ...] = ()  # retrieved, best first, with any probability of each

    def without_pictures(self) -> Decoded:
        return replace(self, thumbnail=None, image=None)

    def to_json(self, captions: bool) -> dict[str, Any]:
        trial = None if self.trial < 0 else self.trial
        record: dict[str, Any] = {"trial": trial, "label": self.label, "confidence": self.confidence}
        if captions:
            record["caption"] = self.caption
        if len(self.top) > 1:
            record["top"] = [{"label": label, "confidence": confidence} for label, confidence in self.top]
        if len(self.pictures) > 1:
            record["pictures"] = [{"name": name, "confidence": confidence} for name, confidence in self.pictures]
        extra = {"unknown": self.unknown, "time": self.time, "image_source": self.image_source}
        extra |= {"row": self.row, "marker": self.marker}
        return record | {key: value for key, value in extra.items() if value is not None}


@dataclass(frozen=True)
class Interpreter:
    """Reads latents with one model and the receiver's choices, which `decode` documents."""

    model: Model
    retrieve: bool = False
    top: int = 1
    guess: bool = False
    labels: Sequence[str] | None = None
    text_model: str | None = None
    gallery: PathLike | None = None
    image_model: str | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise InputError(f"top must be at least 1; got {self.top}.")

    def __call__(self, latents: Latents, first: int = 0, times: Sequence[float] | None = None) -> Iterator[Decoded]:
        """Yield the trials of one chunk, numbered from `first`."""
        for start in range(0, len(latents), _BATCH):
            for result in self._read(latents.select(slice(start, start + _BATCH)), first + start):
                result.time = None if times is None else times[result.trial - first]
                yield result

    def _read(self, latents: Latents, first: int) -> list[Decoded]:
        outputs = synthesise(self.model, latents)
        probabilities = self._labels.probabilities(outputs[Kind.OCL])
        results = self._labelled(probabilities, latents.flags, first)
        answered = np.full(len(latents), self.guess) | (latents.flags == 0)
        rows = {kind: np.flatnonzero(answered & present) for kind, present in latents.present.items()}
        if Kind.ICL in outputs and len(rows[Kind.ICL]):
            written = self._captions.captions(outputs[Kind.ICL][rows[Kind.ICL]])
            for row, caption in zip(rows[Kind.ICL], written, strict=True):
                results[row].caption = caption
        if Kind.SCL in outputs:
            thumbnails = (outputs[Kind.SCL].clip(0, 1) * 255).round().astype(np.uint8)
            for row in rows[Kind.SCL]:
                results[row].thumbnail = thumbnails[row]
        if self.retrieve and self.model.searches_pictures:
            scores = self._search.scores(latents)
            self._illustrate(results, rows[Kind.OCL], scores, softmax(scores))
        elif self.retrieve and Kind.SCL in outputs:
            captioned = Kind.ICL in outputs and latents.present[Kind.ICL][rows[Kind.SCL]].all()
            captions = softmax(self._captions.scores(outputs[Kind.ICL])) if captioned else None
            self._illustrate(results, rows[Kind.SCL], self._gallery.scores(thumbnails, probabilities, captions), None)
        return results

    def _illustrate(
        self, results: list[Decoded], rows: np.ndarray, scores: np.ndarray, probabilities: np.ndarray | None
    ) -> None:
        order, names = self._best(scores), self._gallery.names
        for row in rows:
            chances = [None] * order.shape[1]
            if probabilities is not None:
                chances = probabilities[row, order[row]].astype(np.float64).round(4).tolist()
            results[row].pictures = tuple(zip([names[place] for place in order[row]], chances, strict=True))
            results[row].image = self._gallery.picture(int(order[row, 0]))
            results[row].image_source = f"retrieved: {names[order[row, 0]]}"

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """The columns of each row's `top` highest scores, best first."""
        if self.top == 1:
            return scores.argmax(axis=1)[:, None]
        return np.argsort(-scores, axis=1, kind="stable")[:, : self.top]

    def _labelled(self, probabilities: np.ndarray, flags: np.ndarray, first: int) -> list[Decoded]:
        order = self._best(probabilities)
        ranked = np.take_along_axis(self._labels.confidences(probabilities), order, axis=1)
        ranked = ranked.astype(np.float64).round(4)
        names = self._labels.names
        results: list[Decoded] = []
        for flag, rows, confidences in zip(flags.tolist(), order.tolist(), ranked.tolist(), strict=True):
            result = Decoded(first + len(results), unknown=REASONS.get(flag))
            if self.guess or not flag:
                result.top = tuple(zip([names[row] for row in rows], confidences, strict=True))
                result.label, result.confidence = result.top[0]
            results.append(result)
        return results

    @cached_property
    def _labels(self) -> LabelReader:
        return LabelReader(self.model, self.labels, self.text_model)

    @cached_property
    def _captions(self) -> CaptionReader:
        return CaptionReader(self.model)

    @cached_property
    def _gallery(self) -> Gallery:
        from eegcodec.semantic.gallery import folder_gallery, model_gallery  # Pillow is slow to import

        names = self._labels.names
        gallery = model_gallery(self.model, names) if self.gallery is None else folder_gallery(self.gallery, names)
        if (gallery.labels < 0).all() and not self.model.searches_pictures:
            note(
                "No picture in the gallery is known to show one of the labels, so the thumbnail alone chooses. "
                f"Give {option('gallery')} a folder whose pictures or subfolders are named after the labels."
            )
        return gallery

    @cached_property
    def _search(self) -> Search:
        from eegcodec.semantic.search import Search

        return Search(self.model, self._gallery, self.image_model)
