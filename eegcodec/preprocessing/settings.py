"""The choices that turn a recording into trials. A model stores them, so they are checked as untrusted input."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from eegcodec.data.channels import channel_key
from eegcodec.support.errors import is_number, option
from eidformat.errors import InputError

MAX_RATE = 100_000.0  # Hz
MAX_SECONDS = 60.0  # between an event and either end of its window
MAX_SAMPLES = 65_536  # of one channel in one trial
MAX_CHANNELS = 4096
MIN_EDGE = 0.01  # Hz
MAX_NOTCHES = 16
_LEAST_RATE = 250.0  # Hz, below which the default does not divide a recording's rate
_SAMPLES_A_CYCLE = 4  # that the default keeps at the band's upper edge

type PreprocessingLike = Preprocessing | Mapping[str, object] | None  # what `from_json` takes


@dataclass(frozen=True)
class Preprocessing:
    """Frequencies are in Hz, times in seconds. What is left None is settled by the first training recording."""

    band: tuple[float | None, float | None] = (1.0, 30.0)  # None leaves that side open
    notch: tuple[float, ...] = (50.0, 60.0)
    reference: str | tuple[str, ...] = "none"  # "none", "average", or channels whose mean is subtracted
    bad: tuple[str, ...] = ()
    window: tuple[float, float] = (0.0, 0.8)  # from the event
    rate: float | None = None
    channels: tuple[str, ...] | None = None  # in the trials' order
    events: tuple[tuple[str, str], ...] = ()  # marker and label; empty means that every marker is its own label

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _tuples(getattr(self, field.name)))
        self._check_filters()
        self._check_window()
        self._check_names()

    @property
    def samples(self) -> int:
        """The length of a trial."""
        if self.rate is None:
            raise InputError("The preprocessing states no rate; fit it to a recording with `settled` first.")
        return round((self.window[1] - self.window[0]) * self.rate)

    def settled(self, eeg: Sequence[str], sfreq: float, name: str = "the recording") -> Preprocessing:
        """Fix the channels and the rate, given a recording's EEG channels and rate."""
        lowest = 2 * (self.band[1] or self.band[0] or 0)
        if not lowest < sfreq <= MAX_RATE:
            raise InputError(
                f"{name} has {sfreq:g} samples a second; a band that reaches {lowest / 2:g} Hz needs more than "
                f"{lowest:g}, and the limit is {MAX_RATE:g}. The band is set with {option('band')} in training."
            )
        channels = self.channels
        if channels is None:
            # A lone reference channel would be all zeros.
            lone = self.reference if isinstance(self.reference, tuple) and len(self.reference) == 1 else ()
            channels = _without(eeg, lone)
        if not (channels := _without(channels, self.bad)):
            raise InputError("Every EEG channel is marked bad or serves as the reference.")
        step = max(1, sfreq // max(_LEAST_RATE, _SAMPLES_A_CYCLE * self.band[1])) if self.band[1] else 1
        return replace(self, channels=channels, rate=self.rate or sfreq / step)

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_json(cls, stored: object) -> Preprocessing:
        """The settings that `to_json` wrote. An instance passes through, and None gives the defaults."""
        if stored is None or isinstance(stored, cls):
            return stored or cls()
        known = [field.name for field in fields(cls)]
        if not isinstance(stored, Mapping) or not set(stored) <= set(known):
            found = list(stored) if isinstance(stored, Mapping) else stored
            raise InputError(f"The preprocessing must be an object with keys among {known}; found {found!r:.200}.")
        return cls(**stored)

    def _require(self, field: str, holds: object, rule: str) -> None:
        if not holds:
            raise InputError(f"The preprocessing's {field} is {getattr(self, field)!r:.200}; it must be {rule}.")

    def _check_filters(self) -> None:
        edges = [edge for edge in self.band if edge is not None] if _is_pair(self.band) else [None]
        self._require(
            "band",
            all(map(_is_frequency, edges)) and (len(edges) < 2 or edges[0] < edges[1]),  # type: ignore[operator]
            f"a low and a higher edge between {MIN_EDGE:g} and {MAX_RATE:g} Hz, either of which may be none",
        )
        self._require(
            "notch",
            isinstance(self.notch, tuple) and len(self.notch) <= MAX_NOTCHES and all(map(_is_frequency, self.notch)),
            f"a list of up to {MAX_NOTCHES} frequencies in Hz",
        )

    def _check_window(self) -> None:
        self._require(
            "window",
            _is_pair(self.window)
            and all(is_number(time) and abs(time) <= MAX_SECONDS for time in self.window)
            and self.window[0] < self.window[1],
            f"a start and a later end in seconds, not milliseconds, within {MAX_SECONDS:g} s of the event",
        )
        if self.rate is not None:
            self._require("rate", _is_frequency(self.rate), f"between {MIN_EDGE:g} and {MAX_RATE:g} Hz")
            highest = self.band[1] or self.band[0] or 0
            self._require("rate", self.rate > 2 * highest, f"above twice the band's edge of {highest:g} Hz")
            self._require("window", 2 <= self.samples <= MAX_SAMPLES, f"2 to {MAX_SAMPLES} samples at {self.rate:g} Hz")

    def _check_names(self) -> None:
        names = f"a list of up to {MAX_CHANNELS} distinct names"
        self._require("bad", _are_names(self.bad), names)
        self._require("channels", self.channels is None or (self.channels and _are_names(self.channels)), names)
        self._require(
            "reference",
            self.reference in ("none", "average") or (self.reference and _are_names(self.reference)),
            f"none, average or {names}",
        )
        self._require(
            "events",
            isinstance(self.events, tuple)
            and all(_is_pair(pair) and all(isinstance(text, str) and text for text in pair) for pair in self.events),
            "a list of marker and label pairs",
        )


def _without(channels: Sequence[str], unwanted: Sequence[str]) -> tuple[str, ...]:
    keys = set(map(channel_key, unwanted))
    return tuple(channel for channel in channels if channel_key(channel) not in keys)


def _tuples(value: Any, depth: int = 2) -> Any:
    return tuple(_tuples(item, depth - 1) for item in value) if depth and isinstance(value, list | tuple) else value


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2


def _is_frequency(value: Any) -> bool:
    return is_number(value) and MIN_EDGE <= value <= MAX_RATE


def _are_names(value: object) -> bool:
    return (
        isinstance(value, tuple)
        and all(isinstance(name, str) for name in value)
        and len(set(value)) == len(value) <= MAX_CHANNELS
    )


PRESETS = {
    "erp": Preprocessing(),
    # The mu and beta rhythms, once the eyes have reached the cue. Their slow waves lie below this band.
    "imagery": Preprocessing(band=(8.0, 30.0), window=(0.5, 3.5)),
    # Flicker or tones with their harmonics, after the response to the onset. Any rate above 90 Hz can hold the band.
    "steady-state": Preprocessing(band=(4.0, 45.0), window=(0.5, 2.5)),
    "paper": Preprocessing(band=(55.0, 95.0), notch=(50.0,), window=(0.02, 0.46), rate=1000.0),
}
