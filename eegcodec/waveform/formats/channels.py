"""Which channels of a recording a bound in µV applies to, and what a format lets them be called."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import UNITS
from eegcodec.readers.channel_types import channel_type
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.wfl.fidelity import Fidelity


def steps_in_a_microvolt(names: Sequence[str], units: Sequence[str], resolutions: np.ndarray) -> np.ndarray:
    """How many stored steps make 1 µV, given each step's size in its unit; 0 for triggers and what is no voltage."""
    microvolts = np.zeros(len(names))
    for at, (name, unit) in enumerate(zip(names, units, strict=True)):
        kind = channel_type(name)
        key = known_unit(unit) if unit else "uV" if kind != "misc" else None
        if key and kind != "stim":
            microvolts[at] = UNITS[key]
    with np.errstate(all="ignore"):
        steps = 1 / np.abs(microvolts * resolutions)
    return np.where(np.isfinite(steps), steps, 0)


def note_exact(names: Sequence[str], fidelity: Fidelity) -> None:
    if names and fidelity.bound:
        note(f"Kept exactly, as triggers or not voltages: {listing(names, 6)}.")


def to_ascii(text: str) -> str:
    """Letters lose their accents, and whatever else is not printable ASCII becomes `_`."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.sub(r"[^ -~]", "_", "".join(letters))


def ascii_names(names: Sequence[str], kind: str, length: int | None = None) -> list[str]:
    """Distinct names for a format that takes only ASCII, of at most `length` characters, with a note on changes."""
    labels = [to_ascii(name)[:length] for name in names]
    for at, (name, label) in enumerate(zip(names, labels, strict=True)):
        if label != name and (labels.count(label) > 1 or "_" in label or len(name) > len(label)):
            number = f"~{at}"
            labels[at] = label[: length and length - len(number)] + number
    if changes := [f"{name} → {label}" for name, label in zip(names, labels, strict=True) if name != label]:
        limit = f", shortened to {length} characters" if length else ""
        note(f"{kind} names channels in ASCII{limit}: {listing(changes, 3)}.")
    return labels
