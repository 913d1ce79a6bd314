"""Start-up time, and time and memory on a long simulated recording. Each is measured in a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from eegcodec.files import map_file, write_file
from eegcodec.waveform import Fidelity, encode_signal, write_signal
from eidformat.container import Header, Kind, pack_slice
from eidformat.reader import parse

CHANNELS, SFREQ = 128, 1000
_SECONDS_A_BLOCK = 10


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.peak_bytes / 1e6:.0f} MB"


def start_up() -> tuple[Cost, Cost]:
    """To import the codec and load every kernel: with an empty Numba cache, and then with a full one."""
    code = "from eidbench.waveform.measure import warm_up; warm_up()"
    with tempfile.TemporaryDirectory() as cache:
        return _run(code, NUMBA_CACHE_DIR=cache), _run(code, NUMBA_CACHE_DIR=cache)


def long_recording(minutes: float, max_errors: Iterable[float | None]) -> Iterator[tuple[Cost, Cost]]:
    """At each bound, to encode a float32 .npy file and to decode it to another, on the default number of threads."""
    with tempfile.TemporaryDirectory() as folder:
        _simulate(Path(folder, "in.npy"), minutes)
        for max_error in max_errors:
            yield (
                _run(f"from {__name__} import _encode; _encode({folder!r}, {max_error!r})"),
                _run(f"from {__name__} import _decode; _decode({folder!r})"),
            )


def _run(code: str, **environment: str) -> Cost:
    started = time.perf_counter()
    code += "; import resource, time; print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    cpu, peak = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment).split()
    return Cost(time.perf_counter() - started, float(cpu), int(peak) * (1 if sys.platform == "darwin" else 1024))


def _simulate(path: Path, minutes: float) -> None:
    """Mixed drifting sources and sensor noise, in µV at a resolution of 0.1, written samples × channels."""
    rng, blocks = np.random.default_rng(0), max(round(60 * minutes / _SECONDS_A_BLOCK), 1)
    rows = _SECONDS_A_BLOCK * SFREQ
    mixing, level = rng.normal(size=(16, CHANNELS)), np.zeros(16)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (blocks * rows, CHANNELS)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(blocks):
            sources = level + np.cumsum(rng.normal(size=(rows, 16)), axis=0)
            level, noise = sources[-1], 20 * rng.standard_normal((rows, CHANNELS), np.float32)
            file.write((np.rint(2 * sources @ mixing + noise) * 0.1).astype("<f4").tobytes())


def _encode(folder: str, max_error: float | None) -> None:
    header, parts = Header((Kind.WFL,)), encode_signal(Path(folder, "in.npy"), Fidelity(max_error))
    chunks = pack_slice(header, Kind.WFL, parts)
    write_file(Path(folder, "out.eid"), chain([header.packed], chunks), force=True)


def _decode(folder: str) -> None:
    Path(folder, "out.npy").unlink(missing_ok=True)
    write_signal(parse(map_file(Path(folder, "out.eid"))), Path(folder, "out.npy"))
