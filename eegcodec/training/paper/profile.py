"""Trains the `paper` profile: the OCL, the ICL on the finished OCL's embedding, and the SCL on its own."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from eegcodec.data.dataset import Dataset
from eegcodec.support.errors import option
from eegcodec.training.fitted import Fitted, Targets
from eegcodec.training.options import PAPER_EPOCHS, PAPER_LEARNING_RATE, Options
from eegcodec.training.paper.blocks import Standardise
from eegcodec.training.paper.checkpoint import Checkpoint
from eegcodec.training.paper.codecs import Codec, picture_codec, text_codec
from eegcodec.training.paper.deployment import layer_members
from eegcodec.training.paper.loop import Lesson, Schedule, train_codec
from eegcodec.training.targets import Members
from eidformat.errors import InputError
from eidformat.modelfile import MAX_MEMBER_BYTES


@dataclass(frozen=True)
class _Layer:
    members: Members
    best_epoch: int
    latent_size: int
    decoded: tuple[torch.Tensor, ...]  # for every trial, where a later layer may need it


def fit(dataset: Dataset, targets: Targets, folds: np.ndarray, variants: Sequence[Options]) -> Iterator[Fitted]:
    """Yield a model's parts for each of `variants`. Neighbours that differ only in conditioning share OCL and SCL."""
    validation = folds == folds.max()
    if (~validation).sum() < 2:
        raise InputError("The paper profile needs at least two training trials besides those it validates on.")
    previous = None
    for options in variants:
        shared = replace(options, conditioning=True, captioner=None, caption_corpus=None)
        if shared != previous:
            conveyed = targets.up_to(options.level)
            training, previous = _Training(dataset.trials.data, conveyed, validation, options), shared
        yield training.fitted(options.conditioning)


class _Training:
    def __init__(self, trials: np.ndarray, targets: Targets, validation: np.ndarray, options: Options) -> None:
        self.targets, self.options = targets, options
        self.schedule = Schedule(
            options.seed, options.epochs or PAPER_EPOCHS, options.learning_rate or PAPER_LEARNING_RATE
        )
        self.width = options.width or 1.0
        labels = torch.from_numpy(targets.labels.vectors)
        self.ocl = Lesson(
            "ocl", trials, labels, targets.labels.rows, np.flatnonzero(~validation), np.flatnonzero(validation)
        )
        self.shape = (Standardise(trials, self.ocl.training), trials.shape[2], self.width)
        self.done: dict[str, _Layer] = {}
        if targets.pictures:
            self._check_scl_fits()
        self.identity: dict[str, object] = {}
        if options.checkpoint is not None:
            Path(options.checkpoint).mkdir(parents=True, exist_ok=True)
            self.identity = asdict(self.schedule) | {"width": self.width, "data": self._digest()}

    def fitted(self, conditioning: bool) -> Fitted:
        labels, captions, pictures = self.targets.labels, self.targets.captions, self.targets.pictures
        ocl = self._layer("ocl", self.ocl, partial(text_codec, *self.shape, self.ocl.targets))
        layers, needs = {"ocl": ocl}, dict[str, list[str]](ocl=[])
        members: Members = {"labels/anchors": labels.vectors, "labels/projection": np.eye(labels.vectors.shape[1])}
        if captions:
            lesson = replace(self.ocl, layer="icl", targets=torch.from_numpy(captions.vectors), rows=captions.rows)
            build = partial(text_codec, *self.shape, lesson.targets)
            if conditioning:
                lesson = replace(lesson, context=ocl.decoded)
                layers["icl"] = self._layer("icl", lesson, partial(build, self.ocl.targets), ocl.latent_size)
            else:
                layers["icl"] = self._layer("icl-unconditioned", lesson, build)
            needs["icl"] = ["ocl"] if conditioning else []
            members |= captions.caption_members(captions.vectors)
        if pictures:
            pixels = torch.from_numpy(pictures.thumbnails).flatten(1) / 255
            lesson = replace(self.ocl, layer="scl", targets=pixels, rows=pictures.rows)
            layers["scl"], needs["scl"] = self._layer("scl", lesson, partial(picture_codec, *self.shape, pixels)), []
        for layer in layers.values():
            members |= layer.members
        details: dict[str, object] = {
            "epochs": self.schedule.epochs,
            "learning_rate": self.schedule.learning_rate,
            "width": self.width,
            "best_epoch": {name: layer.best_epoch for name, layer in layers.items()},
        }
        held_out = {"trials": np.ascontiguousarray(self.ocl.trials[self.ocl.validation], np.float32)}
        rule = "probable" if captions else None
        return Fitted(members, needs, rule, held_out, details, self.ocl.validation, self.schedule.epochs)

    def _layer(self, name: str, lesson: Lesson, build: Callable[[], Codec], needed: int = 0) -> _Layer:
        if name not in self.done:
            torch.manual_seed(self.schedule.seed_of(lesson.layer, 0))
            codec = build().to(self.options.device)
            folder = self.options.checkpoint
            spaces = {"text model": [self.options.label_space, self.options.caption_space]}
            checkpoint = Checkpoint(None if folder is None else Path(folder, f"{name}.pt"), self.identity | spaces)
            best_epoch = train_codec(codec, lesson, self.schedule, checkpoint, self.options.progress)
            is_context = lesson.layer == "ocl" and self.targets.captions
            decoded = lesson.evaluate(codec, np.arange(len(lesson.trials)))[:1] if is_context else ()
            self.done[name] = _Layer(layer_members(codec, lesson, needed), best_epoch, len(codec.medians), decoded)
        return self.done[name]

    def _check_scl_fits(self) -> None:
        """The SCL's first layer grows with the trial, and an ONNX graph cannot pass 2 GiB. Say so before training."""
        with torch.device("meta"):
            encoder = picture_codec(*self.shape, torch.empty(2, 1)).encoder
        size = sum(parameter.nbytes for parameter in encoder.parameters())
        if size > 0.99 * MAX_MEMBER_BYTES:
            channels, samples = self.ocl.trials.shape[1:]
            fitting = float(f"{0.95 * self.width * MAX_MEMBER_BYTES / size:.2g}")
            raise InputError(
                f"On {channels} × {samples} trials the SCL's encoder would take {size / 2**30:.1f} GiB; a model holds "
                f"graphs of up to 2 GiB.\nUse {option('width', fitting)} or less."
            )

    def _digest(self) -> str:
        """Of the trials, what each stands for, and which are for validation."""
        digest = hashlib.sha256(repr(self.ocl.trials.shape).encode() + self.ocl.validation.tobytes())
        for trial in self.ocl.trials:
            digest.update(np.ascontiguousarray(trial, np.float32).data)
        for texts in (self.targets.labels, self.targets.captions):
            digest.update(repr(texts and (texts.names, texts.rows.tolist())).encode())
        if pictures := self.targets.pictures:
            digest.update(pictures.thumbnails.tobytes() + pictures.rows.tobytes())
        return digest.hexdigest()
