"""Which channels of a recording a bound in µV applies to."""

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
        key = known_unit(unit.replace("Âµ", "µ")) if unit else "uV" if kind != "misc" else None
        if key and kind != "stim":
            microvolts[at] = UNITS[key]
    with np.errstate(all="ignore"):
        steps = 1 / np.abs(microvolts * resolutions)
    return np.where(np.isfinite(steps), steps, 0)


def note_exact(names: Sequence[str], fidelity: Fidelity) -> None:
    if names and fidelity.bound:
        note(f"Kept exactly, as triggers or not voltages: {listing(names, 6)}.")
