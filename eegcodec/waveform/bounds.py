"""What an error bound means for an input, whichever coder meets it: its unit, its sense, and the error reached."""

import math
from dataclasses import dataclass, replace

import numpy as np

from eegcodec.data.dataset import UNITS
from eegcodec.support.errors import option
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, Feed
from eegcodec.waveform.triggers import find_triggers
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Origin
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.tiles.samples import by_channel

BOUND_SHARE = 1 - 2**-20  # so that a bound still holds after rounding between another unit and µV
OWN_UNIT = (Origin.ARRAY, Origin.NPZ, Origin.TRIALS)  # decode in the unit that they came in, as does their stored bound

_USUAL_CHANGE = 3  # µV, of EEG from one sample to the next; unlike its swing, this does not grow with drift
_FINEST_MEANT = 0.005  # µV; a finer bound on an array in volts or mV was likely meant in that unit
_DUST = 1e-9  # of the largest swing: what arithmetic leaves of a flat channel
_FAINT = 1 / 100  # of the bound: a swing this small is in another unit than the bound
_FAINT_CHANNELS = 1 / 4  # so many faint channels are the EEG, though auxiliary ones in other units outnumber them

type Place = tuple[int, int]  # a track, and the first channel of some of its tiles


def with_unit(contents: Contents, unit: str | None) -> Contents:
    """Give arrays and trials the unit that they state, else `unit`. Where there is one, their bound is in µV."""
    metadata = contents.metadata or {}
    if contents.kind not in OWN_UNIT:
        return contents
    if unit and metadata.get("unit", unit) != unit:
        raise InputError(f"The input states that it is in {metadata['unit']}, but the unit given is {unit}.")
    if not (unit := metadata.get("unit", unit)):
        return contents
    microvolt = 1 if unit == "uV" else BOUND_SHARE / UNITS[unit]
    feeds = [replace(feed, unit=feed.unit * microvolt) for feed in contents.feeds]
    return replace(contents, feeds=feeds, metadata=metadata | {"unit": unit})


def in_microvolts(contents: Contents) -> bool:
    """Whether the caller's bound is in µV."""
    return contents.kind not in OWN_UNIT or "unit" in (contents.metadata or {})


def stored_bound(contents: Contents, fidelity: Fidelity) -> float:
    unit = (contents.metadata or {}).get("unit", "uV") if contents.kind in OWN_UNIT else "uV"
    return fidelity.bound / UNITS[unit]


def note_fine_bound(contents: Contents, fidelity: Fidelity) -> None:
    if 0 < fidelity.bound < _FINEST_MEANT and stored_bound(contents, fidelity) < fidelity.bound:
        note(f"The unit is known, so the bound is in µV, and {fidelity.bound:g} µV keeps the signal almost exactly.")


def refuse_erasing(contents: Contents, fidelity: Fidelity) -> None:
    """Raise if a flat line would meet the bound in most channels. This reads on only while that seems so."""
    feeds = [feed for feed in contents.feeds if not feed.opaque and np.any(feed.unit)]
    if not (fidelity.bound and feeds):
        return
    feed = max(feeds, key=lambda feed: math.prod(feed.track.shape))
    swings = np.zeros(feed.track.cube[1])
    for _, box in feed.track.tiles(feed.track.whole):
        channels = slice(box[1].start, box[1].stop)
        cube = feed.read(box)
        found = _swings(cube, feed, channels, fidelity)
        swings[channels] = np.maximum(swings[channels], found)
        if (erased := (found > 0) & (found <= fidelity.bound)).any():
            example = cube[:, erased], np.broadcast_to(feed.unit, len(swings))[channels][erased]
        if swings.any() and not _erased(swings, fidelity.bound, in_microvolts(contents)):
            return
    if swings.any():
        swing = float(np.median(swings[(swings > 0) & (swings <= fidelity.bound)]))
        raise InputError(_erasing_message(swing, _likely_unit(*example), fidelity, in_microvolts(contents)))


def _swings(cube: np.ndarray, feed: Feed, channels: slice, fidelity: Fidelity) -> np.ndarray:
    """The error of a flat line through each channel, in the bound's unit; 0 for those that stay exact."""
    units = np.broadcast_to(feed.unit, feed.track.cube[1])[channels]
    rows = (np.abs(cube) if cube.dtype.kind == "c" else cube).swapaxes(1, 2).reshape(-1, cube.shape[1])
    with np.errstate(all="ignore"):
        swings = _flat_line_errors(rows, fidelity.mode)
        for channel in np.flatnonzero(~np.isfinite(swings)):
            finite = rows[np.isfinite(rows[:, channel]), channel]
            swings[channel] = _flat_line_errors(finite, fidelity.mode) if len(finite) else 0
        return np.where((units > 0) & ~find_triggers(rows), swings / units, 0)


def _flat_line_errors(rows: np.ndarray, mode: str) -> np.ndarray:
    if mode == "rms-error":
        return np.asarray(rows.std(axis=0, dtype=np.float64))
    return np.asarray(np.subtract(rows.max(axis=0), rows.min(axis=0), dtype=np.float64) / 2)


def _erased(swings: np.ndarray, bound: float, unit_is_known: bool) -> bool:
    live = swings[swings >= _DUST * swings.max()]
    if np.mean(live <= bound) > 1 / 2:
        return True
    return not unit_is_known and bool(np.mean(live <= _FAINT * bound) >= _FAINT_CHANNELS)


def _likely_unit(cube: np.ndarray, units: np.ndarray) -> str:
    with np.errstate(all="ignore"):
        changes = np.abs(np.diff(np.real(cube).astype(np.float64))) / units[:, None]
    changes = changes[(changes > 0) & np.isfinite(changes)]
    usual = math.log(np.median(changes)) if len(changes) else 0
    return min(UNITS, key=lambda unit: abs(usual + math.log(UNITS[unit] / _USUAL_CHANGE)))


def _erasing_message(swing: float, likely: str, fidelity: Fidelity, unit_is_known: bool) -> str:
    given = option(fidelity.mode.replace("-", "_"), fidelity.bound)
    found = f"{given} would erase the signal, whose channels vary by about ±{swing:.2g}"
    if likely in ("uV", "nV"):
        return f"{found}{' µV' if unit_is_known else ''}. Give a bound well below that."
    if unit_is_known:
        return (
            f"{found} µV. That is too little for EEG: the values are likely in {likely} where the input says µV. "
            "Correct its unit, or give a bound well below that."
        )
    return (
        f"{found}. The values are likely in {'volts' if likely == 'V' else likely}: add {option('unit', likely)} to "
        f"have the bound in µV, or give it in their own unit, as {fidelity.bound / UNITS[likely]:g}."
    )


@dataclass(frozen=True)
class Errors:
    """Of some channels, as shares of their bounds: the largest errors, or RMS errors over `counts` finite samples."""

    shares: np.ndarray
    counts: np.ndarray | None = None

    @classmethod
    def measure(cls, values: np.ndarray, restored: np.ndarray, bounds: np.ndarray, mode: str) -> Errors:
        """Compare rows × channels. Channels whose bound is 0 are exact, and what is not finite always is."""
        bounds = np.where(bounds > 0, bounds, 1)
        with np.errstate(all="ignore"):
            if mode == "max-error":
                errors = np.subtract(restored, values, dtype=np.result_type(values, np.float32))
                return cls(np.nan_to_num(by_channel(np.fmax, np.abs(errors, out=errors)) / bounds))
            errors = np.subtract(restored, values, dtype=np.float64, casting="unsafe")
            errors /= bounds
            squares, counts = np.einsum("ij,ij->j", errors, errors), np.full(len(bounds), len(values))
            if np.isnan(squares).any():
                squares, counts = np.nansum(errors * errors, axis=0), np.isfinite(values).sum(axis=0)
        return cls(np.sqrt(squares / np.maximum(counts, 1)), counts)

    def joined(self, other: Errors) -> Errors:
        """With more samples of the same channels."""
        if self.counts is None or other.counts is None:
            return Errors(np.maximum(self.shares, other.shares))
        squares, counts = self.shares**2 * self.counts + other.shares**2 * other.counts, self.counts + other.counts
        return Errors(np.sqrt(squares / np.maximum(counts, 1)), counts)


class Reached:
    """The error of the tiles coded so far."""

    def __init__(self, fidelity: Fidelity, in_microvolts: bool) -> None:
        self.fidelity, self.in_microvolts = fidelity, in_microvolts
        self._errors: dict[Place, Errors] = {}

    def add(self, place: Place, errors: Errors) -> None:
        self._errors[place] = errors.joined(self._errors[place]) if place in self._errors else errors

    @property
    def error(self) -> float:
        """The largest error, or the worst channel's RMS error, in the unit of the bound."""
        return self.fidelity.bound * max((float(errors.shares.max()) for errors in self._errors.values()), default=0)

    def __str__(self) -> str:
        if not self.fidelity.bound:
            return "lossless"
        measure = "largest error" if self.fidelity.mode == "max-error" else "worst channel's RMS error"
        unit = " µV" if self.in_microvolts else ""
        return f"{measure} {self.error:.4g}{unit} (bound {self.fidelity.bound:g}{unit})"
