"""A study, archived and restored."""

import errno
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import edfio
import numpy as np
import pybv
import pytest

import eegcodec
from eegcodec.archives import packing, unpacking
from eegcodec.archives.manifest import MANIFEST, WORK, read_manifest, sealed

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")

EEG = Path("sub-01/eeg")
KILLED_AT_THIRD_MOVE = """
import os, signal, sys
from eidcli.main import main
moves, move = [], os.replace
def counted(source, target):
    if ".eidcodec-work" in str(source) and ".eidcodec-work" not in str(target):
        moves.append(target)
    if len(moves) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    move(source, target)
os.replace = counted
main(sys.argv[1:])
"""


@pytest.fixture
def study(run):
    rng, top = np.random.default_rng(0), Path("study")
    (top / EEG).mkdir(parents=True)
    (top / "empty").mkdir()
    samples = rng.normal(size=(4, 5000)).cumsum(axis=1)
    signals = [
        edfio.EdfSignal(row, 250, label=f"E{at}", physical_range=(-3000, 3000)) for at, row in enumerate(samples)
    ]
    edfio.Edf(signals).write(top / EEG / "rest.edf")
    names = {"ch_names": list("ABCD"), "fname_base": "task", "fmt": "binary_int16"}
    pybv.write_brainvision(data=samples * 1e-6, sfreq=250, folder_out=top / EEG, **names)
    (top / EEG / "task_events.tsv").write_text("onset\tvalue\n1.5\t1\n")
    (top / EEG / "rest.edf.eid").write_bytes(b"a file with the name that the archive gives another")
    (top / EEG / "rest.edf").chmod(0o600)
    (top / "photo.jpg").write_bytes(rng.bytes(100_000))
    (top / "log.bin").write_bytes(bytes(range(256)) * 1000)
    (top / "damaged.edf").write_bytes((top / EEG / "rest.edf").read_bytes()[:300])
    (top / "nothing").touch()
    (top / MANIFEST).write_text("the study's own")
    (top / "Müller.txt").write_text("notes")
    (top / "latest.edf").symlink_to(EEG / "rest.edf")
    return top


def snapshot(folder):
    def facts(path):
        if path.is_symlink():
            return path.readlink()
        return path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes()

    return {path.relative_to(folder): facts(path) for path in [Path(folder), *Path(folder).rglob("*")]}


def test_study_comes_back_with_every_byte_name_link_time_and_permission(run, study):
    before = snapshot(study)
    run("archive", study, "-o", "kept")
    assert "OK" in run("verify", "kept").stdout
    run("restore", "kept", "-o", "back")
    assert snapshot("back") == before == snapshot(study)


def test_sidecars_stay_readable_and_recordings_open_in_place(study):
    totals, kept = eegcodec.archive(study, "kept"), Path("kept")
    for name in (EEG / "task_events.tsv", EEG / "task.vhdr", EEG / "task.vmrk", "Müller.txt", "photo.jpg"):
        assert (kept / name).read_bytes() == (study / name).read_bytes()
    assert not (kept / EEG / "task.eeg").exists()
    assert (kept / EEG / "rest.edf.eid").stat().st_mode & 0o777 == 0o600
    assert eegcodec.decode(kept / EEG / "task.vhdr.eid").shape == (4, 5000)
    assert totals.archived_bytes == sum(path.stat().st_size for path in kept.rglob("*") if path.is_file())
    assert totals.archived_bytes < totals.original_bytes / 2


def test_killed_jobs_resume_and_leave_nothing_behind(run, study):
    for command in (["archive", "study", "-o", "kept"], ["restore", "kept", "-o", "back"]):
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_THIRD_MOVE, *command, "--threads", "1"])
        assert killed.returncode == -signal.SIGKILL and Path(command[-1], WORK).exists()
        if command[0] == "archive":
            assert "unfinished" in run("restore", "kept", "-o", "back", code=1).stderr
        run(*command)
        assert not Path(command[-1], WORK).exists()
    assert snapshot("back") == snapshot(study)


@pytest.mark.parametrize("module", [packing, unpacking])
def test_full_disk_is_an_error_and_the_job_resumes(run, study, monkeypatch, module):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for job, command in {
        packing: ("archive", study, "-o", "kept"),
        unpacking: ("restore", "kept", "-o", "back"),
    }.items():
        if job is module:
            with monkeypatch.context() as disk:
                disk.setattr(module, "copyfile", full)
                assert "No space left" in run(*command, code=1).stderr
        run(*command)
    assert snapshot("back") == snapshot(study)


def test_second_run_adds_new_files_keeps_deleted_ones_and_replaces_changed_ones_only_by_force(run, study):
    run("archive", study, "-o", "kept")
    written = (Path("kept") / EEG / "task.vhdr.eid").stat().st_mtime_ns
    (study / EEG / "rest.edf").unlink()
    (study / "new.txt").write_text("new")
    (study / "log.bin").write_text("overwritten")
    message = run("archive", study, "-o", "kept", code=1).stderr
    assert "log.bin has changed" in message and "no longer has" in message
    run("restore", "kept", "-o", "back")
    assert Path("back/log.bin").stat().st_size == 256_000 and Path("back/new.txt").exists()
    assert Path("back", EEG, "rest.edf").exists()
    assert (Path("kept") / EEG / "task.vhdr.eid").stat().st_mtime_ns == written

    run("archive", study, "-o", "kept", "--force")
    assert "log.bin exists" in run("restore", "kept", "-o", "back", code=1).stderr
    run("restore", "kept", "-o", "back", "--force")
    assert Path("back/log.bin").read_text() == "overwritten" and not Path("kept/log.bin.eid").exists()


@pytest.mark.parametrize("name", [EEG / "rest.edf.eid", EEG / "task_events.tsv"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-3])])
def test_damage_is_named_costs_one_file_and_is_mended_by_archiving_again(run, study, name, harm):
    run("archive", study, "-o", "kept")
    harm(Path("kept", name))
    (fault,) = json.loads(run("verify", "kept", "--json", code=1).stdout)["faults"]
    assert name.name in fault and name.name in run("restore", "kept", "-o", "back", code=1).stderr
    assert snapshot(study).keys() - snapshot("back").keys() == {EEG / name.name.removesuffix(".eid")}
    run("archive", study, "-o", "kept")
    run("verify", "kept")


def test_manifest_that_lost_a_line_is_refused(run, study):
    run("archive", study, "-o", "kept")
    lines = Path("kept", MANIFEST).read_bytes().splitlines(keepends=True)
    Path("kept", MANIFEST).write_bytes(b"".join(lines[:2] + lines[3:]))
    assert "cut or damaged" in run("verify", "kept", code=1).stderr


def test_file_that_does_not_decode_to_its_original_is_not_archived(run, study, monkeypatch):
    encode = packing.encode_files
    monkeypatch.setattr(packing, "encode_files", lambda _, *rest, **more: encode([study / "log.bin"], *rest, **more))
    assert "does not give rest.edf" in run("archive", study, "-o", "kept", code=1).stderr
    assert not Path("kept", EEG, "rest.edf.eid").exists()


@pytest.mark.parametrize("path", ["../outside/Müller.txt", "{outside}/Müller.txt", "way out/Müller.txt"])
def test_restore_writes_nothing_outside_its_target(run, study, path):
    run("archive", study, "-o", "kept")
    outside = Path("outside").absolute()
    outside.mkdir()
    Path("back").mkdir()
    Path("back/way out").symlink_to(outside)
    Path("kept/way out").symlink_to(".")
    top, text, *_ = read_manifest(Path("kept"))
    Path("kept", MANIFEST).write_bytes(b"".join(sealed([top, replace(text, path=path.format(outside=outside))])))
    run("restore", "kept", "-o", "back", "--force", code=1)
    assert not list(outside.iterdir())


@pytest.mark.parametrize(("output", "cause"), [("study/kept", "within"), (".", "within"), ("taken", "other files")])
def test_archive_goes_neither_into_its_study_nor_among_other_files(run, study, output, cause):
    Path("taken").mkdir()
    Path("taken/thesis.txt").touch()
    before = snapshot(study)
    assert cause in run("archive", study, "-o", output, "--force", code=1).stderr
    assert snapshot(study) == before


def test_workers_of_a_dask_cluster_archive_and_restore(run, study):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        run("archive", study, "-o", "kept", "--scheduler", cluster.scheduler_address)
        run("restore", "kept", "-o", "back", "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 20
    assert snapshot("back") == snapshot(study)
