"""The latents of the three layers. Each one sharpens the receiver's copy of the front end's features.

The OCL codes the posterior over labels. A layer above it codes the posterior over groups, if that says more, and the
part of the evidence that the layers below have not sent.
"""

from dataclasses import dataclass

import numpy as np

from eegcodec.training.compact.priors import entropy, furthest_within
from eegcodec.training.compact.ranks import RankDecoder, divergence, fit_ranks
from eegcodec.training.graphs import rounded

_WORTH = 0.02  # nats a trial that coding the groups again must save
_LIMIT = 127  # of a step count
_COARSEST = 40.0  # steps of the evidence, whose noise has unit variance


@dataclass(frozen=True)
class Belief:
    """What the receiver holds, or the sender: a posterior over groups, and evidence unless there is none."""

    posterior: np.ndarray
    evidence: np.ndarray | None

    @classmethod
    def of(cls, features: np.ndarray, groups: int) -> Belief:
        return cls(features[:, :groups], features[:, groups:] if features.shape[1] > groups else None)


@dataclass(frozen=True)
class LabelLayer:
    ranks: RankDecoder
    members: np.ndarray  # groups × labels
    within: np.ndarray  # labels × groups: each group's share of its label

    @classmethod
    def fit(cls, examples: Belief, label_of: np.ndarray, prior: np.ndarray, bits: float) -> LabelLayer:
        members = np.eye(label_of.max() + 1, dtype=np.float32)[label_of]
        ranks = fit_ranks(examples.posterior @ members, bits, np.zeros(len(examples.posterior), int))
        return cls(ranks, members, (members.T * prior / (prior @ members)[:, None]).astype(np.float32))

    def encode(self, sent: Belief) -> np.ndarray:
        return self.ranks.code.encode(sent.posterior @ self.members)

    def decode(self, latent: np.ndarray) -> Belief:
        return Belief(self.ranks(latent) @ self.within, None)


@dataclass(frozen=True)
class UpperLayer:
    ranks: RankDecoder | None
    step: float | None  # of the evidence

    @classmethod
    def fit(cls, examples: Belief, below: Belief, bits: float, contexts: np.ndarray, finest_step: float) -> UpperLayer:
        ranks, missing = None, divergence(examples.posterior, below.posterior)
        if missing > _WORTH:
            ranks = fit_ranks(examples.posterior, bits if examples.evidence is None else bits / 3, contexts)
            symbols = ranks.code.encode(examples.posterior)
            if divergence(examples.posterior, ranks(symbols)) < missing - _WORTH:
                bits -= entropy(symbols, contexts)
            else:
                ranks = None
        if examples.evidence is None:
            return cls(ranks, None)

        def cost(log_step: float) -> float:
            return entropy(cls(None, float(np.exp(log_step))).encode(examples, below), contexts)

        return cls(ranks, float(np.exp(furthest_within(cost, bits, np.log(_COARSEST), np.log(finest_step)))))

    def encode(self, sent: Belief, below: Belief) -> np.ndarray:
        parts = [self.ranks.code.encode(sent.posterior)] if self.ranks else []
        if self.step and sent.evidence is not None:
            unsent = sent.evidence if below.evidence is None else sent.evidence - below.evidence
            parts.append(rounded(unsent / self.step, _LIMIT))
        return np.concatenate(parts, axis=1) if parts else 0 * sent.posterior[:, :1]

    def decode(self, latent: np.ndarray, below: Belief) -> Belief:
        start = self.ranks.code.size if self.ranks else 0
        posterior = self.ranks(latent[:, :start]) if self.ranks else below.posterior
        if not self.step:
            return Belief(posterior, None)
        evidence = latent[:, start:] * self.step
        return Belief(posterior, evidence if below.evidence is None else evidence + below.evidence)


@dataclass(frozen=True)
class Stack:
    """The layers up to some level. Its methods can be traced."""

    base: LabelLayer
    upper: tuple[UpperLayer, ...] = ()

    def run(self, features: np.ndarray) -> tuple[list[np.ndarray], Belief]:
        """Each layer's latent, and what the receiver makes of them all."""
        sent = Belief.of(features, len(self.base.members))
        latents = [self.base.encode(sent)]
        received = self.base.decode(latents[0])
        for layer in self.upper:
            latents.append(layer.encode(sent, received))
            received = layer.decode(latents[-1], received)
        return latents, received

    def top_latent(self, features: np.ndarray) -> np.ndarray:
        return self.run(features)[0][-1]
