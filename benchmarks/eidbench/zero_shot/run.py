"""Runs every method on every subject's unseen stimuli."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.semantic.answers import Decoded
from eegcodec.support.errors import UsageError, option
from eegcodec.support.extras import require_extra
from eegcodec.training.options import FORWARD_BITS, Options
from eidbench.deep import NETWORKS
from eidbench.metrics import caption_scores
from eidbench.report import EXAMPLES, example_of
from eidbench.results import environment
from eidbench.settings import Settings
from eidbench.turns import make_turns
from eidbench.zero_shot.captions import shown_captions, written_captions
from eidbench.zero_shot.codec import Link, Receiver
from eidbench.zero_shot.ranks import Ranks, rank_scores
from eidbench.zero_shot.references import obstacle, reference_ranks
from eidbench.zero_shot.task import SINGLE, Stimuli, Task, has_unseen_test_labels, tasks_of
from eidformat.errors import InputError

type Step = Callable[[str], object]  # tells the user what is running

_CURVE, _QUICK_CURVE = (2, 4, 8), (4,)  # what the default budgets are divided by


def is_zero_shot(dataset: Dataset, settings: Settings) -> bool:
    """A split by trial ignores the data's own, and so has no unseen labels."""
    if settings.split_by == "trial":
        return False
    return has_unseen_test_labels(dataset, None if settings.model is None else load_model(settings.model))


@dataclass
class _Tally:
    """What the subjects have given so far. Ranks are by method and what it sends, and then by condition."""

    ranks: dict[tuple[str, str], dict[str, list[Ranks]]] = field(default_factory=dict)
    captions: dict[tuple[str, str], dict[str, list[tuple[str, str]]]] = field(default_factory=dict)
    examples: list[dict[str, Any]] = field(default_factory=list)
    models: list[str] = field(default_factory=list)

    def add_ranks(self, method: str, sent: str, condition: str, ranks: Ranks) -> None:
        self.ranks.setdefault((method, sent), defaultdict(list))[condition].append(ranks)

    def add_captions(self, method: str, source: str, condition: str, written: list[str], shown: list[str]) -> None:
        self.captions.setdefault((method, source), defaultdict(list))[condition] += zip(written, shown, strict=True)


def compare(
    dataset: Dataset, settings: Settings, source: str, step: Step
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The plain values of results.json, and the examples for the report's sheet."""
    _check(settings)
    given = None if settings.model is None else load_model(settings.model)
    turns, warnings = make_turns(dataset, settings, given)
    tally, tests = _Tally(), []
    for task in tasks_of(dataset, turns, across_subjects=settings.split_by == "subject"):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as gallery:
            receiver = Receiver.of(task.test, Path(gallery))
            for model, options in _models(task, settings, given, step):
                if options.bits:
                    _add_budget(tally, Link(model, options, receiver), step)
                else:
                    _add_model(tally, task, Link(model, options, receiver), step)
        if reason := obstacle(task):
            warnings.append(f"Other decoders were not fitted, because {reason}.")
        else:
            for row in reference_ranks(task, settings, step):
                tally.add_ranks(*row)
        tests.append((len(task.test.dataset), len(task.test)))
    trials, stimuli = np.sum(tests, axis=0).tolist()
    results = {
        "data": {
            "source": source,
            "eeg": "simulated" if dataset.simulated else "real",
            "trials": trials,
            "shape": list(dataset.trials.data.shape[1:]),
            "subjects": len(tests),
            "ranked": "pictures" if dataset.images else "labels",
            "candidates": round(stimuli / len(tests)),
            "trials_averaged": trials / stimuli,
            "repetitions_averaged": dataset.repetitions,
        },
        "seeds": [settings.options.seed],
        "quick": settings.quick,
        "warnings": list(dict.fromkeys(warnings)),
        "models": list(dict.fromkeys(tally.models)),
        "zero_shot": [
            {"method": method, "sent": sent} | {condition: rank_scores(ranks) for condition, ranks in row.items()}
            for (method, sent), row in tally.ranks.items()
        ],
        "captions": [
            {"method": method, "source": origin}
            | {condition: caption_scores(*zip(*pairs, strict=True)) for condition, pairs in row.items()}
            for (method, origin), row in tally.captions.items()
        ],
        "environment": environment(),
    }
    return results, tally.examples


def _check(settings: Settings) -> None:
    unfit = [f"--baseline {name}" for name in settings.baselines if name in NETWORKS]
    unfit += [option(name) for name in ("seeds", "frequencies") if getattr(settings, name) != getattr(Settings, name)]
    if unfit:
        raise UsageError(f"{unfit[0]} does not apply to a zero-shot test, whose labels training never shows.")
    if "paper" in settings.baselines or settings.options.profile == "paper":
        require_extra("paper", "The paper profile")
    if settings.model is None:
        require_extra("train", "A benchmark without --model")


def _models(task: Task, settings: Settings, given: Model | None, step: Step) -> Iterator[tuple[Model, Options]]:
    """The model under test, any with smaller budgets, and the paper profile if it is a baseline; and their options."""
    options = settings.options
    if given:
        yield given, options
    families = [] if given else [[options, *_smaller(task, settings)]]
    if "paper" in settings.baselines and (given or options.profile != "paper"):
        schedule: dict[str, Any] = {name: getattr(settings, name) for name in ("epochs", "width", "learning_rate")}
        families.append([replace(options, profile="paper", image_model=None, **schedule)])
    for variants in families:
        if task.train is None:
            raise InputError("The paper profile needs training trials, and the data has only test rows.")
        from eegcodec.training.trainer import train_models

        models = train_models(task.train.dataset, variants, warn=False)
        for variant in variants:
            step(f"Training the {variant.profile} profile")
            yield next(models), variant


def _smaller(task: Task, settings: Settings) -> list[Options]:
    if not settings.curve or settings.options.profile != "compact":
        return []
    captioner = "retrieval" if task.test.dataset.captions else None  # their captions are not scored
    return [
        replace(settings.options, bits=tuple(bits / divisor for bits in FORWARD_BITS), captioner=captioner)
        for divisor in (_QUICK_CURVE if settings.quick else _CURVE)
    ]


def _add_budget(tally: _Tally, link: Link, step: Step) -> None:
    """A point of the curve: the layers that rank, under smaller budgets."""
    levels = list(link.prefixes.values())[: None if link.receiver.gallery else 1]
    budgets = "--bits " + ",".join(f"{bits:g}" for bits in link.options.bits[: len(levels)])
    for condition in link.receiver.test.conditions:
        step(f"Decoding {condition} trials at {budgets}")
        tally.add_ranks("eidcodec, smaller budgets", budgets, condition, link.rank(levels[-1], condition)[0])


def _add_model(tally: _Tally, task: Task, link: Link, step: Step) -> None:
    method, test = _method(link.model), task.test
    tally.models.append(link.model.id)
    for condition in test.conditions:
        for layers, level in link.prefixes.items():
            step(f"Decoding {layers} of {condition} trials")
            ranks, results = link.rank(level, condition)
            tally.add_ranks(method, layers, condition, ranks)
            if level == "caption" and test.dataset.captions:
                for source, written in written_captions(task, link, condition, results).items():
                    tally.add_captions(method, source, condition, written, shown_captions(test, condition))
    tally.examples = tally.examples or _examples(test, condition, ranks, results, link.options.seed)


def _method(model: Model) -> str:
    if model.manifest.profile != "paper":
        return "eidcodec"
    scores = model.manifest.scores
    return f"paper profile (width {scores.get('width')}, {scores.get('epochs')} epochs)"


def _examples(test: Stimuli, condition: str, ranks: Ranks, results: list[Decoded], seed: int) -> list[dict[str, Any]]:
    """Drawn at random, right or wrong."""
    examples = []
    for place in np.random.default_rng(seed).permutation(len(results))[:EXAMPLES]:
        trial = place if condition == SINGLE else test.first_trials[place]
        rank = "" if np.isnan(ranks.ahead[place]) else f"{ranks.ahead[place] + 1:,.0f} of {ranks.candidates:,}"
        examples.append(example_of(test.dataset, trial, results[place]) | {"rank": rank})
    return examples
