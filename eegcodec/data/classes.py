"""Tells labels that name classes from numbers that measure something."""

from collections import Counter
from collections.abc import Sequence

from eegcodec.support.errors import listing
from eidformat.errors import InputError

_FEW_LABELS = 8  # fewer distinct numbers than this are always taken as classes
_LONE_SHARE = 0.25  # of the distinct numbers occur once in a measurement, and hardly any in a list of classes


def check_classes(labels: Sequence[str], name: str) -> None:
    """Refuse numbers that seldom repeat, such as reaction times. Frequencies such as 8.57 repeat, so they pass."""
    counts = Counter(labels)
    try:
        numbers = [float(label) for label in counts]
    except ValueError:
        return
    lone = sum(count == 1 for count in counts.values())
    if len(counts) < _FEW_LABELS or lone < _LONE_SHARE * len(counts):
        return
    if 2 * len(counts) <= len(labels) and _count_from_the_start(numbers):
        return
    raise InputError(
        f"The labels of {name} look like measurements, not classes: {len(counts):,} different numbers in "
        f"{len(labels):,} trials ({listing(counts, 3)}).\nA model tells classes apart and predicts no quantity. "
        "Group the values into a few classes; or if each is a class, give it a name in words."
    )


def _count_from_the_start(numbers: Sequence[float]) -> bool:
    """Whether they are 0, 1, 2, … with at most half left out, as class numbers are."""
    return all(number.is_integer() and 0 <= number < 2 * len(numbers) for number in numbers)
