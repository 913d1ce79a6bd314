"""A file's trials as one self-contained web page."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np

from eegcodec.model.loaded import Model
from eegcodec.semantic.answers import Decoded
from eegcodec.support.files import PathLike, write_file

_LANES = 40  # the commonest labels get a lane each in the chart; the rest share one
_PICTURE_SIDE = 96


def write_report(results: Iterable[Decoded], path: PathLike, force: bool, *, title: str, model: Model) -> list[Decoded]:
    """Write a page with a chart of labels over time, and each trial's label, confidence, caption and picture.

    Returns the trials, without their pictures.
    """
    from jinja2 import Environment, StrictUndefined

    pictures: dict[str, int] = {}  # a picture that many trials share is stored once
    trials, shown = [], []
    for result in results:
        picture = result.thumbnail if result.image is None else result.image
        shown.append(None if picture is None else pictures.setdefault(_data_url(picture), len(pictures)))
        trials.append(result.without_pictures())
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files("eegcodec.reports").joinpath("timeline.html").read_text("utf-8"))
    page = template.generate(
        title=title,
        model=model,
        rows=list(zip(trials, shown, strict=True)),
        pictures=pictures,
        unknown=sum(trial.unknown is not None for trial in trials),
        timed=any(trial.time is not None for trial in trials),
        captioned=any(trial.caption for trial in trials),
        chart=_chart(trials) if trials else None,
    )
    write_file(path, (piece.encode(errors="replace") for piece in page), force)
    return trials


def _data_url(pixels: np.ndarray) -> str:
    from PIL import Image

    from eegcodec.data.pictures import picture_bytes

    picture = Image.fromarray(pixels)
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    return "data:image/png;base64," + base64.b64encode(picture_bytes(picture)).decode()


def _chart(trials: Sequence[Decoded]) -> dict[str, Any]:
    """Lanes of (percent along the axis, trial). The axis is time where every trial has one and it never runs back."""
    times = [trial.time for trial in trials if trial.time is not None]
    timed = len(times) == len(trials) and all(earlier <= later for earlier, later in pairwise(times))
    places = times if timed else [trial.trial for trial in trials]
    first, last = min(places), max(places)
    counts = Counter(trial.label for trial in trials if trial.label is not None)
    lanes: dict[str | None, list[tuple[float, Decoded]]] = {label: [] for label, _ in counts.most_common(_LANES)}
    others, unknown = list[tuple[float, Decoded]](), list[tuple[float, Decoded]]()
    for place, trial in zip(places, trials, strict=True):
        lane = unknown if trial.label is None else lanes.get(trial.label, others)
        lane.append((round(100 * (place - first) / (last - first or 1), 2), trial))
    named = [(label, marks, False) for label, marks in sorted(lanes.items())]
    rest = [(name, marks, True) for name, marks in (("other labels", others), ("unknown", unknown)) if marks]
    ends = [f"{end:,.1f} s" if timed else f"trial {end}" for end in (first, last)]
    return {"lanes": named + rest, "ends": ends}
