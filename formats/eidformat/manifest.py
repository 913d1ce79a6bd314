"""The manifest of a `.eidm` file, as typed and checked values."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from eidformat.errors import ModelError

FIRST_MODEL_VERSION = 1  # of a model that uses nothing that later versions added
MODEL_VERSION = 2
MAX_CHANNELS = 4096
MAX_TRIAL_VALUES = 1 << 24
MAX_LABELS = 1 << 16
_MAX_NUMBER = 1e9  # in magnitude, of a rate or a time

_NEEDS: dict[str, list[list[str]]] = {"ocl": [[]], "icl": [[], ["ocl"]], "scl": [[], ["ocl"], ["ocl", "icl"]]}


@dataclass(frozen=True)
class Manifest:
    """SPEC.md describes each field."""

    profile: str
    channels: int
    samples: int
    labels: list[str]
    layers: dict[str, list[str]]  # each layer, and the layers that it builds on
    text_model: str
    sfreq: float | None = None
    tmin: float | None = None
    unit: str | None = None
    channel_names: list[str] | None = None
    preprocessing: dict[str, Any] | None = None
    label_prompt: str = "{}"
    captioner: str | None = None
    simulated: bool = False
    scores: dict[str, Any] = field(default_factory=dict)
    members: dict[str, str] = field(default_factory=dict)
    version: int = FIRST_MODEL_VERSION
    image_model: str | None = None

    def __post_init__(self) -> None:
        checks: dict[str, Callable[[Any], bool]] = {
            "profile": _text,
            "channels": lambda value: type(value) is int and 1 <= value <= MAX_CHANNELS,
            "samples": lambda value: type(value) is int and 2 <= value <= MAX_TRIAL_VALUES // self.channels,
            "labels": lambda value: is_text_list(value) and 2 <= len(set(value)) == len(value) <= MAX_LABELS,
            "layers": _layers,
            "text_model": _text,
            "sfreq": lambda value: value is None or (_number(value) and value > 0),
            "tmin": lambda value: value is None or _number(value),
            "unit": lambda value: value in (None, "V", "mV", "uV", "nV"),
            "channel_names": lambda value: value is None or (is_text_list(value) and len(value) == self.channels),
            "preprocessing": lambda value: value is None or isinstance(value, dict),
            "image_model": lambda value: value is None or _text(value),
            "label_prompt": _text,
            "captioner": lambda value: _text(value) if "icl" in self.layers else value is None,
            "simulated": lambda value: isinstance(value, bool),
            "scores": lambda value: isinstance(value, dict),
            "members": lambda value: isinstance(value, dict) and is_text_list(list(value.values())),
        }
        for name, valid in checks.items():
            if not valid(value := getattr(self, name)):
                raise ModelError(f"The model's manifest has an invalid or oversized {name}: {value!r:.60}.")

    def pack(self) -> bytes:
        stated = {key: getattr(self, key) for key in _keys(self.version)}
        return json.dumps(stated, indent=1, sort_keys=True, allow_nan=False).encode()


def parse_json(data: bytes, name: str) -> Any:
    try:
        return json.loads(data.decode())
    except ValueError, RecursionError:
        raise ModelError(f"The model's {name} is not valid JSON.") from None


def parse_manifest(data: bytes) -> Manifest:
    """Keys that this version does not know are passed over."""
    raw = parse_json(data, "manifest")
    version = raw.get("version") if isinstance(raw, dict) else None
    if version not in (FIRST_MODEL_VERSION, MODEL_VERSION):
        raise ModelError(
            f"The model has format version {version!r:.20}; this eidcodec reads versions up to {MODEL_VERSION}."
        )
    if missing := [key for key in _keys(version) if key not in raw]:
        raise ModelError(f"The model's manifest lacks {', '.join(missing)}.")
    return Manifest(**{key: raw[key] for key in _keys(version)})


def _keys(version: int) -> list[str]:
    return [item.name for item in fields(Manifest) if item.name != "image_model" or version > FIRST_MODEL_VERSION]


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(map(_text, value))


def _text(value: object) -> bool:
    # JSON can spell half a surrogate pair, which no terminal or file can be given.
    return isinstance(value, str) and (value.isascii() or not any("\ud800" <= char <= "\udfff" for char in value))


def _number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < _MAX_NUMBER and math.isfinite(value)


def _layers(value: object) -> bool:
    return (
        isinstance(value, dict)
        and "ocl" in value
        and all(needs in _NEEDS.get(name, []) and set(needs) <= set(value) for name, needs in value.items())
    )
