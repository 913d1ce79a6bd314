"""ImageNet-EEG (Spampinato et al. 2017, Palazzo et al. 2020), the data of the paper."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.names import clean_text
from eegcodec.importers.pictures import Imported, gather_pictures
from eegcodec.readers.folder import write_description, write_trials
from eegcodec.readers.pickles import load_torch
from eegcodec.readers.table import read_table, read_text
from eegcodec.support.errors import listing, option, reading
from eegcodec.support.files import PathLike, atomic_path
from eegcodec.support.notes import note
from eidformat.errors import InputError

SFREQ = 1000.0
LONGEST = 600  # samples; the authors' loader drops longer trials
FIRST, STOP = 20, 460  # and keeps these samples
SPLITS_FILE = "block_splits_by_image_all.pth"
_ONE_SUBJECT = 1.5  # times a subject's trials: a split whose indices stay below this counts within one subject
BLOCK_DESIGN = (
    "ImageNet-EEG showed each class in one block, so its official split puts neighbours in time into both training "
    "and test. Accuracy on it may reflect slow drift and not the picture seen (Li et al., TPAMI 2021; disputed by "
    "Palazzo et al., arXiv 2012.03849), and may not carry over to a new recording."
)


@dataclass(frozen=True)
class _Trial:
    eeg: np.ndarray  # channels × samples, mapped from the file
    synset: str
    picture: str  # without its suffix
    subject: int


def import_imagenet_eeg(
    source: PathLike,
    output: PathLike,
    *,
    splits: PathLike | None = None,
    fold: int = 0,
    subject: int | None = None,
    images: PathLike | None = None,
    names: PathLike | None = None,
    captions: PathLike | None = None,
    link: bool = False,
    force: bool = False,
) -> Imported:
    """Write a dataset folder from a file such as eeg_55_95_std.pth, cut and split as its authors do."""
    with atomic_path(output, force) as folder:
        trials = _read_trials(Path(source))
        if subject is not None and subject not in (subjects := sorted({trial.subject for trial in trials})):
            raise InputError(f"{source} has no subject {subject}; it has {listing(subjects)}.")
        split_of = _read_split(Path(splits or Path(source).with_name(SPLITS_FILE)), fold, trials, subject)
        label_of = _read_names(names, {trial.synset for trial in trials})

        rows = [row for row, trial in enumerate(trials) if subject in (None, trial.subject)]
        # The authors' filter admits trials from 450 samples, a little shorter than the window that it then cuts.
        whole = [row for row in rows if STOP <= trials[row].eeg.shape[1] <= LONGEST]
        if len(whole) < len(rows):
            note(f"Left out {len(rows) - len(whole)} trials with under {STOP} or over {LONGEST} samples.")
        rows = [row for row in whole if row in split_of]
        if len(rows) < len(whole):
            note(f"Left out {len(whole) - len(rows)} trials that the split does not list.")
        if not rows:
            raise InputError(f"No trial of {source} is left.")
        files = {row: (trials[row].synset, trials[row].picture + ".JPEG") for row in rows}
        placed = gather_pictures(list(files.values()), Path(images) if images else None, folder, link)
        rows = [row for row in rows if placed is None or files[row] in placed]
        caption_of = _read_captions(captions, {trials[row].picture for row in rows}) if captions else None

        data = write_trials(folder, (trials[row].eeg[None, :, FIRST:STOP] for row in rows))
        dataset = Dataset(
            Trials(data, sfreq=SFREQ, tmin=FIRST / SFREQ),
            labels=tuple(label_of[trials[row].synset] for row in rows),
            captions=tuple(caption_of.get(trials[row].picture, "") for row in rows) if caption_of else None,
            images=tuple(placed[files[row]] for row in rows) if placed else None,
            subjects=tuple(str(trials[row].subject) for row in rows),
            splits=tuple(split_of[row] for row in rows),
        )
        if empty := (dataset.captions or ()).count(""):
            note(f"{empty} trials have no caption; `eidcodec caption` can fill them in.")
        write_description(folder, dataset, caveat=BLOCK_DESIGN)
    note(BLOCK_DESIGN)
    return Imported(data.shape, Counter(dataset.splits))


def _read_trials(path: Path) -> list[_Trial]:
    content = load_torch(path)
    if not isinstance(content, dict) or not {"dataset", "labels", "images"} <= set(content):
        raise InputError(f"{path} is not an ImageNet-EEG signal file, which holds dataset, labels and images.")
    with reading(path, "ImageNet-EEG"):
        synsets, pictures = dict(enumerate(content["labels"])), dict(enumerate(content["images"]))
        trials = [
            _Trial(
                each["eeg"], str(synsets[int(each["label"])]), str(pictures[int(each["image"])]), int(each["subject"])
            )
            for each in content["dataset"]
        ]
        if len({trial.eeg.shape[:-1] for trial in trials}) != 1 or trials[0].eeg.ndim != 2:
            raise ValueError("its trials are not all channels × samples with one number of channels")
    return trials


def _read_split(path: Path, fold: int, trials: list[_Trial], subject: int | None) -> dict[int, str]:
    """The split of each trial that the file lists."""
    if not path.is_file():
        raise InputError(f"The official split {path} does not exist. Give its path with {option('splits')}.")
    with reading(path, "ImageNet-EEG's list of splits"):
        folds = load_torch(path)["splits"]
        if not 0 <= fold < len(folds):
            raise InputError(f"{path} has the folds 0 to {len(folds) - 1}, and not {fold}.")
        listed = [(int(at), split) for split in ("train", "val", "test") for at in folds[fold][split]]
        last = max(listed)[0]
    if len(dict(listed)) < len(set(listed)):
        raise InputError(f"{path} puts some trials into two splits.")
    sizes = Counter(trial.subject for trial in trials)
    # The _single file counts within one subject, so its indices stop far short of a second subject's trials.
    if len(sizes) > 1 and last < _ONE_SUBJECT * max(sizes.values()):
        if subject is None:
            raise InputError(f"{path} splits the trials of one subject. Add {option('subject')}, or use {SPLITS_FILE}.")
        rows = [row for row, trial in enumerate(trials) if trial.subject == subject]
        return {rows[at]: split for at, split in listed if 0 <= at < len(rows)}
    if last >= len(trials):
        raise InputError(f"{path} lists trial {last}, but there are {len(trials)}: it belongs to another signal file.")
    return dict(listed)


def _read_names(path: PathLike | None, synsets: set[str]) -> dict[str, str]:
    """Labels from ImageNet's own list (`n01440764 tench, Tinca tinca`), or from a table of synset and name."""
    if path is None:
        note(f"Labels are WordNet ids, which mean nothing to a text model. Name the classes with {option('names')}.")
        return {synset: synset for synset in synsets}
    text = read_text(path)
    if re.match(r"n\d{8}\s", text):
        names = {
            synset: clean_text(name) for synset, name in re.findall(r"^(n\d{8})[^\S\n]+([^,\n]+)", text, re.MULTILINE)
        }
    else:
        names = _pairs(path, "synset", "name")
    if missing := sorted(synsets - set(names)):
        raise InputError(f"{path} does not name the synsets {listing(missing)}.")
    uses = Counter(names[synset] for synset in synsets)
    return {synset: f"{names[synset]} ({synset})" if uses[names[synset]] > 1 else names[synset] for synset in synsets}


def _read_captions(path: PathLike, pictures: set[str]) -> dict[str, str]:
    captions = {PureWindowsPath(image).stem: text for image, text in _pairs(path, "image", "caption").items()}
    if not pictures & captions.keys():
        raise InputError(f"{path} captions none of the pictures, which have names such as {min(pictures)}.")
    return captions


def _pairs(path: PathLike, key: str, value: str) -> dict[str, str]:
    table = read_table(path, (key,), (value,))
    if value not in table:
        raise InputError(f"{path} needs the columns {key} and {value}.")
    return dict(zip(table.text(key), table.text(value), strict=True))
