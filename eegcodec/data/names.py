"""Text from bytes, and the one spelling of a label, a caption, a marker or a channel's name."""

import codecs
import re
import unicodedata

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")  # and the like, from text that was copied out of a terminal
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # with those that reverse the writing
# MNE puts a BrainVision marker's type before its name. A response keeps it unless the name says so too.
_MARKER_TYPE = re.compile(r"^(Stimulus|Comment|Marker)/|^Response/(?=R ?\d+$)")


def decode_text(data: bytes) -> tuple[str, str]:
    """The text and its encoding: UTF-8, UTF-16 with a byte-order mark, or Windows' Western code page."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.isascii():  # ftfy is slow to import
        return data.decode(), "utf-8"
    from ftfy import guess_bytes

    return guess_bytes(data)


def header_text(field: str) -> str:
    """The text of a field that was read a byte at a time, as Latin-1."""
    return decode_text(field.encode("latin1"))[0]


def clean_text(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single spaces, no control characters."""
    return " ".join(_CONTROL.sub(" ", _COLOUR.sub("", unicodedata.normalize("NFC", text))).split())


def marker_name(marker: object) -> str:
    """The spelling by which markers are compared: `Stimulus/S  1` is `S 1`, and 1.0 is `1`."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", _MARKER_TYPE.sub("", clean_text(str(marker))))
