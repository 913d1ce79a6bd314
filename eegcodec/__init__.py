"""A layered codec for stimulus-evoked EEG."""

import os
from typing import TYPE_CHECKING

from eegcodec.api import decode, encode, read_raw, train
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.semantic.answers import Decoded
from eegcodec.support.notes import Note
from eidformat.errors import EidError

if TYPE_CHECKING:
    from eegcodec.classifier import Classifier

__all__ = ["Classifier", "Decoded", "EidError", "Model", "Note", "decode", "encode", "load_model", "read_raw", "train"]

# ONNX Runtime reports its use to its maker unless this is set before it starts, and nothing above has started it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> type[Classifier]:
    """`Classifier` is imported on first use, because scikit-learn takes longer to import than `encode` to run."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from eegcodec.classifier import Classifier

    return Classifier
