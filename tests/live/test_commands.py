"""`send` and `receive`, on simulated EEG."""

import json
import os
import re
import signal
import time

import numpy as np
import pytest
from click.testing import CliRunner

import eegcodec
from eidbench import link
from eidformat.container import Kind
from eidformat.packets import Announcement, Packet, low_bits, pack_announcement, pack_packet
from eidformat.scanner import Scanner
from live.tools import meanings, records, run, started

pytestmark = pytest.mark.filterwarnings("ignore::eegcodec.Note")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals or terminals")


def frames_of(stream):
    return list(link.frames(stream, eegcodec.load_model().id))


def received(data, *options):
    return records(run("receive", "--json", *options, data=data).stdout)


def decoded(path, *options):
    return records(run("decode", path, "--json", *options).stdout)


def test_stack_gives_what_file_encoding_gives_and_is_saved_with_its_times(stack, stream, tmp_path):
    run("encode", stack, "-o", tmp_path / "file.eid")
    live = received(stream, "-o", tmp_path / "live.eid")
    assert meanings(live) == meanings(decoded(tmp_path / "file.eid"))
    assert [(each["trial"], each["time"]) for each in live] == [(row, row / 2) for row in range(40)]
    assert decoded(tmp_path / "live.eid") == live
    pictures = [[r.thumbnail for r in eegcodec.decode(tmp_path / n, "thumbnail")] for n in ("file.eid", "live.eid")]
    np.testing.assert_equal(*pictures)
    assert sorted(path.name for path in tmp_path.glob("*.eid*")) == ["file.eid", "live.eid"]


@pytest.mark.parametrize("speed", ["inf", 8])
def test_replayed_recording_gives_the_labels_and_times_of_file_encoding(recording, tmp_path, speed):
    path, model = recording
    run("encode", path, "--model", model, "-o", tmp_path / "file.eid")
    expected = decoded(tmp_path / "file.eid", "--model", model)
    assert len({each["label"] for each in expected}) > 3
    assert all(each.pop("marker") for each in expected)  # a packet has no room for it
    assert received(run("send", path, "--model", model, "--speed", speed).stdout_bytes, "--model", model) == expected


def test_replay_is_never_ahead_of_its_pace(stack):
    start = time.monotonic()
    run("send", stack, "--pace", 20, "--speed", 2)
    assert time.monotonic() - start >= 39 / 40


def test_at_300_bits_a_second_labels_keep_up_and_upper_layers_fill_the_rest(stack, stream, tmp_path):
    def delays(data):
        free = 0.0
        for frame, found in frames_of(data):
            free = max(free, found.time / 1000 if found else 0) + 8 * len(frame) / 300
            if found:
                yield free - found.time / 1000

    thin = run("send", stack, "--speed", "inf", "--bitrate", 300).stdout_bytes
    assert max(delays(thin)) < 1.5 < max(delays(stream))
    live, full = received(thin, "-o", tmp_path / "thin.eid"), received(stream)
    assert [each["label"] for each in live] == [each["label"] for each in full]
    assert 0 < sum(each["caption"] is None for each in live) < 40
    assert all(each["caption"] in (None, other["caption"]) for each, other in zip(live, full, strict=True))
    assert decoded(tmp_path / "thin.eid") == live


def test_link_too_thin_for_labels_still_gets_them_all_and_the_user_is_told(stack):
    result = run("send", stack, "--speed", "inf", "--bitrate", 50)
    assert "behind" in result.stderr
    assert len(received(result.stdout_bytes)) == 40


def test_late_receiver_finds_the_model_and_reports_gaps(stream):
    frames = [frame for frame, _ in frames_of(stream)]
    result = run("receive", "--json", data=frames[3][4:] + b"".join(frames[4:8] + frames[10:]))
    assert records(result.stdout) == [each for each in received(stream) if each["trial"] not in (0, 1, 2, 7, 8)]
    assert "Joined the stream at trial 3." in result.stderr
    assert "Lost trials 7 to 8." in result.stderr


def test_results_before_their_announcement_have_no_number_but_are_saved_with_their_times(stream, tmp_path):
    model = eegcodec.load_model().id
    payloads = frames_of(stream)[1][1].payloads
    packets = [pack_packet(model, Packet(*low_bits(n, 2000 * n), payloads, True)) for n in (9006, 9007, 9008, 9500)]
    packets.insert(2, pack_announcement(Announcement(model, 9008, 2000 * 9007, steady=True)))
    live = received(b"".join(packets), "-o", tmp_path / "a.eid")
    assert [each["trial"] for each in live] == [None, None, 9008, None]
    assert [each.get("time") for each in decoded(tmp_path / "a.eid")] == [18012, 18014, 18016, None]


def test_late_receiver_with_the_wrong_model_gets_an_error_with_both_ids(stream, recording, tmp_path):
    result = run("receive", "--model", recording[1], "-o", tmp_path / "a.eid", data=stream[60:], status=1)
    assert result.stdout == ""
    assert eegcodec.load_model().id in result.stderr
    assert f"is model {eegcodec.load_model(recording[1]).id}" in result.stderr
    run("receive", tmp_path / "a.eid.journal", "-o", tmp_path / "a.eid")  # nothing was lost by the mistake
    assert meanings(decoded(tmp_path / "a.eid"))[-30:] == meanings(received(stream))[-30:]


def test_sender_that_comes_back_with_another_model_is_an_error_after_saving(stream, tmp_path):
    other = pack_announcement(Announcement("00c0ffee"))
    assert "00c0ffee" in run("receive", "-o", tmp_path / "a.eid", data=stream + other, status=1).stderr
    assert len(decoded(tmp_path / "a.eid")) == 40


@pytest.mark.parametrize("data", [b"", b"ssh: connection refused\n", np.random.default_rng(0).bytes(20_000)], ids=len)
def test_link_with_no_packet_is_an_error(data):
    assert "no intact packet" in run("receive", "--model", "demo", data=data, status=1).stderr


def test_dropped_link_leaves_a_whole_file(stream, tmp_path):
    result = run("receive", "--json", "-o", tmp_path / "a.eid", data=stream[: len(stream) // 2])
    assert "ended before the sender did" in result.stderr
    run("verify", tmp_path / "a.eid")
    assert decoded(tmp_path / "a.eid") == records(result.stdout) != []


def test_existing_output_is_kept(stream, tmp_path):
    (tmp_path / "a.eid").write_bytes(b"precious")
    run("receive", "-o", tmp_path / "a.eid", data=stream, status=1)
    assert (tmp_path / "a.eid").read_bytes() == b"precious"


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_loses_no_trial_that_was_printed(stream, tmp_path, name):
    output, journal = tmp_path / "a.eid", tmp_path / "a.eid.journal"
    with started("receive", "--json", "-o", output) as process:
        printed = []
        for frame, found in frames_of(stream)[:6]:
            process.stdin.write(frame)
            process.stdin.flush()
            if found:  # each is printed before the next is sent
                printed.append(json.loads(process.stdout.readline()))
        process.send_signal(getattr(signal, name))
        assert process.wait() == (-signal.SIGKILL if name == "SIGKILL" else 0)
    if name == "SIGKILL":
        assert "was killed" in run("receive", "-o", output, "--force", data=stream, status=1).stderr
        run("receive", journal, "-o", output)
    run("verify", output)
    assert decoded(output) == printed
    assert journal.exists() == (name == "SIGKILL")


@posix
def test_stopped_sender_says_goodbye(stack):
    with started("send", stack, "--pace", 0.01) as process:
        data = process.stdout.read(20)
        process.terminate()
        data += process.stdout.read()
        assert process.wait() == 0
    assert list(Scanner(None).feed(data))[-1].closing


@posix
def test_serial_port_carries_every_byte_value_in_both_directions():
    from eegcodec.live.ports import prepare_port

    near, far = os.openpty()
    with os.fdopen(near, "r+b", buffering=0) as wire, os.fdopen(far, "r+b", buffering=0) as port:
        prepare_port(port, "")
        for writer, reader in ((wire, port), (port, wire)):
            writer.write(bytes(range(256)) + b"\n")
            data = b""
            while not data.endswith(b"\xff\n"):
                data += reader.read(1024)
            assert data == bytes(range(256)) + b"\n"


def test_packet_that_the_model_cannot_decode_is_passed_over(stream):
    frames = [frame for frame, _ in frames_of(stream)]
    frames[2] = pack_packet(eegcodec.load_model().id, Packet(1, 500, {Kind.OCL: b"\xff" * 8}))
    result = run("receive", data=b"".join(frames))
    assert "cannot be decoded" in result.stderr
    assert len(result.stdout.splitlines()) == 39


def test_input_that_does_not_fit_is_refused_before_any_byte(recording, tmp_path):
    np.save(tmp_path / "small.npy", np.ones((3, 4, 50)))
    for arguments, cause in ((tmp_path / "small.npy", "4 channels"), (recording[0], "already cut")):
        result = run("send", arguments, status=1)
        assert (result.stdout_bytes, cause in result.stderr) == (b"", True)


def test_option_that_cannot_apply_to_the_source_is_refused(stack, recording):
    path, model = recording
    for arguments in (("--speed", 2), ("--wait", 1, stack), ("--eeg", "a", stack), ("--pace", 1, path)):
        assert f"{arguments[0]} applies only" in run("send", *arguments, "--model", model, status=2).stderr
    assert "only with --output" in run("receive", "--force", data=b"", status=2).stderr


def test_benchmark_finds_that_the_link_keeps_its_promises(stack):
    report = CliRunner().invoke(link.main, ["wire", str(stack)], catch_exceptions=False).output
    assert "40 of 40 results as in file encoding" in report
    assert re.search(r"damaged: (3\d) of \1 intact decoded, 0 wrong", report)
