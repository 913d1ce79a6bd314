"""A layered codec for stimulus-evoked EEG."""

import os

from eegcodec.api import decode, encode, train
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.semantic.answers import Decoded
from eegcodec.support.notes import Note
from eidformat.errors import EidError

__all__ = ["Decoded", "EidError", "Model", "Note", "decode", "encode", "load_model", "train"]

# ONNX Runtime reports its use to its maker unless this is set before it starts, and nothing above has started it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
