import numpy as np
import pytest
from click.testing import CliRunner

import eegcodec
from eegcodec.extras import has_extra
from eegcodec.simulation.datasets import simulate
from eidcli.main import main
from images.tiny import save_generator


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run eidcodec in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIDCODEC_HOME", str(tmp_path / ".home"))
    monkeypatch.delenv("EIDCODEC_MODEL", raising=False)

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def trials(tmp_path_factory):
    """Three simulated trials that the demo model knows."""
    folder = tmp_path_factory.mktemp("simulated") / "data"
    simulate(folder, 3, seed=5)
    return np.load(folder / "trials.npy")


@pytest.fixture(scope="session")
def encoded(trials):
    return eegcodec.encode(trials, "demo")


@pytest.fixture(scope="session")
def generator(tmp_path_factory):
    if not has_extra("image"):
        pytest.skip("needs the image extra")
    return save_generator(tmp_path_factory.mktemp("generator"))
