"""Which trials of an input repeat one another."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.folds import numbered
from eegcodec.readers.sources import is_path, is_recording, open_source
from eegcodec.readers.table import read_table
from eegcodec.support.errors import listing, option
from eidformat.errors import InputError

type Grouping = str | Sequence[object] | np.ndarray  # a column's name, or a key for each trial

_MARKER = "marker"


def read_groups(source: object, trials: Trials, average: Grouping) -> np.ndarray:
    """The group of each of the `trials` that were read from `source`, numbered in order of appearance.

    A group never joins two subjects.
    """
    if not isinstance(average, str):
        if (shape := np.asarray(average).shape) != (len(trials),):
            raise InputError(
                f"{option('average')} takes a column's name, or a key for each of the {len(trials):,} trials; "
                f"got the shape {shape}."
            )
        return numbered(average)[1]
    name = "_".join(average.casefold().replace("-", " ").split())
    columns = _columns(source, trials, name)
    if not (keys := columns.get(name)):
        raise InputError(f"{trials.name} has no {average} column to average by; it has {listing(columns)}.")
    rows = range(len(trials)) if trials.rows is None or name == _MARKER else trials.rows
    subjects = columns.get("subject") or ("",) * len(keys)
    return numbered((subjects[row], keys[row]) for row in rows)[1]


def _columns(source: object, trials: Trials, wanted: str) -> dict[str, Sequence[object]]:
    if is_path(source) and (path := Path(source, "trials.csv")).is_file():  # type: ignore[arg-type]
        table = read_table(path, (wanted,), () if wanted == "subject" else ("subject",))
        if trials.rows is None and len(table) != len(trials):
            raise InputError(f"{path} has {len(table):,} rows for {len(trials):,} trials. It needs one row a trial.")
        return {"subject": table.optional("subject") or (), wanted: table.text(wanted)}
    if trials.markers is not None:
        return {_MARKER: trials.markers}
    opened = None if is_recording(source) else open_source(source)
    if not isinstance(opened, Dataset):
        return {}
    names = ("label", "caption", "image", "run", "subject")
    return {name: column for name in names if (column := getattr(opened, name + "s")) and all(column)}
