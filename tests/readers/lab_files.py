"""Small recordings, written byte by byte so that a test can spell any field as some device does."""

import struct

import numpy as np

RATE, LENGTH = 250, 5500
STARTS = 300 + 500 * np.arange(10)  # of the events, in samples
NAMES = ("C3", "Cz", "C4")


def eeg(channels=3, length=LENGTH):
    """In µV, in steps of 0.1."""
    noise = np.random.default_rng(0).standard_normal((channels, length + 4))
    return np.round(7 * sum(noise[:, at : at + length] for at in range(5)), 1)


def pulses(*codes, width=5):
    line = np.zeros(LENGTH, int)
    for at, start in enumerate(STARTS):
        line[start : start + width] = codes[at % len(codes)]
    return line


def edf(path, signals=None, unit=b"uV", pad=b" ", seconds=b"1", records=None, annotations=None):
    """`signals` maps labels to samples, stored in steps of 0.1, or of 1 if they are integers, which have no unit."""
    signals = signals or dict(zip(map(str.encode, NAMES), eeg(), strict=True))
    bdf, count = path.suffix == ".bdf", LENGTH // RATE
    width, top = (3, 2**23 - 1) if bdf else (2, 2**15 - 1)
    rows, described = [], []
    for label, samples in signals.items():
        whole = samples.dtype.kind == "i"
        physical = [b"%d" % each if whole else b"%.7g" % (each / 10) for each in (-30000, 30000)]
        described.append([label, b"", b"" if whole else unit, *physical, b"-30000", b"30000", b"", b"%d" % RATE, b""])
        stored = np.rint(samples * (1 if whole else 10)).clip(-top, top).astype("<i4")
        rows.append(stored.view(np.uint8).reshape(count, RATE, 4)[..., :width].reshape(count, -1))
    if annotations:
        described.append([b"EDF Annotations", b"", b"", b"-1", b"1", b"-32768", b"32767", b"", b"30", b""])
        texts = [b"+%d\x14\x14\0" % second for second in range(count)]
        for onset, text in annotations:
            texts[int(onset)] += b"+%g\x14%s\x14\0" % (onset, text)
        rows.append(np.array([list(text.ljust(60, b"\0")) for text in texts], np.uint8))
    fields = [b"\xffBIOSEMI" if bdf else b"0", b"X X X X", b"X", b"02.03.21", b"10.20.30"]
    fields += [b"%d" % (256 * (len(described) + 1)), b"EDF+C" if annotations else b"", b"%d" % (records or count)]
    fields += [seconds, b"%d" % len(described)]
    header = [field.ljust(size, pad) for field, size in zip(fields, (8, 80, 80, 8, 8, 8, 44, 8, 8, 4), strict=True)]
    for at, size in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8, 32)):
        header += [signal[at].ljust(size, pad) for signal in described]
    path.write_bytes(b"".join(header) + np.hstack(rows).tobytes())
    return path


def brainvision(path, names=NAMES, scale="0.1,µV", markers=None, more="", encoding="utf-8", interval="4000"):
    """`markers` are lines of the marker file without their keys; by default `a` and `b` in turn."""
    path.parent.mkdir(parents=True, exist_ok=True)
    common = f"[Common Infos]\nCodepage={'UTF-8' if encoding == 'utf-8' else 'ANSI'}\nDataFile={path.stem}.eeg\n"
    header = (
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\nDataFormat=BINARY\n"
        f"DataOrientation=MULTIPLEXED\nNumberOfChannels={len(names)}\nSamplingInterval={interval}\n"
        "[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\n"
    )
    header += "".join(f"Ch{at}={name},,{scale}\n" for at, name in enumerate(names, 1)) + more
    if markers is None:
        markers = [f"Stimulus,{'ab'[at % 2]},{start + 1},1,0" for at, start in enumerate(STARTS)]
    listed = "".join(f"Mk{at}={line}\n" for at, line in enumerate(markers, 1))
    listed = f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n{listed}"
    path.write_bytes(header.replace("\n", "\r\n").encode(encoding))
    path.with_suffix(".vmrk").write_bytes(listed.replace("\n", "\r\n").encode(encoding))
    path.with_suffix(".eeg").write_bytes(np.rint(eeg(len(names)).T * 10).astype("<i2").tobytes())
    return path


def neuroscan(path, width, stated=0):
    """With steps of 0.1 µV, and events 1 and 2 in turn."""
    header = bytearray(900 + 75 * len(NAMES))
    samples = np.rint(eeg().T * 10).astype(f"<i{width}").tobytes()
    header[:11] = b"Version 3.0"
    for at, form, value in ((370, "<H", 3), (376, "<H", RATE), (864, "<i", stated), (894, "<i", 1)):
        struct.pack_into(form, header, at, value)
    struct.pack_into("<i", header, 886, len(header) + len(samples))
    for row, name in enumerate(NAMES):
        struct.pack_into("<10s9xff32xf8xf", header, 900 + 75 * row, name.encode(), row + 1, row % 2 + 1, 204.8, 0.1)
    events = b"".join(
        struct.pack("<HBBi", at % 2 + 1, 0, 0, len(header) + (start + 1) * 3 * width) for at, start in enumerate(STARTS)
    )
    path.write_bytes(header + samples + struct.pack("<Bii", 1, len(events), 0) + events)
    return path


def table(path, rows, delimiter="\t", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(delimiter.join(map(str, row)) + "\n" for row in rows).encode(encoding))
    return path


def event_rows():
    """`onset`, `duration` and `trial_type` of `a` and `b` in turn."""
    return [("onset", "duration", "trial_type"), *((s / RATE, "n/a", "ab"[at % 2]) for at, s in enumerate(STARTS))]
