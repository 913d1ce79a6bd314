import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model


@pytest.fixture
def coded(run, fresh):
    np.save("trial.npy", fresh[0])
    np.savez("stack.npz", fresh[:3])
    assert "waveform is not stored" in run("encode", "trial.npy", "-o", "one.eid").stderr
    run("encode", "stack.npz", "-o", "three.eid")


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def other_model(**fields):
    demo = eegcodec.load_model()
    model = Model.build(
        replace(demo.manifest, **fields), {name: demo.file.read(name) for name in demo.manifest.members}
    )
    model.save("other.eidm")
    return model


def test_demo_prints_each_level_and_leaves_files_that_decode(run):
    shown = run("demo").stdout
    (record,) = records(run("decode", "eidcodec-demo/trial.eid", "--json"))
    assert record["caption"] in shown
    assert Image.open("eidcodec-demo/image.png").size == (64, 64)
    assert "already exists" in run("demo", code=1).stderr


def test_json_has_one_object_a_trial_and_a_caption_only_at_that_level(run, coded):
    assert [set(record) for record in records(run("decode", "three.eid", "--json", "--level", "label"))] == [
        {"trial", "label", "confidence"}
    ] * 3
    assert all(record["caption"] for record in records(run("decode", "three.eid", "--json")))


def test_one_picture_goes_to_a_file_and_many_to_a_folder(run, coded):
    assert "retrieved" in run("decode", "one.eid", "--level", "image", "-o", "seen.png").stdout
    run("decode", "three.eid", "--level", "thumbnail", "-o", "seen")
    assert [Image.open(path).size for path in Path("seen").iterdir()] == [(32, 32)] * 3
    assert "must be a folder" in run("decode", "three.eid", "--level", "image", "-o", "many.png", code=1).stderr


def test_truncate_needs_no_model_and_gives_what_encoding_that_level_gives(run, coded):
    other_model(profile="elsewhere")
    run("encode", "stack.npz", "-o", "all.eid", "--model", "other.eidm")
    run("encode", "stack.npz", "-o", "direct.eid", "--model", "other.eidm", "--level", "caption")
    run("truncate", "all.eid", "--level", "caption", "-o", "cut.eid")
    assert Path("cut.eid").read_bytes() == Path("direct.eid").read_bytes()
    assert records(run("info", "cut.eid", "--json"))[0]["levels"] == ["label", "caption"]
    assert "no SCL slice" in run("truncate", "cut.eid", "--level", "image", "-o", "more.eid", code=1).stderr
    assert not Path("more.eid").exists()


def test_verify_names_the_damaged_slice(run, coded):
    assert records(run("verify", "one.eid", "--json")) == [{"ok": True, "faults": []}]
    Path("cut.eid").write_bytes(Path("one.eid").read_bytes()[:-1])
    assert "SCL" in run("verify", "cut.eid", code=1).stderr


def test_a_wrong_or_missing_model_is_an_error_with_both_ids_until_it_is_stored(run, coded, monkeypatch):
    model, demo = other_model(profile="elsewhere"), eegcodec.load_model()
    other = ("--model", "other.eidm")
    run("encode", "trial.npy", "-o", "other.eid", *other)
    wrong = run("decode", "one.eid", *other, code=1)
    for result in (wrong, run("decode", "other.eid", code=1)):
        assert model.id in result.stderr
        assert demo.id in result.stderr
        assert not result.stdout
    run("models", "add", "other.eidm")
    assert model.id in run("models").stdout
    assert run("decode", "other.eid").stdout == run("decode", "one.eid").stdout


def test_a_dash_is_stdin_or_stdout(run, coded):
    data = run("encode", "-", "-o", "-", stdin=Path("trial.npy").read_bytes()).stdout_bytes
    assert data == Path("one.eid").read_bytes()
    assert run("decode", "-", stdin=data).stdout == run("decode", "one.eid").stdout
    assert Image.open(io.BytesIO(run("decode", "one.eid", "--level", "thumbnail", "-o", "-").stdout_bytes)).width == 32


def test_nothing_is_replaced_without_force_and_never_the_input(run, coded):
    before = Path("one.eid").read_bytes()
    assert "--force" in run("encode", "stack.npz", "-o", "one.eid", code=1).stderr
    assert "also an input" in run("decode", "one.eid", "-o", "one.eid", "--force", code=1).stderr
    assert Path("one.eid").read_bytes() == before
    run("encode", "stack.npz", "-o", "one.eid", "--force")
    assert Path("one.eid").read_bytes() == Path("three.eid").read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        "truncate a.eid --level label -o a.eid",
        "encode data -o data/trials.npy",
        "encode data --model m.eidm -o m.eidm",
        "encode a.vhdr --lossless -o a.eeg",
        "train data --from m.eidm -o m.eidm",
        "train a.vhdr --events events.csv -o events.csv",
    ],
)
def test_force_replaces_no_file_that_the_command_reads(run, arguments):
    Path("data").mkdir()
    for name in ("a.eid", "data/trials.npy", "m.eidm", "a.vhdr", "a.eeg", "events.csv"):
        Path(name).write_text("kept")
    assert "also an input" in run(*arguments.split(), "--force", code=1).stderr
    assert Path(arguments.split()[-1]).read_text() == "kept"


def test_truncate_refuses_layers_that_the_model_cannot_decode(run, sample):
    assert "needs that layer" in run("truncate", "-", "--layers", "ocl,scl", "-o", "a.eid", stdin=sample, code=1).stderr
    assert not Path("a.eid").exists()


def test_a_recording_is_never_cut_and_filtered_on_its_way_to_a_waveform(run):
    assert (
        "do not apply to a recording" in run("encode", "a.edf", "--lossless", "--subject", 1, "-o", "a", code=1).stderr
    )


def test_a_wrong_option_is_an_error_and_not_a_reason_to_store_the_waveform(run, simulated):
    assert "states that it is in uV" in run("encode", simulated, "--unit", "V", "-o", "a.eid", code=1).stderr


def test_channel_names_match_as_they_do_in_recordings(fresh):
    names = tuple(f"EEG {name.lower()}.." for name in eegcodec.load_model().manifest.channel_names)
    assert eegcodec.encode(Trials(fresh[:2, ::-1], channels=names[::-1]), "demo") == eegcodec.encode(fresh[:2], "demo")


def test_text_is_written_in_the_format_that_its_name_states(run, coded):
    for name in ("a.csv", "a.json", "a.html"):
        run("decode", "three.eid", "-o", name)
    assert Path("a.csv").read_text("utf-8-sig") == run("decode", "three.eid", "--csv", "-").stdout
    assert Path("a.json").read_text() == run("decode", "three.eid", "--json").stdout
    assert Path("a.html").read_text("utf-8").lower().startswith("<!doctype html")


def test_a_file_does_not_take_the_place_of_a_folder(run, coded):
    Path("folder").mkdir()
    assert "folder is a folder" in run("encode", "trial.npy", "-o", "folder", "--force", code=1).stderr


def test_a_label_cannot_break_a_line_or_steer_the_terminal(run, coded):
    other_model(labels=[f"\x1b[2J{label}\nx" for label in eegcodec.load_model().manifest.labels])
    run("encode", "trial.npy", "-o", "other.eid", "--model", "other.eidm")
    printed = run("decode", "other.eid", "--model", "other.eidm").stdout
    assert "\x1b" not in printed
    assert printed.count("\n") == 1


def test_meaning_and_waveform_share_a_file(run, coded, fresh):
    run("encode", "trial.npy", "-o", "both.eid", "--model", "demo", "--max-error", 0.5)
    assert run("decode", "both.eid").stdout == run("decode", "one.eid").stdout
    run("decode", "both.eid", "-o", "back.npy")
    assert 0.4 < np.abs(np.load("back.npy") - fresh[0]).max() <= 0.5


def test_plain_encode_keeps_a_recording_byte_for_byte(run, real_data):
    source = real_data / "recordings/eegmmidb-s001r01/S001R01.edf"
    assert "losslessly" in run("encode", source, "-o", "kept.eid").stderr
    assert "only the waveform" in run("decode", "kept.eid", "--level", "label", code=1).stderr
    run("decode", "kept.eid", "-o", "back.edf")
    assert Path("back.edf").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("encode", "absent.npy", "-o", "x.eid"), 1, "absent.npy"),
        (("encode", "one.eid", "-o", "x.eid"), 1, "one.eid is encoded already"),
        (("encode", "trial.npy", "-o", "x.npy"), 2, "another format"),
        (("encode", "trial.npy", "-o", "absent/x.eid"), 1, "does not exist"),
        (("encode", "trial.npy", "-o", "x.eid", "--model", "trial.npy"), 1, "not a .eidm"),
        (("encode", "trial.npy", "-o", "x.eid", "--lossless", "--max-error", 1), 2, "Choose one"),
        (("encode", "trial.npy", "-o", "x.eid", "--layers", "ocl,scl"), 1, "builds on its ICL"),
        (("encode", "trial.npy", "-o", "x.eid", "--max-error", 0), 2, "above 0"),
        (("encode", "trial.npy", "-o", "x.eid", "--lossless", "--events", "1=a"), 1, "none is named"),
        (("decode", "trial.npy"), 1, "Not a .eid"),
        (("decode", "."), 1, "directory"),
        (("decode", "one.eid", "--level", "signal", "-o", "x.npy"), 1, "no WFL slice"),
        (("decode", "one.eid", "--start", 1), 2, "--level signal"),
        (("truncate", "one.eid", "-o", "x.eid"), 2, "--level"),
    ],
)
def test_bad_data_exits_with_1_and_bad_usage_with_2_leaving_no_output(run, coded, arguments, code, cause):
    before = set(Path().iterdir())
    message = run(*arguments, code=code).stderr
    assert cause in message
    assert "is stored" not in message
    assert set(Path().iterdir()) == before
