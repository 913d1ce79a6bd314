"""The WFL slice, files: runs, leftovers, the two filters and the view."""

import itertools
import math
import re
import struct
import zlib

from .conventions import RejectError, reject_if
from .wfl_conventions import f32
from .wfl_slice import Track, Waveform

BARE, MATLAB, GZIP = range(3)
PRINT, SKIP = 1, 2


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= 2**48


def place_of(track: Track, trial: int, channel: int, sample: int) -> int:
    """In row-major order."""
    inside = sample * track.channels + channel if track.transposed else channel * track.samples + sample
    return trial * track.channels * track.samples + inside


def read_runs(table: bytes) -> list[tuple[int, ...]]:
    count, rest = divmod(len(table), 48)
    reject_if(rest or count > 2**22, "a table that is not of whole runs")
    columns = [struct.unpack_from(f"<{count}q", table, 8 * count * at) for at in range(6)]
    columns[2] = tuple(itertools.accumulate(columns[2]))
    reject_if(list(columns[0]) != sorted(columns[0]), "runs out of order")
    return list(zip(*columns, strict=True))


def place_blocks(track: Track, runs: list[tuple[int, ...]], twins: list[list[int | None]]) -> None:
    data, size, done = track.to_bytes(), track.type.size * track.parts, 0
    held = sum(blocks * samples for *_, blocks, _, samples in runs)
    reject_if(not track.channels or held != track.trials * track.samples, "runs do not hold their track")
    for _, file, offset, blocks, stride, samples in runs:
        length = samples * track.channels * size
        reject_if(not 0 <= file < len(twins) or offset < 0 or min(blocks, samples) < 1, "an empty or negative run")
        reject_if(not length <= stride <= 2**53, "the stride")
        for start in range(offset, offset + blocks * stride, stride):
            times, channels = range(done, done + samples), range(track.channels)
            if track.transposed:
                order = [(channel, time) for time in times for channel in channels]
            else:
                order = [(channel, time) for channel in channels for time in times]
            places = (place_of(track, time // track.samples, channel, time % track.samples) for channel, time in order)
            reject_if(twins[file][start : start + length] != length * [None], "a block overlaps or passes the end")
            twins[file][start : start + length] = b"".join(data[at * size : (at + 1) * size] for at in places)
            done += samples


def stored_files(waveform: Waveform) -> list[bytes]:
    """Give each file's bytes, in the order of `files`. Folders are left out."""
    entries = waveform.metadata.get("files")
    reject_if(not isinstance(entries, list) or not entries, "no list of files")
    for entry in entries:
        reject_if(not isinstance(entry, dict) or not isinstance(entry.get("name"), str), "a file without a name")
        reject_if(not is_count(entry.get("size")), "a file without a size")
    reject_if([track.packed for track in waveform.tracks[-2:]] != [True, True], "no table or leftovers")
    *tracks, table, leftovers = waveform.tracks
    stored = sum(len(track.bits) * track.type.size for track in waveform.tracks)
    reject_if(sum(entry["size"] for entry in entries) > stored, "the tracks cannot fill the files")

    twins: list[list[int | None]] = [entry["size"] * [None] for entry in entries]
    for number, runs in itertools.groupby(read_runs(table.to_bytes()), lambda run: run[0]):
        reject_if(not 0 <= number < len(tracks), "a run of no track")
        place_blocks(tracks[number], list(runs), twins)
    reject_if(sum(twin.count(None) for twin in twins) != leftovers.samples, "the leftovers do not fill the files")

    left, files = iter(leftovers.to_bytes()), []
    for entry, twin in zip(entries, twins, strict=True):
        content = bytes(next(left) if byte is None else byte for byte in twin)
        if stated := entry.get("filter"):
            reject_if(not isinstance(stated, dict) or stated.get("kind") not in FILTERS, "an unknown filter")
            content = FILTERS[stated["kind"]](content, stated)
            waveform.features.add(stated["kind"])
        if not entry["name"].endswith("/"):
            reject_if(entry.get("crc") not in (None, zlib.crc32(content)), "a file has another checksum")
            files.append(content)
    return files


def deflate_filter(twin: bytes, stated: dict) -> bytes:
    try:
        file, done = bytes.fromhex(stated["head"]), 0
        streams = [(start, size, frame, level, piece) for start, size, frame, level, piece in stated["streams"]]
    except (KeyError, TypeError, ValueError) as error:
        raise RejectError("a filter without a head or streams") from error
    for start, size, frame, level, piece in streams:
        reject_if(not done <= start <= start + size <= len(twin), "a stream out of place")
        reject_if(frame not in (BARE, MATLAB, GZIP) or level not in (6, 9), "an unknown frame or level")
        reject_if(piece != 0 and piece < 4096, "too short a piece")
        content = twin[start : start + size]
        compressor, body, step = zlib.compressobj(level, wbits=-15, memLevel=8), b"", piece or size or 1
        for at in range(0, size or 1, step):
            body += compressor.compress(content[at : at + step])
            body += compressor.flush(zlib.Z_FULL_FLUSH if at + step < size else zlib.Z_FINISH)
        if frame == MATLAB:
            body = b"\x78\x9c" + body + zlib.adler32(content).to_bytes(4, "big")
            body = struct.pack("<II", 15, len(body)) + body
        elif frame == GZIP:
            body += struct.pack("<II", zlib.crc32(content), size)
        file, done = file + twin[done:start] + body, start + size
    return file + twin[done:]


def table_filter(twin: bytes, stated: dict) -> bytes:
    rows, styles = stated.get("rows"), stated.get("styles")
    reject_if(not is_count(rows) or not isinstance(styles, list) or not 1 <= len(styles) <= 16384, "no rows or styles")
    reject_if(not all(re.fullmatch("([fe](1?[0-9]|20)|r[01])[.,]", str(style)) for style in styles), "a style")
    count, whole = rows * len(styles), all(style[0] == "f" for style in styles)
    text = twin[8 * count :]
    reject_if(8 * count > len(twin) or text.count(PRINT) + text.count(SKIP) != count, "numbers unlike marks")
    cells = zip(struct.unpack_from(f"<{count}{'q' if whole else 'd'}", twin), itertools.cycle(styles))

    def printed(mark: int) -> bytes:
        number, style = next(cells)
        letter, n = style[0], int(style[1:-1])
        value = float(number) / float(10**n) if whole else number
        digits = format(value, f".{n}{letter}") if letter != "r" else repr(value).removesuffix("" if n else ".0")
        return digits.replace(".", style[-1]).encode() if mark == PRINT else b""

    return b"".join(printed(byte) if byte in (PRINT, SKIP) else bytes([byte]) for byte in text)


FILTERS = {"deflate": deflate_filter, "table": table_filter}


def viewed_values(waveform: Waveform) -> list[float]:
    """Give the signal of a view of real numbers, in row-major order."""
    view = waveform.metadata["view"]
    *trials, channels, samples = [1, 1, *view["shape"]]
    channels, samples = (samples, channels) if view["transposed"] else (channels, samples)
    rows = [(number, first + at) for number, first, count in view["rows"] for at in range(count)]
    reject_if(len(rows) != channels or any(number >= len(waveform.tracks) for number, _ in rows), "the view's rows")
    neutral = {"divisor": 1, "scale": 1, "offset": 0, "single": 0, "gain": 1}

    def value(trial: int, channel: int, sample: int) -> float:
        number, row = rows[channel]
        track, spans = waveform.tracks[number], [(0, 0, samples)] if number == view["copies"] else view["spans"]
        divisor, scale, offset, single, gain = (view[key][channel] if key in view else neutral[key] for key in neutral)
        for start, held, length in spans:
            reject_if(row >= track.channels or held + length > track.samples, "the view passes its tracks")
            if start <= sample < start + length:
                stored = track.type.number(track.bits[place_of(track, trial, row, held + sample - start)])
                scaled = stored / divisor * scale + offset
                return (f32(scaled) if single else scaled) * gain
        return 0.0

    if view["transposed"]:
        order = [(channel, sample) for sample in range(samples) for channel in range(channels)]
    else:
        order = [(channel, sample) for channel in range(channels) for sample in range(samples)]
    return [value(trial, *place) for trial in range(math.prod(trials)) for place in order]
