"""Start-up time, and time and memory on a long simulated recording. Each is measured in a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from eegcodec.files import map_file, write_file
from eegcodec.waveform import Fidelity, encode_signal, write_signal
from eidformat.container import Header, Kind, pack_slice
from eidformat.reader import parse

CHANNELS, SFREQ = 128, 1000
_SECONDS_A_BLOCK = 10


def start_up() -> tuple[float, float]:
    """Seconds to import the codec and load every kernel: with an empty Numba cache, and then with a full one."""
    code = "from eidbench.waveform.measure import warm_up; warm_up()"
    with tempfile.TemporaryDirectory() as cache:
        first, second = (_run(code, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    return first, second


def long_recording(minutes: float, max_error: float | None) -> dict[str, tuple[float, float]]:
    """Seconds and peak bytes of memory, to encode a float32 .npy file and to decode it to another, on all cores."""
    with tempfile.TemporaryDirectory() as folder:
        _simulate(Path(folder, "in.npy"), minutes)
        return {
            step: _run(f"from {__name__} import _{step}; _{step}({folder!r}, {max_error!r})")
            for step in ("encode", "decode")
        }


def _run(code: str, **environment: str) -> tuple[float, float]:
    started = time.perf_counter()
    report = "; import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    output = subprocess.check_output([sys.executable, "-c", code + report], env=os.environ | environment)
    return time.perf_counter() - started, int(output) * (1 if sys.platform == "darwin" else 1024)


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
    write_file(Path(folder, "out.eid"), (piece for pieces in ([header.packed], chunks) for piece in pieces))


def _decode(folder: str, max_error: float | None) -> None:
    write_signal(parse(map_file(Path(folder, "out.eid"))), Path(folder, "out.npy"))
