"""Trains and scores each subject in turn, and writes the tables."""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import block_warning
from eegcodec.embeddings.text import embed, public_name
from eegcodec.images.diffusion import DEFAULT_GENERATOR, Diffusion
from eegcodec.support.errors import option
from eegcodec.support.extras import require_extra
from eegcodec.support.files import check_free, write_file
from eegcodec.support.notes import note
from eegcodec.support.pretrained import cause_of
from eegcodec.training.options import PAPER_EPOCHS, Options
from eidbench.deep import DEFAULT_EPOCHS
from eidbench.paper_tables.baselines import baseline_rows
from eidbench.paper_tables.codec import OURS, caption_rows, recipe_of, train_codecs
from eidbench.paper_tables.pictures import COMBINATIONS, SCORED_SIDE, PictureScorer
from eidbench.paper_tables.subjects import Rows, Subject, folder_name, key_of, open_subject, subject_rows
from eidbench.paper_tables.summary import markdown, summarise
from eidformat.errors import InputError, ModelError

_PUBLISHED = (
    "Published figures are the paper's, on real EEG from ImageNet-EEG; they compare with the measured ones only on "
    "that dataset. It has a block design: each class was shown in one stretch of time, so its official split puts "
    "neighbours in time into both training and test, and a score on it may reflect slow drift and not the picture."
)
_SCORING = (
    "Every test trial is scored, with the model's guess where the encoder flagged it as unknown. Bits per sample "
    "are those of one file for a subject's test trials, headers included; uncompressed rows count the trials as stored."
)


def run_tables(
    dataset: Dataset,
    options: Options,
    out: Path,
    *,
    baseline_epochs: int | None = None,
    generator: str | None = None,
    steps: int | None = None,
    force: bool = False,
    about_data: Sequence[str] = (),
) -> str:
    """Write tables.md and tables.json into `out`, and return the Markdown. `about_data` joins its notes.

    Models, baselines' scores and pictures stay in `out`, and a rerun reuses them. `force` replaces tables that were
    made from other data or options; it, too, reuses whatever does not depend on the difference.
    """
    require_extra("baselines", "Making the paper's tables")
    if not options.conditioning:
        ablation = option("conditioning", False)
        raise InputError(f"The paper's tables train with and without conditioning, so leave out {ablation}.")
    epochs, rows = baseline_epochs or DEFAULT_EPOCHS, subject_rows(dataset)
    diffusion = Diffusion(
        generator or DEFAULT_GENERATOR,
        options.seed,
        steps or Diffusion.steps,
        device=options.device,
        progress=options.progress,
    )
    folders = {name: folder_name(dataset, name, rows[name]) for name in rows}
    recipe = key_of(folders, recipe_of(options), epochs, diffusion.generator, diffusion.steps)
    _check_ours(out, recipe, force)
    scorer = _scorer(dataset, diffusion, named=generator is not None)
    embed(dataset.labels[:1], options.label_space)  # a text model that cannot be had leaves no folder behind
    out.mkdir(exist_ok=True)
    write_file(out / "recipe.txt", [recipe.encode()], force=True)

    measured: dict[str, dict[str, Rows]] = defaultdict(dict)
    subjects, caveats = {}, list(about_data)
    for name, folder in folders.items():
        subject = open_subject(dataset, name, rows[name], out / folder)
        tables, subjects[name] = _measure(subject, options, epochs, scorer)
        for table, found in tables.items():
            measured[table][name] = found
        if subject.unseen:
            caveats.append("No test label was in training, so the receiver chose among the test labels.")
        elif warning := block_warning(tuple(dataset.labels[row] for row in rows[name])):
            caveats.append(f"Subject {name}. {warning}")
    report = {
        "simulated": dataset.simulated,
        "repetitions": dataset.repetitions,
        "notes": [*_conditions(dataset, options, epochs, diffusion, scorer), *dict.fromkeys(caveats), _PUBLISHED],
        "subjects": subjects,
        "tables": summarise(measured, {} if isinstance(scorer, str) else scorer.metrics.missing),
    }
    text = markdown(report)
    write_file(out / "tables.json", [json.dumps(report, indent=1).encode()], force=True)
    write_file(out / "tables.md", [text.encode()], force=True)
    return text


def _measure(
    subject: Subject, options: Options, epochs: int, scorer: PictureScorer | str
) -> tuple[dict[str, Rows], dict[str, Any]]:
    """A subject's rows of each table, and what they were measured on."""

    def step(what: str) -> None:
        if options.progress:
            print(f"Subject {subject.name}: {what}", file=sys.stderr)

    step("the codecs")
    codecs = train_codecs(subject, options)
    ours, captions = {OURS: codecs[0].label_row()}, caption_rows(codecs)
    step("the baselines")
    baselines, curve = baseline_rows(subject, options, epochs)
    step("the pictures")
    pictures: Rows = dict.fromkeys(COMBINATIONS, scorer) if isinstance(scorer, str) else scorer.rows(codecs[0])
    tables = {
        "I": baselines | ours,
        "figure7": curve | ours,
        "II": captions,
        "III": {OURS: pictures[max(COMBINATIONS, key=len)]},
        "IV": pictures,
    }
    return tables, {
        "folder": subject.folder.name,
        "model": codecs[0].model.id,
        "training_trials": len(subject.training),
        "test_trials": len(subject.test),
        "labels": len(subject.unseen or codecs[0].model.manifest.labels),
    }


def _check_ours(out: Path, recipe: str, force: bool) -> None:
    marker = out / "recipe.txt"
    if not marker.is_file():
        check_free(out, force)
    elif marker.read_bytes() != recipe.encode() and not force:
        raise InputError(
            f"{out} holds work from other data or options.\nChoose another folder, or add --force to replace its "
            "tables; models and pictures that still apply are reused."
        )


def _scorer(dataset: Dataset, diffusion: Diffusion, named: bool) -> PictureScorer | str:
    """Or why there are no pictures to score. Only a generator that the user named stops the run."""
    if not dataset.images:
        return "the dataset has no pictures"
    try:
        scorer = PictureScorer(diffusion)
    except ModelError as error:
        if named:
            raise
        note(f"Tables III and IV will not be computed. {error}")
        return cause_of(error)
    for name, reason in scorer.metrics.missing.items():
        note(f"{name.upper()} will not be computed: {reason}")
    return scorer


def _conditions(
    dataset: Dataset, options: Options, epochs: int, diffusion: Diffusion, scorer: PictureScorer | str
) -> list[str]:
    channels, samples = dataset.trials.data.shape[1:]
    averaged = f"Each test trial is the average of {dataset.repetitions} repetitions."
    schedule = f", {options.epochs or PAPER_EPOCHS} epochs at width {options.width or 1:g}"
    scale = schedule if options.profile == "paper" else ""
    spaces = " and ".join(dict.fromkeys(map(public_name, (options.label_space, options.caption_space))))
    lines = [
        f"Measured on {'simulated' if dataset.simulated else 'real'} EEG of {channels} channels × {samples} samples, "
        "on the rows marked test. " + (averaged if dataset.repetitions > 1 else "Repetitions were not averaged."),
        f"Our codec: the {options.profile} profile{scale}, seed {options.seed}, text model {spaces}. "
        f"Baselines: {epochs} epochs at width {options.width or 1:g}.",
        _SCORING,
    ]
    if dataset.captions:
        lines.append(
            "Our captioner is not the paper's pretrained one, so Table II differs from it in more than the codec."
        )
    if not isinstance(scorer, str):
        lines.append(
            f"Pictures: {public_name(diffusion.generator)}, {diffusion.steps} steps, strength {diffusion.strength:g}, "
            f"guidance {diffusion.guidance:g}, scored at {SCORED_SIDE} × {SCORED_SIDE}."
        )
    return lines
