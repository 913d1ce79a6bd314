import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance import check
from conformance.make_vectors import add
from conformance.manifest import ONLY_PRODUCT, VECTORS, model_of, read_manifest, sha256, without
from conformance.plain.packets import Announcement, Packet, find_frames
from conformance.plain.wfl_slice import TYPES
from conformance.plain_results import plain_results
from conformance.recipes import Vector
from eegcodec.waveform import verify_signal
from eidformat.errors import FormatError
from eidformat.reader import parse

MANIFEST = read_manifest()
TESTS = Path(__file__).parents[1]
INT16 = "ordinary/wfl_int16.eid"


@pytest.mark.parametrize("name", MANIFEST)
def test_product_gives_the_expected_results(name):
    assert check.differences(name, MANIFEST[name]) == []


@pytest.mark.parametrize("name", MANIFEST)
def test_plain_decoder_gives_the_expected_results(name):
    found = plain_results(name, (VECTORS / name).read_bytes(), model_of(MANIFEST[name]))
    assert found == without(MANIFEST[name]["expect"], ONLY_PRODUCT)


def test_manifest_lists_every_file_as_it_was_written():
    files = {path.relative_to(VECTORS).as_posix(): path for path in VECTORS.rglob("*") if path.is_file()}
    found = {name: sha256(path.read_bytes()) for name, path in without(files, ("README.md", "manifest.json")).items()}
    assert found == {name: entry["sha256"] for name, entry in MANIFEST.items()}


def test_vectors_hold_every_type_origin_mode_role_and_method():
    waveforms = [entry["expect"] for entry in MANIFEST.values() if "descriptor" in entry["expect"]]
    assert {track["type"] for each in waveforms for track in each["tracks"]} == {name for name, _, _ in TYPES}
    assert {each["descriptor"]["origin"] for each in waveforms} == set(range(8))
    assert {each["descriptor"]["mode"] for each in waveforms} == set(range(3))
    assert {feature for each in waveforms for feature in each["features"]} == {
        *("stored", "constant", "exact", "lossy", "widened", "levelled", "patches"),
        *("plain", "corrected", "tailed", "whole", "temporal", "spectral", "corrections"),
        *("laned", "escapes", "adjusted", "packed", "deflate", "table"),
    }


def test_only_one_faulty_waveform_relies_on_the_checksum_of_its_values():
    found = []
    for path in sorted(VECTORS.glob("faulty/wfl_*")):
        try:
            verify_signal(parse(path.read_bytes()))
        except FormatError as error:
            found += [path.stem] * ("other values than were encoded" in str(error))
    assert found == ["wfl_values_unlike_their_checksum"]


def test_example_frames_in_the_specification_are_what_it_says():
    table = (TESTS.parent / "SPEC.md").read_text(encoding="utf-8").split("### Examples")[1].split("\n## ")[0]
    stream = b"".join(bytes.fromhex(row.split("`")[-2]) for row in table.splitlines() if row.endswith("` |"))
    model_id = bytes.fromhex("3f2a91c4")
    assert list(find_frames(stream, model_id)) == [
        Packet(5, 2500, {"ocl": b"\xab\xcd"}, 5, 2500),
        Packet(5, 2500, {"ocl": b"\xab", "scl": b"\xef"}),
        Packet(5, 2500, {"ocl": b"\xab"}, 4101, 16_779_716),
        Announcement(steady=True, closing=False, version=1, model_id=model_id, count=16, clock=7500),
    ]


def test_plain_decoder_needs_only_the_standard_library():
    command = [sys.executable, "-E", "-S", "-c", "import conformance.plain_results"]
    result = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_check_needs_no_development_packages():
    code = "import sys; sys.modules.update(pytest=None, onnx=None, torch=None); import conformance.check"
    result = subprocess.run([sys.executable, "-c", code], cwd=TESTS, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def folder(tmp_path):
    """A folder of one vector."""
    add([Vector(INT16, (VECTORS / INT16).read_bytes())], tmp_path)
    return tmp_path


def test_check_fails_and_names_the_vector_whose_samples_differ(folder, capsys):
    assert check.main(folder) == 0
    manifest = read_manifest(folder)
    manifest[INT16]["expect"]["tracks"][0]["sha256"] = sha256(b"")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert check.main(folder) == 1
    assert INT16 in capsys.readouterr().out


def test_generator_adds_new_vectors_and_leaves_old_ones(folder):
    assert add([Vector(INT16, b"other"), Vector("faulty/new.eid", b"EID")], folder) == ["faulty/new.eid"]
    assert (folder / INT16).read_bytes() == (VECTORS / INT16).read_bytes()
    assert read_manifest(folder)[INT16] == MANIFEST[INT16]


def test_generator_does_not_overwrite_a_file_that_the_manifest_lacks(folder):
    shutil.copy(folder / INT16, folder / "unlisted.eid")
    with pytest.raises(FileExistsError):
        add([Vector("unlisted.eid", b"EID")], folder)


def test_generator_refuses_a_vector_that_is_not_what_its_recipe_says(folder):
    with pytest.raises(ValueError, match="its recipe says"):
        add([Vector("cut.eid", (folder / INT16).read_bytes()[:-1], whole=["wfl"])], folder)
    assert not (folder / "cut.eid").exists()
