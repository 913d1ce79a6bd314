import re

import numpy as np
import pytest

from eegcodec.waveform import Fidelity, signal_file
from eegcodec.waveform.grid import on_grid
from eidformat.errors import FormatError, InputError
from waveform.signals import eeg

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")

from eegcodec.waveform.zarr_codec import Eid, EidSerializer  # noqa: E402

SIGNAL = eeg(8, 4500, dtype=np.float32)


def create(path, zarr_format=3, order="C", **fidelity):
    codecs = {"serializer": EidSerializer(**fidelity), "compressors": None}
    options = codecs if zarr_format == 3 else {"compressors": Eid(**fidelity), "order": order}
    return zarr.create_array(path, shape=SIGNAL.shape, dtype="f4", chunks=(8, 1000), zarr_format=zarr_format, **options)


@pytest.mark.parametrize(("zarr_format", "order"), [(3, "C"), (2, "C"), (2, "F")])
@pytest.mark.parametrize("bound", [None, 0.5])
def test_a_zarr_array_opens_again_within_its_bound(tmp_path, zarr_format, order, bound):
    create(tmp_path, zarr_format, order, max_error=bound)[:] = SIGNAL
    array = zarr.open_array(tmp_path)
    assert np.abs(array[:] - SIGNAL).max() <= (bound or 0)
    assert array.nbytes_stored() < SIGNAL.nbytes * (0.2 if bound else 0.8)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("mode", ["max_error", "rms_error"])
def test_the_bound_holds_however_the_array_is_written(tmp_path, zarr_format, mode):
    create(tmp_path, zarr_format, **{mode: 0.7}).resize((8, 0))
    for start in range(0, 1100, 55):
        zarr.open_array(tmp_path).append(SIGNAL[:, start : start + 55], axis=1)
    array = zarr.open_array(tmp_path)
    for channel in range(8):
        array[channel, 300:400] = SIGNAL[channel, 300:400]
    assert 0.6 < np.abs(array[:] - SIGNAL[:, :1100]).max() <= 0.7


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8", "i1", "u2", "i8", "u8"])
@pytest.mark.parametrize("bound", [1e-3, 0.3, 2.5])
def test_rounding_to_the_grid_stays_within_the_bound_and_moves_nothing_twice(dtype, bound):
    values = np.frombuffer(np.random.default_rng(0).bytes(4500 * np.dtype(dtype).itemsize), dtype)
    values = np.vstack([values, np.abs(SIGNAL[:2]).astype(dtype)]).astype(dtype)
    once, finite = on_grid(values, bound), np.isfinite(values)
    assert on_grid(once, bound).tobytes() == once.tobytes()
    assert max(abs(a - b) for a, b in zip(once[finite].tolist(), values[finite].tolist(), strict=True)) <= bound


def test_a_trigger_stays_exact_and_a_bound_in_the_wrong_unit_is_refused(tmp_path):
    array, signal = create(tmp_path, max_error=2), SIGNAL.copy()
    signal[3] = np.arange(4500) % 100 < 3
    array[:] = signal
    assert np.array_equal(array[3], signal[3])
    with pytest.raises(InputError, match=r"would erase.*volts"):
        array[:] = SIGNAL * 1e-6


@pytest.mark.filterwarnings("ignore::eegcodec.Note")
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_store_of_the_first_release_reads_and_keeps_its_bound_when_written_to(tmp_path, zarr_format):
    create(tmp_path, zarr_format, max_error=0.5)[:] = SIGNAL
    settings, chunk = (tmp_path / name for name in (("zarr.json", "c/0/0") if zarr_format == 3 else (".zarray", "0.0")))
    settings.write_text(re.sub(r',\s*"grid": true', "", settings.read_text()))
    chunk.write_bytes(signal_file(SIGNAL[:, :1000], Fidelity(0.5)))
    for start in (10, 20):
        zarr.open_array(tmp_path).resize(SIGNAL.shape)  # writes the settings again
        zarr.open_array(tmp_path)[:, start] = SIGNAL[:, start]
    assert 0.4 < np.abs(zarr.open_array(tmp_path)[:] - SIGNAL).max() <= 0.5


def test_numcodecs_finds_the_codec_and_never_treats_bytes_as_samples():
    codec = numcodecs.get_codec(Eid(max_error=3).get_config())
    assert bytes(codec.decode(codec.encode(SIGNAL.tobytes()))) == SIGNAL.tobytes()
    out = np.empty_like(SIGNAL)
    codec.decode(codec.encode(SIGNAL), out)
    assert 1 < np.abs(out - SIGNAL).max() <= 3


def test_a_chunk_of_another_shape_is_refused(tmp_path):
    create(tmp_path)[:] = SIGNAL
    (tmp_path / "c" / "0" / "0").write_bytes(Eid().encode(SIGNAL))
    with pytest.raises(FormatError, match="shape"):
        zarr.open_array(tmp_path)[:]


def test_worker_processes_of_a_dask_cluster_write_and_read_an_archive(tmp_path):
    dask_array, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    signal = dask_array.from_array(SIGNAL, chunks=(8, 1000))
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local)
    with cluster, distributed.Client(cluster):
        dask_array.store(signal, create(tmp_path, max_error=0.5), lock=False)
        error = abs(dask_array.from_zarr(str(tmp_path)) - signal).max().compute()
    assert 0.4 < error <= 0.5
