"""What a profile hands back to the trainer."""

from dataclasses import dataclass

import numpy as np

from eegcodec.training.targets import Members, Pictures, Texts
from eidformat.latents import Prior


@dataclass(frozen=True)
class Targets:
    labels: Texts
    captions: Texts | None
    pictures: Pictures | None

    def up_to(self, level: str | None) -> Targets:
        """Those that a model conveys if it has no layer above `level`."""
        return Targets(self.labels, None if level == "label" else self.captions, None if level else self.pictures)


@dataclass(frozen=True)
class Fitted:
    members: Members
    layers: dict[str, list[str]]
    captioner: str | None
    held_out: dict[str, np.ndarray]  # the encoders' input for each trial in a fold, made without fitting to that fold
    details: dict[str, object]
    validation: np.ndarray | None = None  # the trials of `held_out`, where they chose among `candidates` epochs
    candidates: int = 1


def prior_members(layer: str, prior: Prior) -> Members:
    return {f"{layer}/weights": prior.weights, f"{layer}/low": prior.low, f"{layer}/gate": prior.gate}
