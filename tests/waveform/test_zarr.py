import numpy as np
import pytest

from eidformat.errors import FormatError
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
