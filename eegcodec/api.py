"""The public functions. Each imports what it needs when called, so that `import eegcodec` stays quick."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from eegcodec.decoding import DIFFUSION_OPTIONS, decode_meaning, implied_level
from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, load_model
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.decoder import Source, open_eid
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.errors import InputError

if TYPE_CHECKING:
    from eegcodec.preprocessing import Preprocessing


def encode(source: Any, model: ModelLike | None = None, **options: Any) -> bytes:
    """Encode a trial (channels × samples), a stack of trials, an MNE object or a path, and return a `.eid` file.

    model: a Model, a path or a stored id; else EIDCODEC_MODEL; else the demo model. Where none is named and the demo
        model does not fit the input, the signal is stored losslessly.
    level: "label", "caption" or "image"; or layers: such as "ocl,scl". By default, all that the model has.
    lossless, max_error, rms_error: store the waveform, with the semantic slices too if a model is named.
    effort, threads: how hard, and on how many cores, to code the waveform.
    unit: "V", "mV", "uV" or "nV", for an input that does not state its own.
    events: the markers that start a trial in a recording, if not those that the model was trained on.
    subject, split: select rows of a dataset folder.
    """
    from eegcodec.encoding import EncodeOptions, start_encoding

    return b"".join(start_encoding(source, EncodeOptions(model, **options)).pieces)


@overload
def decode(source: Source, level: Literal["signal"], **options: Any) -> np.ndarray: ...
@overload
def decode(
    source: Source, level: Literal["label", "caption", "thumbnail", "image"], **options: Any
) -> list[Decoded]: ...
@overload
def decode(source: Source, level: str | None = None, **options: Any) -> Any: ...
def decode(
    source: Source,
    level: str | None = None,
    *,
    model: ModelLike | None = None,
    top: int = 1,
    guess: bool = False,
    labels: Sequence[str] | None = None,
    text_model: str | None = None,
    gallery: PathLike | None = None,
    renderer: str | None = None,
    progress: bool = False,
    **options: Any,
) -> list[Decoded] | np.ndarray:
    """Decode a `.eid` file, given as bytes or a path, to a Decoded for each trial, or to an array for "signal".

    level: "label", "caption", "thumbnail", "image" or "signal". By default the text levels that are there, or the
        signal where the file holds nothing else.
    model: as for `encode`; by default the stored model with the file's id.
    top: how many ranked labels to give. guess: answer even for trials that the encoder flagged as unknown.
    labels: the receiver's own list. text_model: embeds those that are new to the model.
    gallery: a folder of pictures to retrieve from, in place of the model's.
    renderer: how "image" is made: "retrieval", the default, or "diffusion", which needs no SCL slice. For diffusion:
        generator: a diffusers model's hub name or folder; Stable Diffusion 1.5 by default. seed: repeats the pictures.
        steps, strength, guidance: as in diffusers. device: by default a GPU where there is one. progress: show bars.
    start, stop, salvage, threads: for the signal; see `eegcodec.waveform.decode_signal`.
    """
    diffusion = {name: value for name in DIFFUSION_OPTIONS if (value := options.pop(name, None)) is not None}
    level = implied_level(level, renderer, gallery, diffusion)
    file = open_eid(source)
    if level == "signal" or (level is None and Kind.OCL not in file.slices):
        from eegcodec.waveform import decode_signal

        return decode_signal(file, **options)
    if options:
        raise InputError(f"decode() takes no {', '.join(options)} at the level {level or 'caption'!r}")
    generating = diffusion | {"progress": progress} if renderer == "diffusion" else None
    choices = {"top": top, "guess": guess, "labels": labels, "text_model": text_model, "gallery": gallery}
    return list(decode_meaning(file, level, model, generating, **choices)[1])


def train(
    data: Any,
    labels: Sequence[Any] | None = None,
    *,
    runs: Sequence[Any] | None = None,
    events: Any = None,
    preprocessing: Preprocessing | None = None,
    subject: str | int | None = None,
    split: str | None = None,
    base: ModelLike | None = None,
    **options: Any,
) -> Model:
    """Train a model on dataset folders, recordings or MNE objects, or on an array of trials with `labels` and `runs`.

    events, preprocessing: how recordings are cut into trials. subject, split: select rows of a dataset folder.
    base: a model to adapt, as `--from` names it. Recordings are then cut as its own were.
    The other keywords are the options of `eidcodec train`: profile, seed, bits, level, text_model, device and so on.
    """
    require_extra("train", "Training")
    from eegcodec.readers import read_dataset
    from eegcodec.training.options import Options

    settings = Options(base=None if base is None else load_model(base), **options)
    if settings.base and preprocessing is not None:
        raise InputError("An adapted model keeps the earlier model's filter, window and channels; give no others.")
    cutting = settings.base.manifest.preprocessing if settings.base else preprocessing
    if labels is not None:
        data = {"trials": data, "labels": labels} | ({} if runs is None else {"runs": runs})
    dataset = read_dataset(data, events=events, preprocessing=cutting, subject=subject, split=split)

    from eegcodec.training.trainer import train_models

    model = next(train_models(dataset, [settings]))
    for message in model.manifest.scores["warnings"]:
        note(message)
    return model
