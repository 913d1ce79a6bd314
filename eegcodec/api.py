"""The public functions. Each imports what it needs when called, so that `import eegcodec` stays quick."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from eegcodec.decoding import DecodeOptions, decode_answers
from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, load_model
from eegcodec.preprocessing import Preprocessing
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.decoder import EidSource, open_eid
from eegcodec.support.errors import UsageError, given, option, refuse_options
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note

if TYPE_CHECKING:
    from mne.io import BaseRaw

type Column = Sequence[object] | np.ndarray  # one entry a trial
type Unit = Literal["V", "mV", "uV", "nV"]


def encode(
    source: object,
    model: ModelLike | None = None,
    *,
    level: str | None = None,
    layers: str | Sequence[str] | None = None,
    lossless: bool = False,
    max_error: float | None = None,
    rms_error: float | None = None,
    effort: Literal["fast", "default", "best"] | None = None,
    threads: int | None = None,
    unit: Unit | None = None,
    events: PathLike | Mapping[Any, Any] | None = None,
    subject: str | int | None = None,
    split: str | None = None,
    average: str | Column | None = None,
) -> bytes:
    """Encode a trial (channels × samples), a stack of trials, an MNE object or a path, and return a `.eid` file.

    model: a Model, a path or a stored id; else EIDCODEC_MODEL; else the demo model. Where none is named and the demo
        model does not fit the input, the signal is stored losslessly.
    level: "label", "caption" or "image"; or layers: such as "ocl,scl". By default, all that the model has.
    lossless, max_error, rms_error: store the waveform, with the semantic slices too if a model is named.
    effort, threads: how hard, and on how many cores, to code the waveform.
    unit: for an input that does not state its own.
    events: the markers that start a trial in a recording, if not those that the model was trained on.
    subject, split: select rows of a dataset folder.
    average: code one trial for each group of repetitions. It is a column's name, or a key for each trial.
    """
    options = _without(locals(), "source")
    from eegcodec.encoding import EncodeOptions, start_encoding

    return b"".join(start_encoding(source, EncodeOptions(**options)).pieces)


@overload
def decode(
    source: EidSource,
    level: Literal["signal"],
    *,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
) -> np.ndarray: ...
@overload
def decode(source: EidSource, level: Literal["label", "caption", "thumbnail", "image"], **_: Any) -> list[Decoded]: ...
@overload
def decode(source: EidSource, level: str | None = None, **_: Any) -> Any: ...
def decode(  # type: ignore[misc]  # the overloads leave their keywords to this signature
    source: EidSource,
    level: str | None = None,
    *,
    model: ModelLike | None = None,
    top: int = 1,
    guess: bool = False,
    labels: Sequence[str] | None = None,
    text_model: str | None = None,
    gallery: PathLike | None = None,
    image_model: str | None = None,
    renderer: Literal["retrieval", "diffusion"] | None = None,
    generator: str | None = None,
    seed: int | None = None,
    steps: int | None = None,
    strength: float | None = None,
    guidance: float | None = None,
    device: str | None = None,
    progress: bool = False,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
) -> list[Decoded] | np.ndarray:
    """Decode a `.eid` file, given as bytes or a path, to a Decoded for each trial, or to an array for "signal".

    level: "label", "caption", "thumbnail", "image" or "signal". By default the text levels that are there, or the
        signal where the file holds nothing else.
    model: as for `encode`; by default the stored model with the file's id.
    top: how many ranked labels and pictures to give. guess: answer even for trials that the encoder flagged as unknown.
    labels: the receiver's own list. text_model: embeds those that are new to the model.
    gallery: a folder of pictures to retrieve from, in place of the model's. image_model: embeds them.
    renderer: how "image" is made: by retrieval, the default, or by diffusion, which needs no SCL slice. For diffusion:
        generator: a diffusers model's hub name or folder; Stable Diffusion 1.5 by default. seed: repeats the pictures.
        steps, strength, guidance: as in diffusers. device: by default a GPU where there is one. progress: show bars.
    start, stop, salvage, threads: for the signal; see `eegcodec.waveform.decode_signal`.
    """
    options = DecodeOptions(**_without(locals(), "source"))
    file = open_eid(source)
    level = options.level_for(file)
    if level == "signal":
        from eegcodec.waveform import decode_signal

        return decode_signal(file, **options.for_signal)
    _, answers = decode_answers(file, level, options)
    return list(answers)


def read_raw(source: PathLike | bytes, *, threads: int | None = None) -> BaseRaw:
    """Open the recording in a `.eid` file as an MNE Raw, which decodes only what is read of it.

    It can be copied, and pickled to other processes, which open the file again. threads: cores for long reads.
    """
    from eegcodec.waveform import lazy

    return lazy.read_raw(source, threads)


def train(
    data: object,
    labels: Column | None = None,
    *,
    runs: Column | None = None,
    subjects: Column | None = None,
    captions: Column | None = None,
    sfreq: float | None = None,
    tmin: float | None = None,
    channels: Sequence[str] | None = None,
    unit: Unit | None = None,
    events: PathLike | Mapping[Any, Any] | None = None,
    preprocessing: Preprocessing | None = None,
    subject: str | int | None = None,
    split: str | None = None,
    profile: Literal["compact", "paper"] | None = None,
    seed: int | None = None,
    bits: float | Sequence[float] | None = None,
    level: Literal["label", "caption"] | None = None,
    base: ModelLike | None = None,
    text_model: str | None = None,
    image_model: str | None = None,
    caption_text_model: str | None = None,
    captioner: Literal["retrieval", "generative"] | None = None,
    caption_corpus: PathLike | None = None,
    epochs: int | None = None,
    width: float | None = None,
    learning_rate: float | None = None,
    conditioning: bool = True,
    checkpoint: PathLike | None = None,
    device: str | None = None,
    progress: bool = False,
    report: PathLike | None = None,
    force: bool = False,
) -> Model:
    """Train a model on dataset folders, recordings or MNE objects, or on an array of trials with `labels`.

    For an array of trials × channels × samples:
        runs, subjects, captions: one entry a trial. Validation holds out whole runs and subjects.
        sfreq: samples a second. tmin: seconds from the event to the first sample. channels: their names. unit.
    events, preprocessing: how recordings are cut into trials. subject, split: select rows of a dataset folder.
    base: a model to adapt, as `--from` names it. Recordings are then cut as its own were.
    report: a web page to write, on what the model uses and how it answers. force: replace a file of that name.
    The other keywords are the options of `eidcodec train`; None leaves the choice to the profile.
    """
    arguments = locals()
    require_extra("train", "Training")
    review = None
    if report is not None:
        from eegcodec.reports.model_page import page_writer

        review = page_writer(report, force, data, events, caption_corpus, base)
    from eegcodec.readers import read_dataset
    from eegcodec.training.options import Options
    from eegcodec.training.trainer import train_models

    chosen = given(**{name: arguments[name] for name in Options.__dataclass_fields__})
    options = Options(**chosen | given(base=None if base is None else load_model(base)))
    if options.base:
        if preprocessing is not None:
            raise UsageError("An adapted model keeps the earlier model's filter, window and channels; give no others.")
        cutting: Any = options.base.manifest.preprocessing
    else:
        cutting = preprocessing
    facts = given(runs=runs, subjects=subjects, captions=captions, sfreq=sfreq, tmin=tmin, channels=channels, unit=unit)
    if labels is None:
        refuse_options(facts, f"to an array of trials with {option('labels')}")
    else:
        data = {"trials": data, "labels": labels, **facts}
    dataset = read_dataset(data, events=events, preprocessing=cutting, subject=subject, split=split)
    if labels is not None and sfreq is None:
        note(f"No {option('sfreq')} is given, so the model knows no frequency in Hz and cannot convert another rate.")
    return next(train_models(dataset, [options], review=review))


def _without(arguments: dict[str, Any], unwanted: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != unwanted}
