import numpy as np
import pytest

import eegcodec
from eegcodec.extras import has_extra
from eegcodec.simulation.datasets import simulate
from images.tiny import save_generator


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
