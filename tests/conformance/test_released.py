"""Files of real EEG that earlier releases wrote. They lie beside the test data, in `released`."""

import json

import pytest

import eegcodec
from conformance.manifest import sha256

RESTORED_AS = {"edf.eid": "back.edf", "bdf.eid": "back.bdf"}


def test_every_released_file_gives_its_expected_result(real_data, run, tmp_path):
    released = real_data.parent / "released"
    if not released.is_dir():
        pytest.skip("EIDCODEC_TEST_DATA has no folder of released files beside it")
    for model in released.glob("*.eidm"):
        run("models", "add", model)
    listings = list(released.glob("*/expected.json"))
    assert listings
    for listing in listings:
        for name, expected in json.loads(listing.read_bytes()).items():
            path = listing.with_name(name)
            run("verify", path)
            if isinstance(expected, list):
                found = [[trial.label, trial.caption or ""] for trial in eegcodec.decode(path)]
            elif name in RESTORED_AS:
                run("decode", path, "-o", RESTORED_AS[name], "--force")
                found = sha256((tmp_path / RESTORED_AS[name]).read_bytes())
            else:
                found = sha256(eegcodec.decode(path, "signal").tobytes())
            assert found == expected, path
