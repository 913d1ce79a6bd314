"""Curry: a matrix of float32, which a file of parameters beside it describes."""

import re
from collections.abc import Iterator
from pathlib import Path

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples

_PARAMETERS = (".dpa", ".dpo", ".dap")
_OTHERS = (".cef", ".ceo", ".rs3")  # events, and before version 8 the channels


def companions(path: Path) -> list[Path]:
    """From version 8 on they add to the data file's suffix, where they used to replace it."""
    stem = path.name if path.suffix.casefold() == ".cdt" else path.stem
    found = [file for suffix in (*_PARAMETERS, *_OTHERS) if (file := path.with_name(stem + suffix)).is_file()]
    return found if found and found[0].suffix in _PARAMETERS else []


def find(files: Files, number: int) -> Iterator[Samples]:
    if len(files.paths) < 2 or files.paths[1].suffix not in _PARAMETERS:
        return
    stated = dict(reversed(re.findall(rb"(?m)^\s*(\w+)\s*=[ \t]*(\S*)", files.content(1).tobytes())))
    by_channel = stated.get(b"DataSampOrder", stated.get(b"DATA_SAMP_ORDER")) == b"CHAN"
    blocks = Blocks("<f4", int(stated.get(b"NumChannels") or stated[b"NUM_CHANNELS"]), not by_channel)
    blocks.add(number, 0, len(files.content(number)) // blocks.frame)
    yield Samples(blocks.region())
