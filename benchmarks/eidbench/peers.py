"""The compressors that we compare against, called in a worker process: some crash on short axes."""

import io
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

LOSSLESS = ("wavpack", "flac", "pcodec")
PACKAGES = {"sz3": "pysz", "zfp": "zfpy", "sperr": "hdf5plugin", "flac": "soundfile", "pcodec": "pcodec"}
_PROGRAMS = {"wavpack": ("wavpack", "wvunpack")}

_ALGORITHMS = {
    "sz3": ("INTERP_LORENZO", "LORENZO_REG", "INTERP", "NOPRED"),
    "zfp": ("accuracy",),
    "sperr": ("absolute",),
    "wavpack": ("-hh",),
    "flac": ("best",),
    "pcodec": ("best",),
}

_Decompress = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Setting:
    """One way to call a peer. An empty `algorithm` is the peer's default.

    `layout` is how the array, whose last axis is time, is handed over: `given`, `transposed` (last two axes swapped),
    `rows` (all axes but time merged) or `flat` (one axis).
    """

    peer: str
    algorithm: str = ""
    layout: str = "given"


@dataclass(frozen=True)
class RoundTrip:
    """Bytes written, what they decode to (in the shape and type of the input), and CPU seconds on one thread."""

    setting: Setting
    size: int
    decoded: np.ndarray
    encode_seconds: float
    decode_seconds: float


def installed(peer: str) -> bool:
    return all(map(shutil.which, _PROGRAMS[peer])) if peer in _PROGRAMS else find_spec(PACKAGES[peer]) is not None


def settings(peer: str, ndim: int) -> list[Setting]:
    """Every algorithm and layout worth trying on arrays with `ndim` axes, the default first."""
    least_axes = {"given": 1, "transposed": 2, "flat": 2, "rows": 3}
    lossy_layouts = [layout for layout, axes in least_axes.items() if ndim >= axes]
    layouts = ["rows"] if peer in (*LOSSLESS, "sperr") else lossy_layouts
    return [Setting(peer, algorithm, layout) for algorithm in _ALGORITHMS[peer] for layout in layouts]


def round_trip(setting: Setting, data: np.ndarray, bound: float = 0.0, each: bool = False) -> RoundTrip | None:
    """Compress at an absolute error bound and decompress; None where the peer crashes or refuses the array.

    With `each`, every entry of the first axis (a trial) is compressed in a call of its own, and sizes are summed.
    SZ3, ZFP and SPERR take float32 or float64; FLAC takes integers of up to 24 bits, and WavPack 32 bits of either.
    """
    try:
        return _worker().submit(_round_trip, setting, data, bound, each).result()
    except BrokenExecutor:
        _worker.cache_clear()
        return None
    except OSError, RuntimeError, ValueError:
        return None


def smallest(peer: str, data: np.ndarray, bound: float = 0.0, each: bool = False) -> RoundTrip | None:
    """The smallest result over all of a peer's settings; None where every one fails."""
    trips = (round_trip(setting, data, bound, each) for setting in settings(peer, data.ndim - each))
    return min(filter(None, trips), key=lambda trip: trip.size, default=None)


@cache
def _worker() -> ProcessPoolExecutor:
    """Not loky's reusable one, which joblib takes to be its own."""
    return ProcessPoolExecutor(max_workers=1)


def _round_trip(setting: Setting, data: np.ndarray, bound: float, each: bool) -> RoundTrip:
    calls = {"sz3": _sz3, "zfp": _zfp, "sperr": _sperr, "wavpack": _wavpack, "flac": _flac, "pcodec": _pcodec}
    compress, clock, idle = calls[setting.peer], time.process_time, 0.0
    if setting.peer in _PROGRAMS:
        clock, idle = _children_time, _time_to_start(_PROGRAMS[setting.peer][0])
    else:
        __import__(PACKAGES[setting.peer])
    decoded = np.empty(data.shape, data.dtype)
    size, encode_seconds, decode_seconds = 0, 0.0, 0.0
    for source, target in zip(data, decoded, strict=True) if each else [(data, decoded)]:
        if setting.layout == "transposed":
            source, target = source.swapaxes(-1, -2), target.swapaxes(-1, -2)
        shape = {"flat": (-1,), "rows": (-1, source.shape[-1])}.get(setting.layout, source.shape)
        arranged = np.array(source, order="C").reshape(shape)
        started = clock()
        written, decompress = compress(arranged, bound, setting.algorithm)
        compressed = clock()
        restored = decompress()
        decode_seconds += max(clock() - compressed - idle, 0)
        encode_seconds += max(compressed - started - idle, 0)
        target[...] = restored.reshape(target.shape)
        size += written
    return RoundTrip(setting, size, decoded, encode_seconds, decode_seconds)


def _children_time() -> float:
    """CPU seconds of the programs that have ended. Windows keeps no such sum, so there it is the wall clock."""
    if sys.platform == "win32":
        return time.perf_counter()
    import resource

    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def _time_to_start(program: str) -> float:
    """A library has no such cost, so a program is not charged it."""
    started = _children_time()
    _run([program, "--version"], b"")
    return _children_time() - started


def _run(command: list[str], content: bytes) -> bytes:
    finished = subprocess.run(command, input=content, capture_output=True)
    if finished.returncode:
        raise ValueError(f"{command[0]} refused its input.")
    return finished.stdout


def _sz3(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    from pysz import sz, szAlgorithm, szConfig, szErrorBoundMode

    config = szConfig()
    config.errorBoundMode = szErrorBoundMode.ABS
    config.absErrorBound = bound
    if algorithm:
        config.cmprAlgo = getattr(szAlgorithm, algorithm)
    stream, _ = sz.compress(data, config)
    return len(stream), lambda: sz.decompress(stream, data.dtype, data.shape)[0]


def _zfp(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    import zfpy

    stream = zfpy.compress_numpy(data, tolerance=bound)
    return len(stream), lambda: zfpy.decompress_numpy(stream)


def _sperr(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    """One chunk of an HDF5 file in memory. Only the chunk's bytes count."""
    import h5py
    import hdf5plugin

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        dataset = file.create_dataset("signal", data=data, chunks=data.shape, **hdf5plugin.Sperr(absolute=bound))
        file.flush()
        size = dataset.id.get_storage_size()

    def decompress() -> np.ndarray:
        with h5py.File(content, "r") as file:
            return np.asarray(file["signal"])

    return size, decompress


def _wavpack(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    """All channels in one stream."""
    if data.dtype.kind not in "if" or data.dtype.itemsize not in (2, 4) or data.dtype == np.float16:
        raise ValueError("WavPack holds signed integers and floats of up to 32 bits.")
    little = data.dtype.newbyteorder("<")
    layout = f"--raw-pcm=44100,{8 * little.itemsize}{'f' if little.kind == 'f' else 's'},{len(data)},le"
    stream = _run(["wavpack", "-q", "-y", algorithm, layout, "-", "-o", "-"], data.T.astype(little).tobytes())

    def decompress() -> np.ndarray:
        return np.frombuffer(_run(["wvunpack", "-q", "--raw", "-", "-o", "-"], stream), little).reshape(-1, len(data)).T

    return len(stream), decompress


def _flac(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    """One stream for every eight channels, the most that FLAC holds."""
    import soundfile

    bits = next((bits for bits in (16, 24) if -(1 << bits - 1) <= data.min() and data.max() < 1 << bits - 1), None)
    if data.dtype.kind not in "iu" or bits is None:
        raise ValueError("FLAC holds integers of up to 24 bits.")
    streams = []
    for at in range(0, len(data), 8):
        stream = io.BytesIO()
        soundfile.write(
            stream,
            data[at : at + 8].T.astype(np.int32) << 32 - bits,
            44100,
            f"PCM_{bits}",
            format="FLAC",
            compression_level=1.0,
        )
        streams.append(stream.getvalue())

    def decompress() -> np.ndarray:
        parts = [soundfile.read(io.BytesIO(stream), dtype="int32", always_2d=True)[0] for stream in streams]
        return np.hstack(parts).T >> 32 - bits

    return sum(map(len, streams)), decompress


def _pcodec(data: np.ndarray, bound: float, algorithm: str) -> tuple[int, _Decompress]:
    """One stream a channel, as pcodec's authors advise for columns with different distributions."""
    from pcodec import ChunkConfig, standalone

    streams = [standalone.simple_compress(row, ChunkConfig(compression_level=12)) for row in data]
    return sum(map(len, streams)), lambda: np.stack([standalone.simple_decompress(stream) for stream in streams])
