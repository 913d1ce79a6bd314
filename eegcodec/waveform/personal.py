"""What a WFL slice holds that could identify a person, so that it can be looked over before the file is shared."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import numpy as np

from eegcodec.readers.formats.layouts import fif
from eegcodec.support.errors import plural
from eegcodec.waveform.formats import arrays
from eegcodec.waveform.formats.edf_writing import split_header
from eegcodec.waveform.originals import own_suffix
from eegcodec.waveform.stored import Stored
from eidformat.errors import EidError
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import Descriptor, Origin

type Found = Iterator[tuple[str, str]]  # a field, and one of its values

_MOST_VALUES = 6  # shown of a field
_LONGEST_VALUE = 100
_HEAD_BYTES = 1 << 20
_WITHHELD = re.compile(r"(Startdate)?[ X]*|01\.01\.85|[0.]*")  # as EDF+ and anonymising tools write it
_BRAINVISION_LINES = {
    "file names": rb"(?im)^(?:DataFile|MarkerFile)=([^\r\n]*)",
    "start": rb"(?m)^Mk\d+=New Segment(?:,[^,\r\n]*){4},(?!0{8})(\d{14})",
    "comments": rb"(?m)^Mk\d+=Comment,([^,\r\n]*)",
}
_FIF_TEXTS = {
    118: "file names",
    206: "comments",
    212: "experimenter",
    401: "subject's name",
    402: "subject's name",
    403: "subject's name",
    409: "comments",
    410: "subject's id",
    501: "project",
    503: "experimenter",
    3550: "file names",
}
_FIF_BIRTHDAY, _JULIAN_DAY_BEFORE_YEAR_1 = 404, 1_721_425
_FIXED_FIELDS = {  # where a header has them, in bytes
    ".gdf": {"patient": (8, 74), "recording": (88, 152)},
    ".cnt": {
        "subject's id": (21, 41),
        "operator": (41, 61),
        "doctor": (61, 81),
        "referral": (81, 101),
        "hospital": (101, 121),
        "patient": (121, 141),
    },
}


def personal_fields(file: EidFile) -> dict[str, str]:
    """The values come from the file, and are not safe to print as they are."""
    stored = Stored(file, strict=False)
    descriptor, fields = stored.descriptor, dict[str, dict[str, None]]()
    in_headers = {Origin.EDF: _in_edf, Origin.BRAINVISION: _in_brainvision, Origin.FILES: _in_files}
    found = [
        *_in_metadata(descriptor),
        *(in_headers[descriptor.origin](stored) if descriptor.origin in in_headers else ()),
    ]
    for field, value in found:
        if not _WITHHELD.fullmatch(value):
            fields.setdefault(field, {})[value[:_LONGEST_VALUE]] = None
    return {
        field: ", ".join(list(values)[:_MOST_VALUES]) + (", …" if len(values) > _MOST_VALUES else "")
        for field, values in fields.items()
    }


def _in_metadata(descriptor: Descriptor) -> Found:
    lists = {key: value for key, value in descriptor.metadata.items() if isinstance(value, list) and value}
    yield "file names", descriptor.name
    for entry in lists.get("files", ()):
        yield "file names", str(entry.get("name", "") if isinstance(entry, dict) else entry).strip("/")
    yield "start", str(descriptor.metadata.get("start_time") or "")
    for entry in lists.get("annotations", ()):
        if isinstance(entry, list):
            yield from (("annotations", str(text)) for text in entry[2:3])
    if "points" in lists:
        yield "head shape", plural(len(lists["points"]), "digitised point")
    yield from (("other variables", str(name)) for name in lists.get("members", [])[1:])


def _in_edf(stored: Stored) -> Found:
    header = b"".join(stored.descriptor.attachments)
    fields, signals = split_header(header)
    yield from (
        (name.replace("_", " "), _text(fields[name])) for name in ("patient", "recording", "start_date", "start_time")
    )
    if any(signal["label"][1:].startswith(b"DF Annotations") for signal in signals):
        yield "annotations", "any that the original has"


def _in_brainvision(stored: Stored) -> Found:
    for text in stored.descriptor.attachments:
        for field, pattern in _BRAINVISION_LINES.items():
            yield from ((field, _text(value)) for value in re.findall(pattern, text))
        comment = text.partition(b"[Comment]")[2]
        yield from (("comments", _text(line)) for line in comment.splitlines())


def _in_files(stored: Stored) -> Found:
    """The last track begins with the main file's header."""
    suffix, number = own_suffix(stored.descriptor), len(stored.descriptor.tracks) - 1
    if suffix == ".fif" or suffix in _FIXED_FIELDS:
        size = min(stored.descriptor.tracks[number].cube[2], _HEAD_BYTES)
        with suppress(EidError):  # damage, which `verify` reports
            head = arrays.read(stored, number, (range(1), range(1), range(size)), (size,)).view(np.uint8)
            yield from _in_fif(head) if suffix == ".fif" else _at_fixed_places(head.tobytes(), suffix)
    yield "original", "kept whole, with any other names, dates and notes in it"


def _at_fixed_places(head: bytes, suffix: str) -> Found:
    if not head.startswith((b"RIFF", b"RF64")):  # ANT's files end in .cnt too
        yield from ((field, _text(head[start:stop])) for field, (start, stop) in _FIXED_FIELDS[suffix].items())


def _in_fif(head: np.ndarray) -> Found:
    for kind, _, start, size in fif.tags(head):
        content = head[start : start + size].tobytes()
        if kind in _FIF_TEXTS:
            yield _FIF_TEXTS[kind], _text(content)
        elif kind == _FIF_BIRTHDAY:
            with suppress(ValueError, OverflowError):
                yield "birthday", date.fromordinal(int.from_bytes(content) - _JULIAN_DAY_BEFORE_YEAR_1).isoformat()


def _text(content: bytes) -> str:
    return content.partition(b"\0")[0].decode(errors="replace").strip()
