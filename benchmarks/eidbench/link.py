"""Measures the live link through the real commands: `python -m eidbench.link --help`."""

import json
import os
import random
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

import eegcodec
from eegcodec.preprocessing.filters import CausalFilter
from eegcodec.readers.cutting import Playback, open_playback
from eidformat.packets import Packet
from eidformat.scanner import Scanner

# An LSL configuration that looks for streams, and talks to them, on this machine alone.
LOOPBACK = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
ListenAddress = 127.0.0.1
Interfaces = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[log]
level = -2
"""
_BITRATE = 300  # bits a second
_LOSS = 0.1  # of the packets
_CHUNK = 12  # samples, as a Muse sends them
_TIMED = 200  # trials


@click.group()
@click.pass_context
def main(ctx: click.Context) -> None:
    """Measure the live link."""
    os.environ["EIDCODEC_HOME"] = ctx.with_resource(TemporaryDirectory())  # also the place for scratch files


@main.command()
@click.argument("source")
@click.option("--model", default="demo")
def wire(source: str, model: str) -> None:
    """Bytes, a thin link and a lossy link, for a recording or a dataset folder."""
    loaded = eegcodec.load_model(model)
    print(f"Model {loaded.id}, trained on {'simulated' if loaded.manifest.simulated else 'real'} EEG")
    sending, receiving = ("send", source, "--model", model, "--speed", "inf"), ("receive", "--model", model, "--json")
    file = _run("encode", source, "--model", model, "-o", "-")
    filed = _results("decode", "-", "--model", model, "--json", data=file)
    labels = _run(*sending, "--level", "label")
    live = _results(*receiving, data=labels)
    same = sum((a["label"], a["confidence"]) == (b["label"], b["confidence"]) for a, b in zip(live, filed, strict=True))
    print(f"{same} of {len(filed)} results as in file encoding, {len(labels) / len(live):.2f} bytes each")

    free, delays, layers = 0.0, list[float](), []
    for frame, packet in frames(_run(*sending, "--bitrate", _BITRATE), loaded.id):
        ready = live[len(delays)]["time"] if packet else 0
        free = max(free, ready) + 8 * len(frame) / _BITRATE
        if packet:
            delays.append(free - ready)
            layers.append(len(packet.payloads))
    print(
        f"At {_BITRATE} bit/s and {(len(live) - 1) / (live[-1]['time'] - live[0]['time']):.1f} trials a second: "
        f"{len(delays)} labels, on the link for {np.median(delays):.2f} s (median) and {max(delays):.2f} s at most; "
        f"{sum(n > 1 for n in layers)} with a second layer, {sum(n > 2 for n in layers)} with a third"
    )

    rng, damaged, intact, expected = random.Random(0), [], [], iter(live)
    for frame, packet in frames(labels, loaded.id):
        result = next(expected) if packet else None
        if rng.random() < _LOSS:
            flipped = int.from_bytes(frame) ^ 1 << rng.randrange(8 * len(frame))
            frame = rng.choice([b"", frame[: len(frame) // 2], flipped.to_bytes(len(frame))])
        elif packet:
            intact.append(result)
        damaged.append(frame)
    got = {json.dumps(result) for result in _results(*receiving, data=b"".join(damaged))}
    right = got & set(map(json.dumps, intact))
    print(f"With {_LOSS:.0%} lost or damaged: {len(right)} of {len(intact)} intact decoded, {len(got - right)} wrong")


@main.command()
@click.argument("recording")
@click.option("--model", required=True)
@click.option("--trials", type=click.IntRange(10 * _TIMED), default=10_000)
def stream(recording: str, model: str, trials: int) -> None:
    """Delay and memory of LSL to `send | receive -o`, with a recording played round and round. Needs Linux."""
    scratch = Path(os.environ["EIDCODEC_HOME"])
    (scratch / "lsl.cfg").write_text(LOOPBACK.format(session=os.urandom(8).hex()))
    os.environ["LSLAPICFG"] = str(scratch / "lsl.cfg")
    playback = open_playback(recording, eegcodec.load_model(model).manifest.preprocessing)
    filed = [result.label for result in eegcodec.decode(eegcodec.encode(recording, model), model=model)]
    pipe = subprocess.PIPE
    sender = subprocess.Popen(_command("send", "--model", model), stdout=pipe, stderr=pipe)
    receiving = _command("receive", "--model", model, "--json", "-o", scratch / "live.eid")
    receiver = subprocess.Popen(receiving, stdin=sender.stdout, stdout=pipe)
    delays, labels, memory = [], [], []
    with sender, receiver:
        try:
            for number, pushed in enumerate(islice(_push(playback, sender), trials), 1):
                line = receiver.stdout.readline()  # type: ignore[union-attr]
                delays.append(1000 * (time.perf_counter() - pushed))
                labels.append(json.loads(line)["label"])
                if number in (trials // 10, trials):
                    memory.append(f"{_megabytes(sender):.1f} and {_megabytes(receiver):.1f} MB after {number:,} trials")
        finally:
            sender.terminate()
    cutter, median = playback.cutter, np.median(delays[:_TIMED])
    causal, block = CausalFilter(cutter.settings, cutter.sfreq, len(playback.raw.ch_names)), playback.raw[:, :_CHUNK][0]
    filtering = min(timeit.repeat(lambda: causal(block), number=100)) * 10
    print(f"{sum(a == b for a, b in zip(labels, filed, strict=False))} of {len(filed)} labels as in file encoding")
    print(
        f"Last sample to printed label: median {median:.1f} ms, {median / 1000 / np.ptp(cutter.extent):.2%} of the "
        f"window; 95% within {np.quantile(delays[:_TIMED], 0.95):.1f} ms"
    )
    print(
        f"Filter: {filtering:.2f} ms of computing ({filtering / median:.0%} of that), {1000 * cutter.lookahead:.0f} ms "
        f"of waiting for samples, {1000 * cutter.delay:.0f} ms of group delay inside the window"
    )
    print(f"Sender and receiver: {'; '.join(memory)}")


def _command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "eidcli", *map(str, arguments)]


def _run(*arguments: object, data: bytes = b"") -> bytes:
    done = subprocess.run(_command(*arguments), input=data, capture_output=True)
    if done.returncode:
        raise click.ClickException(done.stderr.decode())
    return done.stdout


def _results(*arguments: object, data: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in _run(*arguments, data=data).splitlines()]


def frames(data: bytes, model_id: str) -> Iterator[tuple[bytes, Packet | None]]:
    """The bytes of each packet of an undamaged stream, with the packet, and those of each announcement."""
    scanner, start = Scanner(model_id), 0
    for found in scanner.feed(data):
        yield data[start : scanner.used], found if isinstance(found, Packet) else None
        start = scanner.used


def _push(playback: Playback, sender: Any) -> Iterator[float]:
    """Push the recording trial by trial through real outlets. Yield the moment before each trial's last chunk."""
    import pylsl  # after the configuration is in place

    raw, sfreq = playback.raw, playback.cutter.sfreq
    info = pylsl.StreamInfo("bench", "EEG", len(raw.ch_names), sfreq, "double64", "")
    info.set_channel_labels(raw.ch_names)
    info.set_channel_units("volts")
    eeg, markers = pylsl.StreamOutlet(info), pylsl.StreamOutlet(pylsl.StreamInfo("cues", "Markers", 1, 0, "string", ""))
    if not any(b"Listening" in line for line in sender.stderr):
        raise click.ClickException("The sender did not connect.")
    samples, start, sent = raw.get_data().T, pylsl.local_clock(), 0
    onsets = [cut.tag.onset for _, cuts in playback.play() for cut in cuts]
    marker = next(event.name for event in playback.markers.events)

    def push(stop: int) -> int:
        rows = np.arange(sent, stop)
        if len(rows):
            eeg.push_chunk(samples[rows % len(samples)], (start + rows / sfreq).tolist())
        return max(sent, stop)

    events = (lap * len(samples) + round(onset * sfreq) for lap in count() for onset in onsets)
    for number, event in enumerate(events):
        markers.push_sample([marker], start + event / sfreq)
        end = event + round(playback.cutter.extent[1] * sfreq) + 1
        sent = push(end - _CHUNK)
        time.sleep(_CHUNK / sfreq if number < _TIMED else 0)
        before = time.perf_counter()
        sent = push(end)
        yield before


def _megabytes(process: subprocess.Popen[bytes]) -> float:
    return (
        int(Path(f"/proc/{process.pid}/statm").read_text(encoding="utf-8").split()[1])
        * os.sysconf("SC_PAGE_SIZE")
        / 1e6
    )


if __name__ == "__main__":
    main()
