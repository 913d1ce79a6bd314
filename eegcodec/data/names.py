"""The one spelling of a label, a caption or a marker."""

import re
import unicodedata

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# MNE puts a BrainVision marker's type before its name. A response keeps it unless the name says so too.
_MARKER_TYPE = re.compile(r"^(Stimulus|Comment|Marker)/|^Response/(?=R ?\d+$)")


def clean_text(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single spaces, no control characters."""
    return " ".join(_CONTROL.sub(" ", unicodedata.normalize("NFC", text)).split())


def marker_name(marker: object) -> str:
    """The spelling by which markers are compared: `Stimulus/S  1` is `S 1`, and 1.0 is `1`."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", _MARKER_TYPE.sub("", clean_text(str(marker))))
