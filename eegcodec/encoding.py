"""Decides which slices an input gets, and encodes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from eegcodec.data.dataset import UNITS, Trials
from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, load_model, named_model
from eegcodec.readers import is_recording, read_trials
from eegcodec.semantic.encoder import Semantic, encode_semantic, file_pieces
from eegcodec.semantic.latents import choose_layers
from eegcodec.semantic.matching import MismatchError
from eegcodec.support.notes import note
from eidformat.errors import InputError

if TYPE_CHECKING:
    from eegcodec.waveform import Fidelity

_NEEDS_TRAINING = "so the signal is stored losslessly. Labels need a model from `eidcodec train`."


@dataclass(frozen=True)
class Encoding:
    """A file about to be written. The waveform is coded as `pieces` is consumed, so that memory stays bounded."""

    semantic: Semantic | None
    fidelity: Fidelity | None
    pieces: Iterator[bytes]


@dataclass(frozen=True)
class EncodeOptions:
    """The keywords of `eegcodec.encode`, which documents them."""

    model: ModelLike | None = None
    level: str | None = None
    layers: str | Sequence[str] | None = None
    lossless: bool = False
    max_error: float | None = None
    rms_error: float | None = None
    effort: str | None = None
    threads: int | None = None
    unit: str | None = None
    events: Any = None
    subject: str | int | None = None
    split: str | None = None

    def __post_init__(self) -> None:
        if self.lossless + (self.max_error is not None) + (self.rms_error is not None) > 1:
            raise InputError("Choose one of --lossless, --max-error and --rms-error.")
        if self.max_error is not None or self.rms_error is not None:
            self.fidelity()
        if self.unit is not None and self.unit not in UNITS:
            raise InputError(f"The unit must be one of {', '.join(UNITS)}; got {self.unit!r}.")

    def fidelity(self) -> Fidelity:
        from eegcodec.waveform import Fidelity

        return Fidelity(self.max_error, self.rms_error, self.effort or "default")


def start_encoding(source: Any, options: EncodeOptions) -> Encoding:
    waveform = options.lossless or options.max_error is not None or options.rms_error is not None
    selecting, semantic = options.subject is not None or options.split is not None, None
    notes: list[str] = []  # held back until the input has been read
    if selecting and is_recording(source):
        raise InputError("--subject and --split select rows of a dataset folder, and do not apply to a recording.")
    if model := named_model(options.model):
        kinds = choose_layers(model, options.level, options.layers)
        semantic = encode_semantic(model, read_input(source, options, model), kinds)
        if semantic.unknown and model.manifest.preprocessing and not is_recording(source):
            note(
                f"Model {model.id} filters recordings, but cannot filter trials that are cut already. Give the "
                "recording, or filter the trials as `eidcodec info` shows."
            )
    elif not waveform or options.level or options.layers:
        semantic, misfit = _try_demo(source, options)
        if misfit:
            notes.append(f"{misfit}, " + ("so it gives no labels." if waveform else _NEEDS_TRAINING))
            waveform = True
    elif options.events is not None:
        raise InputError("--events chooses the trials for a model, and none is named. A waveform is never cut.")
    if semantic:
        semantic.model.announce()
    if not waveform:
        return Encoding(semantic, None, file_pieces(semantic))

    from eegcodec.waveform import encode_signal  # labels alone should not pay for this import

    fidelity = options.fidelity()
    if selecting:
        source = read_input(source, options, None)
    parts = encode_signal(source, fidelity, options.threads, notes)
    for message in notes:
        note(message)
    return Encoding(semantic, fidelity, file_pieces(semantic, parts))


def _try_demo(source: Any, options: EncodeOptions) -> tuple[Semantic | None, str | None]:
    """The demo model's slices where it takes the input at all, and why it does not fit, if it does not."""
    if is_recording(source):
        return None, "No model is named for this recording"
    model = load_model()
    kinds = choose_layers(model, options.level, options.layers)
    try:
        trials = read_input(source, options, model)
    except InputError:  # not trials; if it is no array either, storing it will say why
        if any(value is not None for value in (options.unit, options.events, options.subject, options.split)):
            raise
        return None, "The input is not a stack of trials"
    try:
        semantic = encode_semantic(model, trials, kinds, check_unit=False)
    except MismatchError as error:
        return None, f"The demo model does not fit: {str(error).splitlines()[0].removesuffix('.')}"
    mostly_unknown = 2 * semantic.unknown.total() > semantic.trials
    return semantic, "The demo model does not know this EEG" if mostly_unknown else None


def read_input(source: Any, options: EncodeOptions, model: Model | None) -> Trials:
    preprocessing = model.manifest.preprocessing if model else None
    if model and preprocessing is None and is_recording(source):
        raise InputError(
            f"Model {model.id} was trained on trials that were already cut, so it cannot filter and cut a recording "
            "in the same way.\nTrain on the recordings themselves, or encode trials cut like its training data."
        )
    trials = read_trials(
        source, events=options.events, preprocessing=preprocessing, subject=options.subject, split=options.split
    )
    if options.unit and trials.unit not in (None, options.unit):
        raise InputError(f"{trials.name} states that it is in {trials.unit}, but the unit given is {options.unit}.")
    return replace(trials, unit=options.unit) if options.unit else trials
