"""Our own rows: every rate is of bytes written, and every answer is decoded from them."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import eegcodec
from eegcodec.model.loaded import Model
from eegcodec.semantic.answers import Decoded
from eegcodec.training.options import Options
from eidbench.zero_shot.ranks import Ranks
from eidbench.zero_shot.task import AVERAGED, Stimuli
from eidformat.container import Kind

_LEVELS = {Kind.OCL: "label", Kind.ICL: "caption", Kind.SCL: "image"}
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_LONGEST_NAME = 60  # characters of a label in a file's name


@dataclass(frozen=True)
class Receiver:
    """Holds the test's labels and, in `gallery`, its pictures. `names` are the candidates as `decode` spells them."""

    test: Stimuli
    gallery: Path | None
    names: list[str]

    @classmethod
    def of(cls, test: Stimuli, folder: Path) -> Receiver:
        """Copies the pictures into `folder`, named after their labels as in THINGS-EEG2."""
        if not test.dataset.images:
            return cls(test, None, test.labels)
        names = []
        for number, (trial, label) in enumerate(zip(test.first_trials, test.labels, strict=True)):
            picture = test.dataset.images[trial]
            names.append(f"{number:05d}_{_UNSAFE_IN_A_NAME.sub(' ', label)[:_LONGEST_NAME]}{picture.suffix}")
            shutil.copyfile(picture, folder / names[-1])
        return cls(test, folder, names)

    @cached_property
    def by_label(self) -> dict[str, list[str]]:
        candidates: dict[str, list[str]] = {}
        for name, label in zip(self.names, self.test.labels, strict=True):
            candidates.setdefault(label, []).append(name)
        return candidates


@dataclass(frozen=True)
class Link:
    """One model between the test trials and a receiver. `options` name the encoders of what is new to the model."""

    model: Model
    options: Options
    receiver: Receiver

    @property
    def prefixes(self) -> dict[str, str]:
        """The layers that a file may stop after, with the level that writes them."""
        kinds = list(self.model.needs)
        return {" + ".join(lower.name for lower in kinds if lower <= kind): _LEVELS[kind] for kind in kinds}

    def encode(self, level: str, condition: str) -> bytes:
        test = self.receiver.test
        return eegcodec.encode(
            test.dataset, self.model, level=level, average=test.column if condition == AVERAGED else None
        )

    def rank(self, level: str, condition: str) -> tuple[Ranks, list[Decoded]]:
        """By retrieval from the gallery or, where these layers cannot do that, by the candidates' labels."""
        data, receiver = self.encode(level, condition), self.receiver
        truth, count = receiver.test.truth(condition), len(receiver.names)
        choices: dict[str, Any] = {"model": self.model, "text_model": self.options.label_space, "top": count}
        choices["labels"] = list(dict.fromkeys(receiver.test.labels))
        if receiver.gallery and (self.model.searches_pictures or level == "image"):
            if self.model.searches_pictures:
                choices["image_model"] = self.options.image_model
            results = eegcodec.decode(data, "image", gallery=receiver.gallery, **choices)
            rankings = [[name for name, _ in result.pictures] for result in results]
        else:
            results = eegcodec.decode(data, "label" if level == "label" else "caption", **choices)
            rankings = [[name for label, _ in result.top for name in receiver.by_label[label]] for result in results]
        pairs = zip(truth, rankings, strict=True)
        ahead = [ranking.index(receiver.names[shown]) if ranking else np.nan for shown, ranking in pairs]
        return Ranks(np.array(ahead, np.float64), truth, count, 8 * len(data) / len(results)), results
