"""A full disk or a kill leaves nothing that passes for complete, and harms nothing that was there."""

import os
import subprocess
import sys

import numpy as np
import pytest

import eegcodec
from eegcodec.model.store import BUNDLED

resource = pytest.importorskip("resource")


def limited(folder, limit, size, *arguments):
    """Run the command with a limit on its files or its memory."""
    return subprocess.run(
        [sys.executable, "-B", "-m", "eidcli", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"EIDCODEC_HOME": str(folder / "home"), "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        capture_output=True,
        text=True,
    )


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, simulated):
    (tmp_path / "out.eid").write_bytes(b"old")
    result = limited(tmp_path, resource.RLIMIT_FSIZE, 100, "encode", simulated, "-o", "out.eid", "--force")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out.eid": b"old"}


def test_a_full_disk_leaves_the_model_store_as_it_was(tmp_path):
    arguments = ("models", "add", BUNDLED / "demo.eidm")
    assert limited(tmp_path, resource.RLIMIT_FSIZE, 1 << 30, *arguments).returncode == 0
    assert limited(tmp_path, resource.RLIMIT_FSIZE, 1 << 20, *arguments).returncode == 1
    assert [path.read_bytes() for path in (tmp_path / "home/models").iterdir()] == [
        (BUNDLED / "demo.eidm").read_bytes()
    ]


def test_a_kill_while_writing_leaves_the_old_file_and_no_other_by_its_suffix(tmp_path):
    (tmp_path / "out.eid").write_bytes(b"old")
    script = (
        "import os; from eegcodec.support.files import write_file\n"
        "def pieces():\n yield bytes(1 << 20)\n os.kill(os.getpid(), 9)\n"
        "write_file('out.eid', pieces(), force=True)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert [path.read_bytes() for path in tmp_path.glob("*.eid")] == [b"old"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this limit")
def test_an_array_that_claims_terabytes_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**8, 128, 440)}
        np.lib.format.write_array_header_1_0(file, header)
    result = limited(tmp_path, resource.RLIMIT_DATA, 1 << 29, "encode", "huge.npy", "-o", "out.eid", "--model", "demo")
    assert (result.returncode, "Traceback" in result.stderr, "huge.npy" in result.stderr) == (1, False, True)


def test_a_missing_extra_is_one_line_with_the_install_command(monkeypatch):
    monkeypatch.setattr("eegcodec.support.extras.find_spec", lambda name: None)
    with pytest.raises(eegcodec.EidError, match=r'^[^\n]*pip install "\.\[train\]"$'):
        eegcodec.train("anything")
