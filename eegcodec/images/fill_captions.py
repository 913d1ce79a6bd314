"""Fills the empty captions of a dataset folder from its pictures."""

import shutil
from pathlib import Path

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.data.names import clean_text
from eegcodec.data.pictures import read_picture
from eegcodec.embeddings.text import public_name
from eegcodec.readers.combine import choose_rows
from eegcodec.readers.folder import OPTIONAL_COLUMNS, label_trials
from eegcodec.readers.table import Table, read_table
from eegcodec.readers.table_editing import with_cells
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PathLike, atomic_path
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError, ModelError

DEFAULT_BLIP = "Salesforce/blip-image-captioning-large"
SOURCE_COLUMN = "caption_source"


def fill_captions(
    folder: PathLike,
    blip: str = DEFAULT_BLIP,
    *,
    device: str | None = None,
    subject: str | int | None = None,
    split: str | None = None,
    progress: bool = False,
) -> int:
    """Rewrite trials.csv with a model-labelled caption in each empty cell, and return how many were filled."""
    path = Path(folder) / "trials.csv"
    if not path.is_file():
        raise InputError(f"{folder} is not a dataset folder: it has no trials.csv.")
    original = path.read_bytes()
    table = read_table(path, ("label",), OPTIONAL_COLUMNS)
    captions = table.columns.get("caption", ("",) * len(table))
    missing = table.select([row for row in _chosen(table, subject, split) if not clean_text(captions[row])])
    if not len(missing):
        return 0
    pictures = missing.pictures("image")
    if pictures is None:
        raise missing.error(0, "there is no picture to caption. Give each trial's picture in a column named image.")
    require_extra("image", "Captioning")
    distinct = list(dict.fromkeys(pictures))
    for picture in distinct:  # a bad one is found before the slow work
        read_picture(picture)
    from eegcodec.images.blip import caption_pictures

    texts = dict(zip(distinct, map(clean_text, caption_pictures(distinct, blip, device, progress)), strict=True))
    source = f"model-labelled: {public_name(blip)}"
    cells = {
        line: {"caption": texts[picture], SOURCE_COLUMN: source}
        for line, picture in zip(missing.lines, pictures, strict=True)
        if texts[picture]
    }
    if not cells:
        raise ModelError(f"The captioning model {blip} wrote nothing for any picture, so {path} is unchanged.")
    if len(cells) < len(missing):
        note(f"{len(missing) - len(cells):,} captions stay empty: the model wrote nothing for their pictures.")
    with atomic_path(path, force=True) as scratch:
        scratch.write_bytes(with_cells(original, "label", OPTIONAL_COLUMNS, cells))
        shutil.copymode(path, scratch)
        if path.read_bytes() != original:
            raise InputError(
                f"{path} was changed while its pictures were captioned, so it is left as it is. Run again."
            )
    return len(cells)


def _chosen(table: Table, subject: str | int | None, split: str | None) -> list[int]:
    """Rows are chosen as every command chooses them, with their numbers standing in for the trials."""
    numbers = Trials(np.arange(len(table)).reshape(-1, 1, 1), name=str(table.path))
    with held_notes():  # that captions are empty is no news here
        (chosen,) = choose_rows([label_trials(numbers, table, pictures=False)], subject, split)
    return list(map(int, chosen.trials.data.ravel()))
