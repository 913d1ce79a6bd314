"""Settles, on trials that a fit has not seen, how far its likelihoods are to be believed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from eegcodec.semantic.captions import Words
from eegcodec.semantic.labels import softmax
from eegcodec.training.forward.design import Design, Tuning
from eegcodec.training.forward.fit import Fit, level_of
from eegcodec.training.forward.layers import LIMIT, noise_at
from eegcodec.training.forward.likelihood import best_sharpness
from eegcodec.training.forward.responses import add_rows, batches
from eegcodec.training.forward.shortlist import LONGEST, Shortlist, Templates
from eegcodec.training.generating import CaptionTest, mean_overlap
from eegcodec.training.sampling import evenly_spaced

_TRUSTS = (0.0, 0.1, 0.3, 0.6, 1.0)
_LEAST_GAIN = 0.01  # nats a trial, for which a shortlist is worth its bits
_SHORTLIST_SHARE = 0.7  # of the OCL's bits at most, where the caller limits them
_CAPTION_SHARPNESSES = (0.25, 0.5, 1.0, 2.0)
_CAPTIONS_TRIED = 500


@dataclass(frozen=True)
class HeldOut:
    """Trials, or means of them, as a fit sees them."""

    stimuli: np.ndarray
    on_grid: np.ndarray
    noise: np.ndarray  # trials × 1

    @classmethod
    def of(cls, fit: Fit, trials: np.ndarray, rows: np.ndarray) -> HeldOut:
        on_grid = np.vstack([fit.responses.grid(batch - fit.responses.centre) for _, batch in batches(trials, rows)])
        return cls(fit.stimuli.rows[rows], on_grid, fit.noise(on_grid))

    def averaged(self) -> HeldOut:
        """The mean of each stimulus's repetitions."""
        stimuli, places = np.unique(self.stimuli, return_inverse=True)
        sums, precisions = np.zeros((len(stimuli), self.on_grid.shape[1]), np.float32), 1 / self.noise[:, 0]
        add_rows(sums, places, self.on_grid, precisions)
        noise = 1 / np.bincount(places, precisions)[:, None].astype(np.float32)
        return HeldOut(stimuli, sums * noise, noise)

    def evidence(self, design: Design, what: str) -> np.ndarray:
        """From rounded latents. `what` is as for `Design.reading`."""
        reading, level = design.reading(what), level_of(self.noise)
        values = self.on_grid @ (design.fit.filters @ reading.layer.basis) / reading.layer.units(noise_at(level))
        return reading.evidence(level, values.round().clip(-LIMIT, LIMIT)).astype(np.float32)

    def scores(self, design: Design, what: str, expected: np.ndarray) -> np.ndarray:
        """Trials × candidates."""
        return self.evidence(design, what) @ design.reading(what).anchors(expected).T


def tune_labels(design: Design, held_out: HeldOut, limited: bool) -> Design:
    """Choose the trust in labels' own means, and whether a shortlist earns its bits.

    If the OCL's bits are `limited` by the caller, the shortlist's come out of them.
    """
    truth = design.fit.stimuli.labels[held_out.stimuli]

    def tuned(candidate: Design) -> tuple[Design, np.ndarray]:
        sharpness, fits = best_sharpness(held_out.scores(candidate, "labels", candidate.labels.means), truth)
        return _sharpened(candidate, "labels", sharpness), fits

    plain, plain_fits = max((tuned(replace(design, tuning=Tuning(trust))) for trust in _TRUSTS), key=_by_fit)

    def listed(focused: bool) -> tuple[Tuning, np.ndarray]:
        templates = Templates.of(design.fit.responses, focused)
        sharpness, fits = best_sharpness(templates.scores(held_out.on_grid @ templates.filters, held_out.noise), truth)
        return Tuning(plain.tuning.trust, None, focused, {"shortlist": sharpness}), fits

    tuning, fits = max(map(listed, (False, True)), key=_by_fit)
    gains, labels, bits = fits - plain_fits, design.fit.stimuli.label_count, design.budgets["ocl"]
    lists = (Shortlist(labels, length) for length in range(min(LONGEST, labels - 1), 0, -1))
    shortlist = next((each for each in lists if not limited or each.bits <= _SHORTLIST_SHARE * bits), None)
    if not shortlist or gains.mean() < max(_LEAST_GAIN, 2 * gains.std() / math.sqrt(len(gains))):
        return plain
    budgets = design.budgets | {"ocl": bits - shortlist.bits if limited else bits}
    return tuned(replace(design, budgets=budgets, tuning=replace(tuning, shortlist=shortlist)))[0]


def tune_captions(design: Design, held_out: HeldOut, texts: list[str]) -> tuple[Design, CaptionTest]:
    """Choose the sharpness at which the fit's own captions share the most words with the true ones."""
    captions = design.fit.stimuli.captions
    assert captions is not None
    known = np.unique(captions[design.fit.responses.weights > 0])
    tried = evenly_spaced(np.arange(len(held_out.stimuli)), _CAPTIONS_TRIED)
    evidence, anchors = (
        held_out.evidence(design, "captions")[tried],
        design.reading("captions").anchors(design.captions.means),
    )
    truth, words = captions[held_out.stimuli[tried]], Words([texts[row] for row in known])

    def shared(sharpness: float) -> float:
        chosen = words.expected_overlap(softmax(sharpness * evidence @ anchors[known].T)).argmax(axis=1)
        return mean_overlap([texts[row] for row in known[chosen]], [texts[row] for row in truth])

    overlap, best = max((shared(sharpness), sharpness) for sharpness in _CAPTION_SHARPNESSES)
    return _sharpened(design, "captions", best), CaptionTest(known, anchors, best * evidence, truth, overlap)


def tune_pictures(design: Design, held_out: HeldOut) -> Design:
    """Choose each layer's sharpness for finding a held-out picture among the held-out ones."""
    expected, truth = design.fit.pictures.means[held_out.stimuli], np.arange(len(held_out.stimuli))
    for layer in design.budgets:
        design = _sharpened(design, layer, best_sharpness(held_out.scores(design, layer, expected), truth)[0])
    return design


def _sharpened(design: Design, what: str, sharpness: float) -> Design:
    return replace(design, tuning=replace(design.tuning, sharpness=design.tuning.sharpness | {what: sharpness}))


def _by_fit(candidate: tuple[object, np.ndarray]) -> float:
    return float(candidate[1].mean())
