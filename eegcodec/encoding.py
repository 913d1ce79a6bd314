"""Decides which slices an input gets. docs/commands.md gives the rule as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, load_model, named_model
from eegcodec.readers import is_recording
from eegcodec.readers.events import Events
from eegcodec.semantic.encoder import Semantic, encode_semantic, file_pieces
from eegcodec.semantic.fallback import Attempt, try_demo
from eegcodec.semantic.groups import Grouping, read_groups
from eegcodec.semantic.inputs import check_unit, read_input
from eegcodec.semantic.latents import choose_layers
from eegcodec.support.errors import UsageError, given, option, refuse_options
from eegcodec.support.notes import note
from eidformat.errors import EidError, InputError
from eidformat.wfl.fidelity import Fidelity

if TYPE_CHECKING:
    from eegcodec.waveform.encoder import Waveform


@dataclass(frozen=True)
class Encoding:
    """A file about to be written. The waveform is coded as `pieces` is consumed, so that memory stays bounded."""

    semantic: Semantic | None
    waveform: Waveform | None
    pieces: Iterator[bytes]


@dataclass(frozen=True, kw_only=True)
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
    events: Events | None = None
    subject: str | int | None = None
    split: str | None = None
    average: Grouping | None = None

    def __post_init__(self) -> None:
        if len(self._modes) > 1:
            raise UsageError(f"Choose one of {option('lossless')}, {option('max_error')} and {option('rms_error')}.")
        if self.level is not None and self.layers is not None:
            raise UsageError(f"Choose one of {option('level')} and {option('layers')}.")
        if self.asks_for_waveform:
            refuse_options(
                given(average=self.average), "to labels, captions and pictures; a waveform is never averaged"
            )
        check_unit(self.unit)
        try:
            self.fidelity()
        except InputError as error:
            raise UsageError(str(error)) from None

    @property
    def _modes(self) -> dict[str, object]:
        return given(lossless=self.lossless or None, max_error=self.max_error, rms_error=self.rms_error)

    @property
    def asks_for_waveform(self) -> bool:
        return bool(self._modes)

    @property
    def asks_for_labels(self) -> bool:
        return bool(self.model or self.level or self.layers) or self.events is not None

    @property
    def selects_rows(self) -> bool:
        return self.subject is not None or self.split is not None

    def fidelity(self) -> Fidelity:
        return Fidelity(self.max_error, self.rms_error, self.effort or "default")

    def read(self, source: object, model: Model | None) -> Trials:
        return read_input(source, model, unit=self.unit, events=self.events, subject=self.subject, split=self.split)


def start_encoding(source: object, options: EncodeOptions) -> Encoding:
    if options.selects_rows and is_recording(source):
        raise InputError(
            f"{option('subject')} and {option('split')} select rows of a dataset folder, and do not apply to a "
            "recording."
        )
    if options.unit not in (None, "uV") and is_recording(source):
        raise UsageError(
            f"{option('unit')} applies only to arrays and trials. A recording's units are in its header or its column "
            "names, as in `Cz (mV)`."
        )
    attempt = _semantic_slices(source, options)
    semantic = attempt.semantic
    if semantic:
        semantic.model.announce()
    if not (options.asks_for_waveform or attempt.misfit):
        unused = given(effort=options.effort, threads=options.threads)
        refuse_options(unused, f"to the waveform, which {option('lossless', True)} or an error bound stores")
        return Encoding(semantic, None, file_pieces(semantic))

    from eegcodec.waveform import encode_signal  # labels alone should not pay for this import

    signal = options.read(source, None) if options.selects_rows else source
    waveform = encode_signal(signal, options.fidelity(), options.threads, options.unit)
    if attempt.misfit and options.asks_for_waveform:
        note(f"{attempt.misfit}, so it gives no labels.")
    elif attempt.misfit:
        note(f"{attempt.misfit}, so the signal is stored losslessly. Labels need a model from `eidcodec train`.")
    return Encoding(semantic, waveform, file_pieces(semantic, waveform))


def _semantic_slices(source: object, options: EncodeOptions) -> Attempt:
    try:
        if model := named_model(options.model) or (options.average is not None and load_model()):
            return Attempt(_with_named_model(source, options, model))
    except EidError as error:
        if options.asks_for_labels or not options.asks_for_waveform:
            raise
        cause = str(error).partition("\n")[0].removesuffix(".")
        return Attempt(None, f"The model that EIDCODEC_MODEL names does not fit ({cause})")
    if options.asks_for_waveform and not (options.level or options.layers):
        if options.events is not None:
            raise InputError(
                f"{option('events')} chooses the trials for a model, and none is named. A waveform is never cut."
            )
        return Attempt(None)
    if is_recording(source):
        return Attempt(None, "No model is named for this recording")
    must_be_trials = options.selects_rows or options.unit is not None or options.events is not None
    return try_demo(partial(options.read, source), options.level, options.layers, must_be_trials)


def _with_named_model(source: object, options: EncodeOptions, model: Model) -> Semantic:
    kinds = choose_layers(model, options.level, options.layers)
    trials = options.read(source, model)
    groups = None if options.average is None else read_groups(source, trials, options.average)
    semantic = encode_semantic(model, trials, kinds, groups=groups)
    if semantic.unknown and model.manifest.preprocessing and not is_recording(source):
        note(
            f"Model {model.id} filters recordings, but cannot filter trials that are cut already. Give the "
            "recording, or filter the trials as `eidcodec info` shows."
        )
    return semantic
