"""Tiny files in the layouts of public datasets and amplifiers, quirks included. Each class has its own waveform."""

import pickle
import struct
from pathlib import Path

import numpy as np
from PIL import Image

SYNSETS = ("n03888257", "n02389026", "n07753592")  # not sorted, as in the real file
NAMES = {"n03888257": "parachute", "n02389026": "sorrel", "n07753592": "banana"}


def evoked(kind, channels, samples, rng):
    wave = np.sin(np.arange(samples) * (0.35 + 0.1 * kind))
    return np.cos(np.arange(channels) * (kind + 1))[:, None] * wave + 0.3 * rng.standard_normal((channels, samples))


def write_picture(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (48, 40), (70 * kind % 256, 255 - 50 * kind % 256, 90)).save(path, "JPEG")


def imagenet_eeg(folder, *, pictures=10, subjects=2, channels=8, legacy=False):
    """Write the signal file, both split files, images/, names.tsv and captions.csv; return what the first holds.

    Trial 1 is too long to keep. Picture 2 is missing, picture 3 is cut short and picture 4 is grey.
    """
    import torch

    folder, rng = Path(folder), np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    stems = [f"{synset}_{number}" for synset in SYNSETS for number in range(pictures)]
    trials = []
    for subject in range(1, subjects + 1):
        for image in range(len(stems)):
            samples = 1527 if len(trials) == 1 else int(rng.integers(491, 530))
            eeg = torch.tensor(evoked(image // pictures, channels, samples, rng).T.copy(), dtype=torch.float32).T
            trials.append({"eeg": eeg, "image": image, "label": image // pictures, "subject": subject})
    content = {"dataset": trials, "labels": list(SYNSETS), "images": stems}

    def splits(count):
        part = [("train", "train", "train", "val", "test")[trial["image"] % 5] for trial in trials[:count]]
        fold = {name: [at for at in range(count) if part[at] == name] for name in ("train", "val", "test")}
        return {"splits": [fold, fold | {"val": fold["test"], "test": fold["val"]}]}

    for name, value in {
        "eeg_55_95_std.pth": content,
        "block_splits_by_image_all.pth": splits(len(trials)),
        "block_splits_by_image_single.pth": splits(len(stems)),
    }.items():
        torch.save(value, folder / name, _use_new_zipfile_serialization=not legacy)
    paths = [folder / "images" / stem.split("_")[0] / f"{stem}.JPEG" for stem in stems]
    for image, path in enumerate(paths):
        write_picture(path, image // pictures)
    paths[2].unlink()
    paths[3].write_bytes(paths[3].read_bytes()[:-40])
    Image.new("L", (30, 50), 128).save(paths[4], "JPEG")
    (folder / "names.tsv").write_text("synset\tname\n" + "".join(f"{s}\t{n}\n" for s, n in sorted(NAMES.items())))
    captions = "".join(f"{stem},a photo of a {NAMES[stem.split('_')[0]]}\n" for stem in stems)
    (folder / "captions.csv").write_text("image,caption\n" + captions)
    return content


def things_eeg2(folder, *, variant=False, subjects=2, pictures=4, channels=5):
    """Write sub-NN/, image_metadata.npy and the pictures; return the arrays by subject and part.

    `variant` is the 250 Hz form: a bare pickle whose times still include the baseline.
    """
    folder, rng = Path(folder), np.random.default_rng(0)
    concepts = {
        "training": [name for name in ("00001_aardvark", "00002_air_pump", "00003_bat1") for _ in range(pictures)],
        "test": ["00001_aircraft_carrier", "00002_antelope"],
    }
    kinds = {concept: kind for kind, concept in enumerate(dict.fromkeys(concepts["training"] + concepts["test"]))}
    times, samples = (np.arange(-50, 250) / 250, 250) if variant else (np.arange(-20, 80) / 100, 100)
    metadata, arrays = {}, {}
    for part, key, repetitions in (("training", "train", 4), ("test", "test", 6)):
        files = [f"{concept[6:]}_{at:02}s.jpg" for at, concept in enumerate(concepts[part])]
        metadata |= {f"{key}_img_concepts": concepts[part], f"{key}_img_files": files}
        for concept, file in zip(concepts[part], files, strict=True):
            write_picture(folder / f"{part}_images" / concept / file, kinds[concept])
        for subject in range(1, subjects + 1):
            eeg = [[evoked(kinds[c], channels, samples, rng) for _ in range(repetitions)] for c in concepts[part]]
            arrays[subject, part] = np.array(eeg)
            names = [f"P{at}" for at in range(channels)]
            content = {"preprocessed_eeg_data": arrays[subject, part], "ch_names": names, "times": times}
            path = folder / f"sub-{subject:02}" / f"preprocessed_eeg_{part}.npy"
            path.parent.mkdir(exist_ok=True)
            if variant:
                path.write_bytes(pickle.dumps(content, protocol=4))
            else:
                np.save(path, content)
    np.save(folder / "image_metadata.npy", metadata)
    return arrays


def muse_csv(path, *, seconds=40, seed=0):
    """Write a recording as muselsl does, markers 1 and 2 in turn each second; return its µV and marker samples."""
    rng = np.random.default_rng(seed)
    count = 256 * seconds
    data = np.round(30 + 3 * rng.standard_normal((5, count)), 3)
    markers, starts = np.zeros(count), np.arange(100, count - 256, 256)
    for at, start in enumerate(starts):
        markers[start] = at % 2 + 1
        data[:4, start : start + 200] += np.round(10 * evoked(2 * (at % 2), 4, 200, rng), 3)
    times = 149958.124 + np.arange(count) / 256 + rng.uniform(-0.015, 0.015, count)[np.arange(count) // 12]
    header = "timestamps,TP9,AF7,AF8,TP10,Right AUX,Marker0"
    np.savetxt(path, np.vstack([times, data, markers]).T, ["%.3f"] * 6 + ["%d"], ",", header=header, comments="")
    return data, starts


def xdf(path, data, stamps, sfreq, channels, markers, marker_rate=0):
    """Write channels × samples with a marker stream. Channels are (label, type, unit); markers are (time, value)."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(number, kind, width, rate, form, description, samples):
        fields = {"name": kind, "type": kind, "channel_count": width, "nominal_srate": rate, "channel_format": form}
        header = "".join(f"<{tag}>{value}</{tag}>" for tag, value in (fields | {"desc": description}).items())
        body = b"".join(struct.pack("<Bd", 8, time) + values for time, values in samples)
        head = chunk(2, struct.pack("<I", number) + f"<info>{header}</info>".encode())
        return head + chunk(3, struct.pack("<IBI", number, 4, len(samples)) + body)

    described = "".join(
        f"<channel><label>{label}</label><type>{kind}</type><unit>{unit}</unit></channel>"
        for label, kind, unit in channels
    )
    if numeric := all(isinstance(value, int) for _, value in markers):
        values = [(time, struct.pack("<i", code)) for time, code in markers]
    else:
        values = [(time, struct.pack("<BB", 1, len(text.encode())) + text.encode()) for time, text in markers]
    samples = [(time, column.astype("<f4").tobytes()) for time, column in zip(stamps, data.T, strict=True)]
    Path(path).write_bytes(
        b"XDF:"
        + chunk(1, b"<info><version>1.0</version></info>")
        + stream(1, "Markers", 1, marker_rate, "int32" if numeric else "string", "", values)
        + stream(2, "EEG", len(data), sfreq, "float32", f"<channels>{described}</channels>", samples)
    )
