"""The tables that BIDS keeps beside a recording, or in the folders above it."""

import os
import re
from pathlib import Path

import mne

from eegcodec.data.channels import channel_key, known_unit
from eegcodec.readers.channel_types import BRAIN, channel_type
from eegcodec.readers.formats import suffix_of
from eegcodec.readers.raws import facts_of, in_volts, set_types
from eegcodec.readers.table import Table, read_table
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.errors import InputError

_DEPTH = 4  # of folders: the data type, the session, the subject and the dataset
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def find_table(path: Path, kind: str) -> Path | None:
    """The nearest `events` or `channels` table that applies to a recording, by BIDS' principle of inheritance."""
    stem = re.sub(r"_i?eeg$", "", stem_of(path))
    if (beside := path.with_name(f"{stem}_{kind}.tsv")).is_file():
        return beside
    if not stem.startswith("sub-"):
        return None
    entities = set(stem.split("_"))
    for folder in _folders(path):
        named = {table: set(table.name.split("_")[:-1]) for table in folder.glob(f"*_{kind}.tsv")}
        if _is_root(folder) and (folder / f"{kind}.tsv").is_file():
            named[folder / f"{kind}.tsv"] = set()
        fitting = sorted((len(own), table) for table, own in named.items() if own <= entities)
        if len(fitting) > 1 and fitting[-1][0] == fitting[-2][0]:
            raise InputError(f"Both {fitting[-2][1]} and {fitting[-1][1]} apply to {path.name}. BIDS allows only one.")
        if fitting:
            return fitting[-1][1]
    return None


def stimulus_pictures(table: Table) -> list[Path | None]:
    """Each row's `stim_file`, where that is a picture in the dataset's `stimuli` folder."""
    cells = table.columns.get("stim_file", ("",) * len(table))
    first_rows = {cell: row for row, cell in reversed(list(enumerate(cells))) if cell.casefold().endswith(_PICTURES)}
    if not first_rows:
        return [None] * len(table)
    folders = [folder / "stimuli" for folder in _folders(table.path)]
    stimuli = next(filter(Path.is_dir, folders), folders[-1])
    found = {cell: table.find_picture(row, cell, stimuli) for cell, row in first_rows.items()}
    if missing := sorted(cell for cell, picture in found.items() if picture is None):
        note(f"{table.path} names pictures that {stimuli} lacks: {listing(missing, 3)}.")
    return [found.get(cell) for cell in cells]


def apply_channel_table(signal: mne.io.BaseRaw | mne.BaseEpochs, path: Path) -> None:
    """Take types and bad channels from `channels.tsv`, and units where the recording states none."""
    if (found := find_table(path, "channels")) is None:
        return
    table = read_table(found, ("name",), ("type", "unit", "status"))
    own = {channel_key(name): name for name in signal.ch_names} | {name: name for name in signal.ch_names}
    assumed, types, strangers = facts_of(signal).assumed_gains, {}, []
    for row, listed in enumerate(table.text("name")):
        cells = {column: cells[row] for column, cells in table.columns.items()}
        name = own.get(listed) or own.get(channel_key(listed))
        if name is None:
            strangers.append(listed)
            continue
        if name in assumed and (unit := known_unit(cells.get("unit", ""))):
            factor = in_volts(unit) / assumed.pop(name)
            signal.load_data().apply_function(lambda samples, factor=factor: samples * factor, picks=[name])
        if cells.get("type", "").casefold() not in ("", "n/a"):
            kind = channel_type(name, cells["type"])
            no_voltage = assumed.get(name) == 1
            types[name] = "misc" if no_voltage and kind in BRAIN else kind
        if cells.get("status", "").casefold() == "bad" and name not in signal.info["bads"]:
            signal.info["bads"].append(name)
    if len(strangers) == len(table):
        raise InputError(f"{found} lists {listing(strangers, 3)}, but {path.name} has {listing(signal.ch_names, 3)}.")
    if strangers:
        note(f"{found.name} lists channels that the recording lacks: {listing(strangers, 6)}.")
    set_types(signal, types)


def _is_root(folder: Path) -> bool:
    return (folder / "dataset_description.json").is_file()


def _folders(path: Path) -> list[Path]:
    """From the file's own folder up to the dataset's. Links are not followed, as DataLad's lead elsewhere."""
    folders = []
    for folder in Path(os.path.abspath(path)).parents[:_DEPTH]:  # noqa: PTH100 (Path.absolute keeps `..`)
        folders.append(folder)
        if _is_root(folder) or not re.fullmatch(r"i?eeg|(sub|ses)-.+", folder.name):
            break
    return folders
