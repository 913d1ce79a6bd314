"""What the fuzzers run. Each target repairs the checksums of its input, so that mutations reach the decoders.

A target may raise EidError, or return. Anything else is a finding.
"""

import hashlib
import io
import json
import math
import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from unittest.mock import ANY, patch

import numpy as np

import eegcodec
from eegcodec.live.receiver import Receiver
from eegcodec.model.loaded import Model
from eegcodec.preprocessing import Preprocessing
from eegcodec.reports.inspection import describe_file, describe_model, file_faults
from eegcodec.reports.lines import model_lines
from eegcodec.semantic.answers import Interpreter
from eegcodec.semantic.decoder import plan_decoding
from eegcodec.support.notes import held_notes
from eegcodec.truncation import truncated
from eegcodec.waveform import decode_signal, describe_signal, write_signal
from eegcodec.waveform.decoder import signal_descriptor
from eegcodec.waveform.stored import Stored
from eidformat.container import Kind, read_chunk, read_header
from eidformat.errors import EidError
from eidformat.packets import ANNOUNCEMENT_BYTES
from eidformat.reader import parse
from eidformat.wfl.descriptor import Origin
from small_model import small_model, small_trials

# A few bytes can rightly stand for a vast constant signal or many trials, so the fuzzers stop at these.
MOST_VALUES, MOST_TRIALS = 200_000, 40

model = cache(small_model)


@patch("eidformat.wfl.tiles.tile.checksum", lambda values: ANY)
def eid(data):
    with suppress(EidError):
        file = parse(sealed := _resealed(bytearray(data)))
        if Kind.WFL not in file.slices:
            file_faults(file)
        with suppress(EidError):
            json.dumps(describe_file(file))
        with suppress(EidError):
            b"".join(truncated(file, "caption"))
        for level in (None, "image"):
            with suppress(EidError):
                plan = plan_decoding(file, level, model())
                list(islice(plan.results(Interpreter(model(), level == "image", top=2)), MOST_TRIALS))
        if Kind.WFL in file.slices:
            _signal(file, sealed)


def packets(data):
    """The input is frames without checksums, each after a byte that gives its length; 255 passes the rest as it is."""
    receiver, seed = Receiver(model()), zlib.crc32(bytes.fromhex(model().id))
    with suppress(EidError), held_notes():
        while data:
            body, data = (data[1:], b"") if data[0] == 255 else (data[1 : 1 + data[0]], data[1 + data[0] :])
            if len(body) == ANNOUNCEMENT_BYTES - 4:
                body = body[:2] + bytes.fromhex(model().id) + body[6:]
            for arrival in receiver.feed(body + zlib.crc32(body, seed).to_bytes(4, "little")):
                list(Interpreter(arrival.model)(arrival.latents))


def eidm(data):
    """The first byte picks a member, which the rest replaces; past the last member, the rest is the whole file."""
    names = member_names()
    if not data:
        return
    with suppress(EidError):
        opened = Model(bytes(data[1:] if data[0] >= len(names) else _replaced(names[data[0]], data[1:])), "fuzzed")
        model_lines(describe_model(opened))
        if opened.manifest.preprocessing is not None:
            Preprocessing.from_json(opened.manifest.preprocessing)
        coded = eegcodec.encode(small_trials(2), opened)
        eegcodec.decode(coded, "image" if Kind.SCL in opened.needs else None, model=opened, guess=True, top=2)


def member_names():
    return ["manifest.json", *model().manifest.members]


def _replaced(name, content):
    members = {member: model().file.read(member) for member in model().manifest.members} | {name: content}
    hashes = model().manifest.members | {name: hashlib.sha256(content).hexdigest()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member, data in ({"manifest.json": replace(model().manifest, members=hashes).pack()} | members).items():
            archive.writestr(member, data)
    return buffer.getvalue()


def _resealed(data):
    if len(data) >= 9 and data[4] & 1:
        data[5:9] = bytes.fromhex(model().id)
    view = memoryview(data)
    header = read_header(view)
    position = len(header.packed)
    while chunk := read_chunk(view, position, header):
        position = chunk.end
        view[position - 4 : position] = zlib.crc32(chunk.raw[:-4], header.crc).to_bytes(4, "little")
    return bytes(data)


def _signal(file, data):
    described, choice = describe_signal(file), zlib.crc32(data)
    stored = Stored(file, strict=False).descriptor
    tracks = (*stored.tracks, *signal_descriptor(stored).tracks)
    if sum(math.prod(size or 1 for size in track.shape) for track in tracks) > MOST_VALUES:
        return
    salvage = choice % 3 == 0
    if choice % 8 == 1:
        file_faults(file)
    with np.errstate(all="ignore"):
        with suppress(EidError):
            decode_signal(file, salvage=salvage, threads=1)
        if choice % 8 == 2:
            with suppress(EidError):
                eegcodec.read_raw(data, threads=1).get_data()
        if choice % 4 == 0 or stored.origin == Origin.FILES:
            suffix = described["suffixes"][choice // 4 % len(described["suffixes"])]
            with tempfile.TemporaryDirectory() as folder:
                write_signal(file, Path(folder, f"signal{suffix}"), False, salvage=salvage, threads=1)
