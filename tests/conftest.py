import gc
import os
import pkgutil
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

import eegcodec
from eegcodec.simulation.datasets import simulate
from eegcodec.support.notes import held_notes
from eidcli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_store(tmp_path_factory):
    """No test reads or writes the models of the person who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIDCODEC_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("EIDCODEC_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("EIDCODEC_MODEL", raising=False)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_unexpected_skip((yield))


def _unless_unexpected_skip(report):
    """EIDCODEC_TEST_SKIPS, where it is set, is a pattern for the only reasons for which a test may skip."""
    expected = os.environ.get("EIDCODEC_TEST_SKIPS")
    if expected and report.skipped and not re.search(expected, reason := report.longrepr[-1]):
        report.outcome, report.longrepr = "failed", f"An unexpected skip. {reason}"
    return report


@pytest.fixture
def windows_rules(monkeypatch):
    """Fail, as Windows would, where a file is renamed or deleted while this process has it open or mapped."""
    if sys.platform != "linux":
        return

    def guarded(action):
        def call(*paths, **options):
            if "dir_fd" not in options:  # rmtree's own calls, for a folder that has been checked
                refuse_held(paths)
            return action(*paths, **options)

        return call

    for name in ("os.replace", "os.rename", "os.unlink", "shutil.rmtree"):
        monkeypatch.setattr(name, guarded(pkgutil.resolve_name(name)))


def refuse_held(paths):
    held = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text(errors="replace").splitlines()}
    held |= {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
    for path in map(os.path.realpath, paths):
        if busy := [name for name in held if name == path or name.startswith(path + os.sep)]:
            pytest.fail(f"{busy[0]} is open or mapped, so Windows could not rename or delete it.")


@pytest.fixture
def run(tmp_path, monkeypatch, windows_rules):
    """Run eidcodec in an empty folder with an empty model store, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIDCODEC_HOME", str(tmp_path / ".home"))

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        if code:  # the error's frames hold the command's inputs, which a real command's exit would release
            result.exception = result.exc_info = None
            gc.collect()
        return result

    return run


@pytest.fixture
def notes():
    """The notes that the test has caused so far, none of which is then an error."""
    with held_notes() as held:
        yield held


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EIDCODEC_TEST_DATA"):
        pytest.skip("EIDCODEC_TEST_DATA is not set")
    return Path(os.environ["EIDCODEC_TEST_DATA"])


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A dataset folder of 80 trials that the demo model has not seen."""
    folder = tmp_path_factory.mktemp("simulated") / "data"
    simulate(folder, 80, seed=7)
    return folder


@pytest.fixture(scope="session")
def fresh(simulated):
    return np.load(simulated / "trials.npy")


@pytest.fixture(scope="session")
def sample(fresh):
    """A file of three trials and three layers."""
    return eegcodec.encode(fresh[:3], "demo")


@pytest.fixture(scope="session")
def trials(tmp_path_factory):
    """Three simulated trials that the demo model knows."""
    folder = tmp_path_factory.mktemp("simulated") / "data"
    simulate(folder, 3, seed=5)
    return np.load(folder / "trials.npy")


@pytest.fixture(scope="session")
def encoded(trials):
    return eegcodec.encode(trials, "demo")
