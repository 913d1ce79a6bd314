"""From continuous samples to trials: `Preprocessing` says how, and `cutter.Cutter` does it."""

from eegcodec.preprocessing.settings import PRESETS, Preprocessing

__all__ = ["PRESETS", "Preprocessing"]
