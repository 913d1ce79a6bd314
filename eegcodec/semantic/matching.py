"""Brings trials to the layout, channels, rate, window and unit that a model was trained on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from eegcodec.data.channels import find_channels
from eegcodec.data.dataset import UNITS, Trials
from eegcodec.model.loaded import Model
from eegcodec.semantic.screen import amplitude
from eegcodec.support.errors import option
from eegcodec.support.files import release
from eidformat.errors import InputError

_BATCH_VALUES = 1 << 19  # keeps a batch in the processor's cache
_HELD_BATCHES = 16  # of a mapped file stay in memory
_SCALE_TRIALS = 32
_LAYOUTS = ((0, 1, 2), (0, 2, 1), (2, 0, 1), (2, 1, 0))
_MAX_RATE_DENOMINATOR = 1000


class MismatchError(InputError):
    """The trials are not of the kind that the model takes."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice

    def __str__(self) -> str:
        return f"{self.cause}.\n{self.advice}"


def _ways_on() -> str:
    return (
        f"Train a model for this montage with `eidcodec train`, or store the waveform with {option('lossless', True)}."
    )


@dataclass(frozen=True)
class Matched:
    """Trials seen as the model wants them. Conversion happens a batch at a time, so memory stays bounded."""

    data: np.ndarray
    name: str
    channels: list[int] | None
    rate_ratio: Fraction
    window: slice
    gain: float

    def __len__(self) -> int:
        return len(self.data)

    def read(self, rows: slice) -> np.ndarray:
        """Contiguous float32, trials × channels × samples."""
        batch = self.data[rows] if self.channels is None else self.data[rows][:, self.channels]
        if self.rate_ratio != 1:
            from scipy.signal import resample_poly

            batch = resample_poly(batch.astype(np.float64), *self.rate_ratio.as_integer_ratio(), axis=2, padtype="line")
        batch = batch[:, :, self.window]
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(batch if self.gain == 1 else batch * np.float64(self.gain), np.float32)

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Yield the trials from `start` to `stop`, all finite."""
        stop = len(self) if stop is None else min(stop, len(self))
        step = max(1, _BATCH_VALUES // math.prod(self.data.shape[1:]))
        for first in range(start, stop, step):
            end = min(first + step, stop)
            if first // (_HELD_BATCHES * step) < end // (_HELD_BATCHES * step):
                release(self.data)
            batch = self.read(slice(first, end))
            if not np.isfinite(batch).all():
                trial, channel, _ = np.argwhere(~np.isfinite(batch))[0]
                raise InputError(
                    f"{self.name} has NaN or infinity in trial {first + trial}, channel "
                    f"{channel if self.channels is None else self.channels[channel]} (counting from 0).\n"
                    f"Repair or drop that trial, or store the waveform alone with {option('lossless', True)}."
                )
            yield batch


def match(trials: Trials, model: Model) -> Matched:
    manifest, data = model.manifest, trials.data
    rate_ratio = Fraction(1)
    if manifest.sfreq and trials.sfreq and manifest.sfreq != trials.sfreq:
        rate_ratio = Fraction(manifest.sfreq / trials.sfreq).limit_denominator(_MAX_RATE_DENOMINATOR)
    channels = _pick_channels(trials, model)
    if channels is None and rate_ratio == 1:
        wanted = (manifest.channels, manifest.samples)
        data = next((view for order in _LAYOUTS if (view := data.transpose(order)).shape[1:] == wanted), data)

    available = math.ceil(data.shape[2] * rate_ratio)
    spare = available - manifest.samples
    if manifest.sfreq and manifest.tmin is not None and trials.tmin is not None:
        start, placed = round((manifest.tmin - trials.tmin) * manifest.sfreq), True
    else:  # with no times, only the length can show that the window is the model's
        rounding = 0 if rate_ratio == 1 else math.ceil(rate_ratio)
        start, placed = 0, 0 <= spare <= rounding
    if (channels is None and data.shape[1] != manifest.channels) or not placed:
        found, needed = (f" at {rate:g} Hz" if rate_ratio != 1 else "" for rate in (trials.sfreq, manifest.sfreq))
        raise MismatchError(
            f"{trials.name} has {data.shape[1]} channels × {data.shape[2]} samples{found}; "
            f"model {model.id} needs {manifest.channels} × {manifest.samples}{needed}",
            _ways_on(),
        )
    if not 0 <= start <= spare:
        rate = manifest.sfreq or 1
        raise MismatchError(
            f"The trials of {trials.name} last {available / rate:.3g} s from {trials.tmin:g} s, and do not cover the "
            f"{manifest.samples / rate:.3g} s from {manifest.tmin:g} s that model {model.id} needs",
            "Cut them again with that window.",
        )
    gain = UNITS[trials.unit] / UNITS[manifest.unit] if trials.unit and manifest.unit else 1.0
    return Matched(data, trials.name, channels, rate_ratio, slice(start, start + manifest.samples), gain)


def check_scale(trials: Trials, matched: Matched, model: Model) -> None:
    """Refuse trials of no stated unit whose amplitude is a power of 1,000 off the model's."""
    if trials.unit and model.manifest.unit:
        return
    sample = slice(None, None, math.ceil(len(matched) / _SCALE_TRIALS))
    scale = amplitude(model, matched.read(sample))
    power = round(math.log(scale, 1000))
    if power == 0 or abs(math.log10(scale) - 3 * power) > 1:
        return
    microvolts = UNITS.get(model.manifest.unit or "", math.nan) / 1000.0**power
    unit = next((name for name, size in UNITS.items() if math.isclose(size, microvolts)), None)
    advice = (
        f"It is probably in {unit}; if so, pass {option('unit', unit)}."
        if unit
        else f"It is probably in another unit; if so, multiply it by {1000.0**-power:g}."
    )
    raise MismatchError(f"{trials.name} has {scale:.2g} times the amplitude that model {model.id} knows", advice)


def _pick_channels(trials: Trials, model: Model) -> list[int] | None:
    """Where the model's channels are in the input; None where they are taken in order."""
    wanted = model.manifest.channel_names
    if wanted is None or trials.channels is None or list(trials.channels) == wanted:
        return None
    try:
        return find_channels(wanted, trials.channels, trials.name, limit=6)
    except InputError as error:
        raise MismatchError(
            str(error).removesuffix("."), f"Model {model.id} needs {len(wanted)} channels. {_ways_on()}"
        ) from None
