"""Trains a forward model: once without some trials, which tune and score it, and then on them all."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from eegcodec.data.dataset import Dataset
from eegcodec.semantic.captions import OVERLAP
from eegcodec.training.fitted import Fitted, Targets
from eegcodec.training.forward.design import Design, Tuning
from eegcodec.training.forward.fit import Fit
from eegcodec.training.forward.regression import SEARCH_STEPS, Regression, Settings
from eegcodec.training.forward.responses import batches, measure
from eegcodec.training.forward.route import held_out_rows
from eegcodec.training.forward.stimuli import Stimuli
from eegcodec.training.forward.tuning import HeldOut, tune_captions, tune_labels, tune_pictures
from eegcodec.training.generating import CaptionTest
from eegcodec.training.options import FORWARD_BITS, Options
from eegcodec.training.targets import Members, Photographs
from eidformat.errors import InputError

_HELD_OUT_TRIALS = (500, 6000)  # that are scored: as many between these as have the values below
_HELD_OUT_VALUES = 1 << 25
_LEAST_VALUES = 12  # that vary independently in a trial: twice the directions that three layers need


@dataclass(frozen=True, kw_only=True)
class Rehearsed(Fitted):
    """`held_out` is the input of the model that `rehearsal` makes, which was fitted to other trials than `tested`."""

    rehearsal: Members
    tested: np.ndarray
    fitted_to: np.ndarray
    caption_test: CaptionTest | None


def fit(
    dataset: Dataset, targets: Targets, folds: np.ndarray, variants: Sequence[Options], photographs: Photographs | None
) -> Iterator[Rehearsed]:
    """Yield a model's parts for each of `variants`."""
    trials, stimuli = dataset.trials.data, Stimuli.of(targets, photographs)
    held = held_out_rows(dataset, targets, folds, by_picture=photographs is not None)
    others, tested = np.flatnonzero(~held), _to_test(np.flatnonzero(held), stimuli, math.prod(trials.shape[1:]))
    steps = 2 + SEARCH_STEPS + 2
    form = "{l_bar}{bar}| [{elapsed}<{remaining}]"
    with tqdm(
        desc="Fitting", total=steps, bar_format=form, disable=None if variants[0].progress else True, leave=False
    ) as bar:
        rehearsal, settings = _fitted(dataset, others, stimuli, None, bar)
        final = rehearsal
        if not (dataset.splits and "val" in dataset.splits):
            final, _ = _fitted(dataset, np.arange(len(trials)), stimuli, settings, bar)
    singles = HeldOut.of(rehearsal, trials, tested)
    means = singles.averaged()

    for options in variants:
        conveyed = targets.up_to(options.level)
        design = Design(rehearsal, _budgets(options, conveyed), Tuning(0), searchable=photographs is not None)
        design = tune_labels(design, singles, limited=bool(options.bits))
        caption_test = None
        if conveyed.captions:
            design, caption_test = tune_captions(design, means, conveyed.captions.names)
        if conveyed.pictures and design.searchable:
            design = tune_pictures(design, means)
        features = np.vstack([design.features(batch) for _, batch in batches(trials, tested)]).astype(np.float32)
        names = list(design.budgets)
        yield Rehearsed(
            members=replace(design, fit=final).members(conveyed),
            layers={name: names[:depth] for depth, name in enumerate(names)},
            captioner=OVERLAP if conveyed.captions else None,
            held_out={"features": features, "repetitions": np.ones((len(tested), 1), np.float32)},
            details={},
            rehearsal=design.members(conveyed),
            tested=tested,
            fitted_to=others,
            caption_test=caption_test,
        )


def _fitted(
    dataset: Dataset, rows: np.ndarray, stimuli: Stimuli, settings: Settings | None, bar: tqdm
) -> tuple[Fit, Settings]:
    """Advances the bar by 2, and by SEARCH_STEPS more if the settings are still to be found."""
    responses = measure(dataset.trials.data, rows, stimuli, lambda count: bar.update(0.999 * count / len(rows)))
    if (values := math.prod(responses.grid.core)) < _LEAST_VALUES:
        raise InputError(
            f"A trial of {dataset.trials.name} has {values} values that vary independently; a model for photographs "
            f"or many labels needs {_LEAST_VALUES}."
        )
    regression = Regression(responses, stimuli)
    settings = settings or regression.search(bar.update)
    forward = regression.fit(settings)
    bar.update()
    return Fit(stimuli, responses, forward), settings


def _to_test(rows: np.ndarray, stimuli: Stimuli, trial_values: int) -> np.ndarray:
    """Those of the held-out rows that there is room for, with the repetitions of a stimulus kept together."""
    order = np.random.default_rng(0).permutation(len(stimuli))[stimuli.rows[rows]]
    most = int(np.clip(_HELD_OUT_VALUES // max(trial_values, stimuli.label_count), *_HELD_OUT_TRIALS))
    return np.sort(rows[np.argsort(order, kind="stable")[:most]])


def _budgets(options: Options, conveyed: Targets) -> dict[str, float]:
    ocl, icl, scl = (*options.bits, *FORWARD_BITS[len(options.bits) :])
    budgets = {"ocl": ocl}
    if conveyed.captions:
        budgets["icl"] = icl
    if conveyed.pictures:
        budgets["scl"] = scl
    return budgets
