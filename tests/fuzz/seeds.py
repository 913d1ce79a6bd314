"""Valid inputs for each target to start from."""

import tempfile
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

import eegcodec
from conformance.manifest import VECTORS
from eegcodec.data.dataset import Trials
from eegcodec.preprocessing import Preprocessing
from eegcodec.semantic.latents import analyse, pack
from eidformat.packets import Announcement, Packet, pack_announcement, pack_packet
from fuzz.targets import member_names, model
from small_model import small_trials
from waveform.signals import EXAMPLES, eeg


def eid():
    timed = Trials(small_trials(3), onsets=np.array([0.5, 2.0, 1.0]))
    yield from (eegcodec.encode(timed, model(), level=level) for level in ("label", "caption", "image"))
    yield eegcodec.encode(timed, model(), max_error=0.1)
    for signal, fidelity, _ in EXAMPLES.values():
        yield eegcodec.encode(signal, **fidelity, lossless=not {"max_error", "rms_error"} & set(fidelity))
    raw = mne.io.RawArray(eeg(2, 128) * 1e-6, mne.create_info(["Cz", "Pz"], 64, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([0.5], [0], ["Stimulus/S  1"]))
    yield eegcodec.encode(raw, max_error=1)
    yield eegcodec.encode(mne.make_fixed_length_epochs(raw, preload=True, verbose="error"), max_error=1)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "a.npz"), x=np.arange(12).reshape(3, 4), names=["a", "b"])
        for name in ("a.edf", "a.vhdr"):
            raw.export(Path(folder, name), verbose="error")
        yield from (eegcodec.encode(Path(folder, name), lossless=True) for name in ("a.npz", "a.edf", "a.vhdr"))
    for folder in ("ordinary", "uncommon"):
        yield from (path.read_bytes() for path in sorted(VECTORS.glob(f"{folder}/wfl_files_*")))


def packets():
    frames = [pack_announcement(Announcement(model().id))]
    for number, trial in enumerate(small_trials(6)):
        kinds = tuple(model().needs)[: 1 + number % 3]
        latents = analyse(model(), [trial[None]], kinds)
        payloads = {kind: pack(model(), latents, kind) for kind in kinds}
        frames.append(pack_packet(model().id, Packet(number**5 + number, 900 * number**6, payloads, number == 4)))
    frames.append(pack_announcement(Announcement(model().id, 4000, 15_000_000, steady=True, closing=True)))
    for chosen in (frames, frames[1:], frames[::-1]):
        yield b"".join(bytes([len(frame) - 4]) + frame[:-4] for frame in chosen)


def eidm():
    settings = Preprocessing(rate=10, channels=("A", "B"), band=(1, 4), events=(("1", "circle"),)).to_json()
    for manifest in (model().manifest, replace(model().manifest, preprocessing=settings, sfreq=10, unit="uV")):
        yield b"\0" + manifest.pack()
    for number, name in enumerate(member_names()[1:], 1):
        yield bytes([number]) + model().file.read(name)
        if name == "screen.onnx":
            yield bytes([number]) + eegcodec.load_model().file.read(name)  # for its many operators
    with tempfile.TemporaryDirectory() as folder:
        model().save(Path(folder, "small.eidm"))
        yield b"\xff" + Path(folder, "small.eidm").read_bytes()
