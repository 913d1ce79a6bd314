"""Start-up time, and time and memory on a long simulated recording. Each is measured in a fresh process."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from eidbench.speed import cold_run, describe_run

CHANNELS, SFREQ = 128, 1000
_SECONDS_A_BLOCK = 10


def start_up() -> tuple[str, str]:
    """To import the codec and load every kernel: with an empty Numba cache, and then with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        code = (
            f"import os; os.environ['NUMBA_CACHE_DIR'] = {cache!r}; import eidbench.waveform.measure as m; m.warm_up()"
        )
        return _cost("-c", code), _cost("-c", code)


def long_recording(minutes: float, max_errors: Iterable[float | None]) -> Iterator[tuple[str, str]]:
    """At each bound, to encode a float32 .npy file and to decode it to another, on the default number of threads."""
    with tempfile.TemporaryDirectory() as folder:
        source, coded, back = (Path(folder, name) for name in ("in.npy", "out.eid", "out.npy"))
        _simulate(source, minutes)
        for max_error in max_errors:
            bound = "--lossless" if max_error is None else f"--max-error={max_error}"
            yield (
                _cost("-m", "eidcli", "encode", source, bound, "-o", coded, "--force"),
                _cost("-m", "eidcli", "decode", coded, "-o", back, "--force"),
            )


def _cost(*arguments: object) -> str:
    return describe_run(cold_run(list(map(str, arguments)), 1))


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
