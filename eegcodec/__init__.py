"""A layered codec for stimulus-evoked EEG."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from eegcodec.api import decode, encode, read_raw, train
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.semantic.answers import Decoded
from eegcodec.support.notes import Note
from eidformat.errors import EidError

if TYPE_CHECKING:
    from eegcodec.archives import archive, restore
    from eegcodec.classifier import Classifier

__all__ = [
    "Classifier",
    "Decoded",
    "EidError",
    "Model",
    "Note",
    "archive",
    "decode",
    "encode",
    "load_model",
    "read_raw",
    "restore",
    "train",
]

# ONNX Runtime reports its use to its maker unless this is set before it starts, and nothing above has started it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


_ON_FIRST_USE = {"Classifier": "eegcodec.classifier", "archive": "eegcodec.archives", "restore": "eegcodec.archives"}


def __getattr__(name: str) -> object:
    """These take longer to import than `encode` takes to run."""
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name]), name)
