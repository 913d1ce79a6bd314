"""The WFL slice, origins: the files that come back byte for byte."""

from .conventions import RejectError, reject_if
from .wfl_conventions import clip
from .wfl_files import stored_files
from .wfl_slice import FILES, Track, Waveform

EDF, BRAINVISION = 5, 6


def edf_signals(header: bytes) -> list[tuple[bool, int]]:
    """Give for each signal whether it holds annotations, and its number of samples in a record."""

    def text(first: int, size: int) -> bytes:
        return header[first : first + size].strip(b" \0")

    try:
        n = int(text(252, 4))
        sizes = [int(text(256 + 216 * n + 8 * i, 8)) for i in range(n)]
    except ValueError as error:
        raise RejectError("not an EDF header") from error
    reject_if(n < 1 or len(header) < 256 * (n + 1) or min(sizes) < 0 or not any(sizes), "not an EDF header")
    return [(text(256 + 16 * i, 16) in (b"EDF Annotations", b"BDF Annotations"), sizes[i]) for i in range(n)]


def is_tail(track: Track) -> bool:
    return track.name == "uint8" and len(track.shape) == 1


def edf_signal_bytes(track: Track, width: int) -> bytes:
    if track.name != "int32":
        return track.to_bytes()
    values = (track.type.number(track.bits[place]) for place in range(len(track.bits)))
    return b"".join(clip(value, -(2**23), 2**23 - 1).to_bytes(width, "little", signed=True) for value in values)


def edf_file(waveform: Waveform) -> bytes:
    reject_if(len(waveform.attachments) != 1, "no header")
    (header,) = waveform.attachments
    width = 3 if header[:1] == b"\xff" else 2
    signals = edf_signals(header)
    header = header[: 256 * (len(signals) + 1)]
    signals = [signal for signal in signals if signal[1]]
    groups = list(dict.fromkeys(signals))
    *tracks, tail = waveform.tracks
    reject_if(len(tracks) != len(groups) or not is_tail(tail), "the tracks do not match the header")
    reject_if(any(track.transposed or track.big_endian for track in tracks), "a transposed or big-endian track")
    records = None
    data = {}
    for (annotations, size), track in zip(groups, tracks, strict=True):
        name, samples = ("uint8", size * width) if annotations else ("int32" if width == 3 else "int16", size)
        records = track.samples // samples if records is None else records
        shape = [signals.count((annotations, size)), records * samples]
        reject_if(track.name != name or track.shape != shape, "a track does not match the header")
        data[annotations, size] = edf_signal_bytes(track, width)
    pieces = [header]
    for record in range(records):
        for i, signal in enumerate(signals):
            length = signal[1] * width
            first = (signals[:i].count(signal) * records + record) * length
            pieces.append(data[signal][first : first + length])
    return b"".join(pieces) + tail.to_bytes()


def original_files(waveform: Waveform) -> list[bytes]:
    """Give an EDF or BDF file; BrainVision's header, data and marker files; any stored files; or else nothing."""
    if waveform.origin == FILES:
        return stored_files(waveform)
    if waveform.origin == EDF:
        return [edf_file(waveform)]
    if waveform.origin == BRAINVISION:
        reject_if(len(waveform.attachments) not in (1, 2), "no header file")
        reject_if(len(waveform.tracks) > 2 or not is_tail(waveform.tracks[-1]), "not the tracks of a data file")
        header, *markers = waveform.attachments
        return [header, b"".join(track.to_bytes() for track in waveform.tracks), *markers]
    return []
