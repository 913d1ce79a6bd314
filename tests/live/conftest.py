import os
from dataclasses import replace

import mne
import numpy as np
import pytest

import eegcodec
from eegcodec.model.loaded import Model
from eegcodec.preprocessing import Preprocessing
from eidbench.link import LOOPBACK
from live.tools import run


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """An empty model store, and an LSL that never looks beyond this machine."""
    config = tmp_path / "lsl_api.cfg"
    config.write_text(LOOPBACK.format(session=os.urandom(8).hex()))
    monkeypatch.setenv("LSLAPICFG", str(config))
    monkeypatch.setenv("EIDCODEC_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("EIDCODEC_MODEL", raising=False)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """A dataset folder of 40 simulated trials that the demo model knows."""
    folder = tmp_path_factory.mktemp("live") / "stack"
    run("simulate", folder, "--trials", 40, "--seed", 5)
    return folder


@pytest.fixture(scope="session")
def stream(stack):
    return run("send", stack, "--speed", "inf", "--model", "demo").stdout_bytes


@pytest.fixture(scope="session")
def recording(stack):
    """Eight of those trials as a recording, one every 0.5 s, and the demo model made to cut it."""
    demo = eegcodec.load_model()
    names = demo.manifest.channel_names or [f"E{at}" for at in range(demo.manifest.channels)]
    trials = np.load(stack / "trials.npy")[:8]
    data = np.concatenate(np.pad(trials, ((0, 0), (0, 0), (50, 10)), "reflect"), axis=1)
    raw = mne.io.RawArray(data * 1e-6, mne.create_info(names, 1000, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations(0.05 + 0.5 * np.arange(8), 0, "1"))
    raw.save(stack.parent / "session_raw.fif", verbose="error")
    settings = Preprocessing((0.1, None), (), window=(0, 0.44), rate=1000, channels=names, events=(("1", "shown"),))
    manifest = replace(demo.manifest, preprocessing=settings.to_json(), tmin=0.0, unit="uV")
    members = {name: bytes(demo.file.read(name)) for name in demo.manifest.members}
    Model.build(manifest, members).save(stack.parent / "cutting.eidm")
    return stack.parent / "session_raw.fif", stack.parent / "cutting.eidm"
