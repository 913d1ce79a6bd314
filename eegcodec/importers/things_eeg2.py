"""THINGS-EEG2 (Gifford et al. 2022), in its official preprocessed form or the common 250 Hz one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from pathlib import Path

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.importers.pictures import Imported, gather_pictures
from eegcodec.readers.folder import write_description, write_trials
from eegcodec.readers.pickles import load_pickle
from eegcodec.readers.variables import texts
from eegcodec.support.errors import listing, option, reading
from eegcodec.support.files import PathLike, atomic_path
from eegcodec.support.notes import note
from eidformat.errors import InputError

PARTS = {"train": "training", "test": "test"}  # our name for a split, and the dataset's
METADATA = "image_metadata.npy"

Picture = tuple[str, ...]  # folder, concept, file


@dataclass(frozen=True)
class _Layout:
    """What every subject's file of one split must agree on."""

    shape: tuple[int, ...]  # pictures × repetitions × channels × samples
    sfreq: float
    tmin: float
    channels: tuple[str, ...]

    @property
    def trial(self) -> tuple[object, ...]:
        """What the two splits must agree on as well."""
        return self.shape[2:], self.sfreq, self.tmin, self.channels


def import_things_eeg2(
    source: PathLike,
    output: PathLike,
    *,
    subjects: Sequence[int] = (),
    images: PathLike | None = None,
    metadata: PathLike | None = None,
    average: bool = False,
    link: bool = False,
    force: bool = False,
) -> Imported:
    """Write a dataset folder from the folder that holds sub-01, sub-02, …, or from one of those.

    Each repetition is a trial; with `average`, the mean of a picture's repetitions is.
    """
    with atomic_path(output, force) as folder:
        people = _find_subjects(Path(source), subjects)
        root = next(iter(people.values())).absolute().parent
        places = [Path(images) / METADATA] if images else []
        shown = _read_metadata([Path(metadata)] if metadata else [*places, root / METADATA, root.parent / METADATA])
        every = [picture for pictures in shown.values() for picture in pictures]
        placed = gather_pictures(every, Path(images) if images else None, folder, link)
        kept = {split: [at for at, each in enumerate(shown[split]) if not placed or each in placed] for split in PARTS}

        expected: dict[str, _Layout] = {}
        rows: list[tuple[str, str, Picture]] = []

        def subject_blocks(subject: int, path: Path) -> Iterator[np.ndarray]:
            """Each picture's trials. Fills in `expected` and `rows` as it goes."""
            for split in PARTS:
                eeg, layout = _read_eeg(path / _file_name(split), len(shown[split]))
                if expected.setdefault(split, layout) != layout or layout.trial != expected["train"].trial:
                    raise InputError(f"The files in {path} differ in shape, times or channels from the others.")
                for at in kept[split]:
                    block = eeg[at].mean(0, dtype=np.float64, keepdims=True) if average else eeg[at]
                    rows.extend([(str(subject), split, shown[split][at])] * len(block))
                    yield block

        data = write_trials(folder, chain.from_iterable(starmap(subject_blocks, people.items())))

        test = expected["test"]
        repetitions = test.shape[1] if average else 1
        dataset = Dataset(
            Trials(data, sfreq=test.sfreq, tmin=test.tmin, channels=test.channels, repetitions=repetitions),
            labels=tuple(re.sub(r"^\d+_", "", picture[1]).replace("_", " ") for _, _, picture in rows),
            images=tuple(placed[picture] for _, _, picture in rows) if placed else None,
            subjects=tuple(subject for subject, _, _ in rows),
            splits=tuple(split for _, split, _ in rows),
            sorted=True,
        )
        write_description(folder, dataset)
    if average:
        seen = expected["train"].shape[1]
        note(f"A training trial is the mean of {seen} repetitions, and a test trial of {test.shape[1]}.")
    else:
        note("Each repetition is a trial. Published figures average the test ones, as `encode --average label` does.")
    choices = f"{option('labels')} or {option('gallery')}"
    note(f"The test concepts are not among the training ones; decode them with {choices}.")
    return Imported(data.shape, Counter(dataset.splits))


def _file_name(split: str) -> str:
    return f"preprocessed_eeg_{PARTS[split]}.npy"


def _find_subjects(source: Path, wanted: Sequence[int]) -> dict[int, Path]:
    found = {
        int(number[1]): path
        for path in (source, *sorted(source.glob("sub-*")))
        if (number := re.fullmatch(r"sub-(\d+)", path.resolve().name if path == source else path.name))
        and path.is_dir()
    }
    if not found:
        raise InputError(f"{source} holds no folder such as sub-01 with {_file_name('train')} in it.")
    if missing := [subject for subject in wanted if subject not in found]:
        raise InputError(f"{source} has no subject {listing(missing)}; it has {listing(found)}.")
    chosen = {subject: path for subject, path in found.items() if not wanted or subject in wanted}
    for file in (path / _file_name(split) for path in chosen.values() for split in PARTS):
        if not file.is_file():
            raise InputError(f"{file} does not exist.")
    return chosen


def _read_metadata(candidates: list[Path]) -> dict[str, list[Picture]]:
    """The pictures of each split, in the order of the rows of EEG."""
    path = next((path for path in candidates if path.is_file()), None)
    if path is None:
        raise InputError(
            f"{candidates[0]} does not exist. It comes with the dataset's image set and gives the labels; "
            f"give its path with {option('metadata')}."
        )
    with reading(path, "THINGS-EEG2's image metadata"):
        content = load_pickle(path)
        return {
            split: [
                (f"{part}_images", str(concept), str(file))
                for concept, file in zip(content[f"{split}_img_concepts"], content[f"{split}_img_files"], strict=True)
            ]
            for split, part in PARTS.items()
        }


def _read_eeg(path: Path, pictures: int) -> tuple[np.ndarray, _Layout]:
    with reading(path, "THINGS-EEG2's preprocessed EEG"):
        content = load_pickle(path)
        eeg, times = np.asarray(content["preprocessed_eeg_data"]), np.asarray(content["times"], float)
        channels = texts(content["ch_names"])
        if eeg.ndim != 4 or eeg.dtype.kind != "f" or eeg.shape[0] != pictures or not eeg.size:
            raise ValueError(f"its shape is {eeg.shape}, not {pictures} pictures × repetitions × channels × samples")
        if eeg.shape[2] != len(channels) or eeg.shape[3] > len(times):
            raise ValueError(f"its shape is {eeg.shape}, but it lists {len(channels)} channels and {len(times)} times")
        sfreq = round(float((len(times) - 1) / (times[-1] - times[0])), 3)
        # The 250 Hz files cut the baseline from the data but not from the times.
        return eeg, _Layout(eeg.shape, sfreq, round(float(times[-eeg.shape[3]]), 6) + 0.0, channels)
