"""The WFL slice, origins: the files that come back byte for byte."""

from .conventions import RejectError, reject_if
from .wfl_conventions import clip
from .wfl_slice import Track, Waveform

EDF, BRAINVISION = 5, 6


def edf_signals(header: bytes) -> list[tuple[bool, int]]:
    """Give for each signal whether it holds annotations, and its number of samples in a record."""
    try:
        n = int(header[252:256])
        sizes = [int(header[256 + 216 * n + 8 * i :][:8]) for i in range(n)]
    except ValueError as error:
        raise RejectError("not an EDF header") from error
    labels = [header[256 + 16 * i :][:16].strip() for i in range(n)]
    return [
        (label in (b"EDF Annotations", b"BDF Annotations"), size) for label, size in zip(labels, sizes, strict=True)
    ]


def edf_signal_bytes(track: Track, width: int) -> bytes:
    if track.name != "int32":
        return track.to_bytes()
    values = (track.type.number(track.bits[place]) for place in range(len(track.bits)))
    return b"".join(clip(value, -(2**23), 2**23 - 1).to_bytes(width, "little", signed=True) for value in values)


def edf_file(waveform: Waveform) -> bytes:
    reject_if(len(waveform.attachments) != 1, "no header")
    (header,) = waveform.attachments
    width = 3 if header[:1] == b"\xff" else 2
    signals = [signal for signal in edf_signals(header) if signal[1]]
    groups = list(dict.fromkeys(signals))
    *tracks, tail = waveform.tracks
    reject_if(not groups or len(tracks) != len(groups) or tail.name != "uint8", "the tracks do not match the header")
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
    """Give an EDF or BDF file; or the header, data and marker files of BrainVision; or nothing for other origins."""
    if waveform.origin == EDF:
        return [edf_file(waveform)]
    if waveform.origin == BRAINVISION:
        reject_if(len(waveform.attachments) not in (1, 2), "no header file")
        header, *markers = waveform.attachments
        return [header, b"".join(track.to_bytes() for track in waveform.tracks), *markers]
    return []
