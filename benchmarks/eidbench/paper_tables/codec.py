"""Our rows of Tables I and II: rates from the files written, and scores from decoding them."""

import hashlib
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import eegcodec
from eegcodec.model.loaded import Model
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.decoder import open_eid
from eegcodec.support.files import write_file
from eegcodec.training.options import Options
from eidbench.metrics import caption_scores
from eidbench.paper_tables.subjects import Row, Rows, Subject, key_of
from eidformat.container import Kind

OURS, UNCONDITIONED = "eidcodec", "eidcodec without conditional decoding"
NO_CAPTIONS = "the dataset has no captions, which the command eidcodec caption writes"


@dataclass(frozen=True)
class Coded:
    """A subject's test trials as one file."""

    path: Path
    bps: float
    results: list[Decoded]


@dataclass(frozen=True)
class Codec:
    subject: Subject
    model: Model
    options: Options

    def code(self, *kinds: Kind) -> Coded:
        """Write these layers and those that they build on. Flagged trials get the model's guess, as in the paper."""
        wanted = {Kind.OCL, *kinds, *(need for kind in kinds for need in self.model.needs[kind])}
        layers = [kind.name.lower() for kind in sorted(wanted)]
        path = self.subject.folder / f"test-{self.model.id}-{'-'.join(layers)}.eid"
        data = eegcodec.encode(replace(self.subject.test.trials, onsets=None), self.model, layers=layers)
        size = write_file(path, [data], force=True)
        choices: dict[str, Any] = {"guess": True}
        if self.subject.unseen:
            choices |= {"labels": self.subject.unseen, "text_model": self.options.label_space}
        results = eegcodec.decode(path, "thumbnail" if Kind.SCL in wanted else None, model=self.model, **choices)
        return Coded(path, 8 * size / self.subject.samples, results)

    def label_row(self) -> Row:
        coded = self.code()
        flagged = sum(result.unknown is not None for result in coded.results) / len(coded.results)
        top1 = self.subject.top1([result.label for result in coded.results])
        return {"bps": coded.bps, "top1": top1, "flagged": flagged}

    def caption_row(self) -> Row:
        """Without conditioning, a caption needs no OCL, so that slice is not counted; the paper does the same."""
        coded = self.code(Kind.ICL)
        unused = 0 if self.options.conditioning else open_eid(coded.path).slices[Kind.OCL].size
        bps = coded.bps - 8 * unused / self.subject.samples
        captions = [result.caption or "" for result in coded.results]
        return {"bps": bps} | caption_scores(captions, self.subject.test.captions or ())


def train_codecs(subject: Subject, options: Options) -> list[Codec]:
    """The codec, then its ablation if it has one. Saved models are reused, and a cut training resumes."""
    from eegcodec.training.trainer import train_models

    variants, key = [options], key_of(recipe_of(options))
    checkpoint = subject.folder / f"checkpoint-{key}"
    if options.profile == "paper":
        variants = [replace(options, checkpoint=checkpoint)]
        if subject.training.captions:
            variants.append(replace(variants[0], conditioning=False))
    paths = [subject.folder / f"{name}-{key}.eidm" for name in ("model", "unconditioned")[: len(variants)]]
    if lacking := {path: variant for path, variant in zip(paths, variants, strict=True) if not path.exists()}:
        models = train_models(subject.training, list(lacking.values()), warn=False)
        for path, model in zip(lacking, models, strict=True):
            model.save(path)
        shutil.rmtree(checkpoint, ignore_errors=True)
    return [Codec(subject, eegcodec.load_model(path), variant) for path, variant in zip(paths, variants, strict=True)]


def caption_rows(codecs: list[Codec]) -> Rows:
    if not codecs[0].subject.test.captions:
        return dict.fromkeys((OURS, UNCONDITIONED), NO_CAPTIONS)
    ablation = codecs[1].caption_row() if len(codecs) > 1 else "only the paper profile has this ablation"
    return {OURS: codecs[0].caption_row(), UNCONDITIONED: ablation}


def recipe_of(options: Options) -> dict[str, Any]:
    """The options that shape a model."""
    recipe = {
        name: value for name, value in asdict(options).items() if name not in ("device", "progress", "checkpoint")
    }
    if options.caption_corpus is not None:
        recipe["caption_corpus"] = hashlib.sha256(Path(options.caption_corpus).read_bytes()).hexdigest()
    return recipe
