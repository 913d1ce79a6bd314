import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

import eegcodec
from eegcodec.simulation.datasets import simulate
from eidcli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_store(tmp_path_factory):
    """No test reads or writes the models of the person who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIDCODEC_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("EIDCODEC_MODEL", raising=False)
        yield


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run eidcodec in an empty folder with an empty model store, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIDCODEC_HOME", str(tmp_path / ".home"))

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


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
