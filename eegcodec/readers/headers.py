"""The text headers of EDF, BDF and BrainVision, read without MNE."""

import re

import numpy as np


class EdfHeader:
    """Text is Latin-1. Raises ValueError where the fields that fix the file's layout cannot be read."""

    def __init__(self, content: np.ndarray | bytes | memoryview) -> None:
        self.bytes = bytes(content[:256])
        self.count = int(self.text(252, 4))
        self.bytes = bytes(content[: 256 * (max(self.count, 0) + 1)])
        if self.count < 1 or len(self.bytes) < 256 * (self.count + 1):
            raise ValueError(f"its header claims {self.count} signals in {len(content):,} bytes")
        self.width = 3 if self.bytes[0] == 0xFF else 2  # bytes in a sample
        self.labels = self.column(0, 16)
        self.is_text = [label in ("EDF Annotations", "BDF Annotations") for label in self.labels]
        self.samples = list(map(int, self.column(216, 8)))  # of each signal in a record
        if min(self.samples) < 0:
            raise ValueError(f"a signal claims {min(self.samples)} samples in a record")

    def text(self, start: int, size: int) -> str:
        return self.bytes[start : start + size].decode("latin1").strip(" \0")

    def column(self, before: int, size: int) -> list[str]:
        """One field of every signal. The fields before it take `before` bytes a signal."""
        return [self.text(256 + before * self.count + size * signal, size) for signal in range(self.count)]


def brainvision_entries(header: bytes) -> dict[str, str]:
    """Keys in lower case. The first of a key counts, as coordinates and comments repeat the channels' keys."""
    try:
        text = header.decode()
    except UnicodeDecodeError:
        text = header.decode("latin1")
    text = re.sub(r"(?is)\[(coordinates|comment)\][^\[]*", "", text)
    pairs = [line.split("=", 1) for line in text.splitlines() if "=" in line and not line.startswith(";")]
    return {key.strip().casefold(): value.strip() for key, value in reversed(pairs)}
