"""The demo model, for an input that names no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.semantic.encoder import Semantic, encode_semantic
from eegcodec.semantic.latents import choose_layers
from eegcodec.semantic.matching import MismatchError
from eidformat.errors import InputError


@dataclass(frozen=True)
class Attempt:
    semantic: Semantic | None  # where the model takes the input at all
    misfit: str | None = None  # why those slices cannot stand for the input


def try_demo(
    read: Callable[[Model], Trials], level: str | None, layers: str | Sequence[str] | None, must_be_trials: bool
) -> Attempt:
    model = load_model()
    kinds = choose_layers(model, level, layers)
    try:
        trials = read(model)
    except InputError:  # if it is no array either, storing it will say why
        if must_be_trials:
            raise
        return Attempt(None, "The input is not a stack of trials")
    try:
        semantic = encode_semantic(model, trials, kinds, check_unit=False)
    except MismatchError as error:
        return Attempt(None, f"The demo model does not fit: {error.cause}")
    mostly_unknown = semantic.unknown.total() > semantic.trials / 2
    return Attempt(semantic, "The demo model does not know this EEG" if mostly_unknown else None)
