"""One self-contained page on a new model: what it uses, what it confuses, and whether its confidence holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from eegcodec.data.dataset import Dataset
from eegcodec.data.predictions import Predictions
from eegcodec.model.loaded import Model
from eegcodec.readers.sources import files_of, is_path
from eegcodec.reports.drawing import confusion_figure, data_url, svg
from eegcodec.reports.inspection import describe_model
from eegcodec.reports.lines import model_lines, plain
from eegcodec.reports.model_page import figures
from eegcodec.reports.model_page.reliance import measure_reliance
from eegcodec.reports.model_page.scalp import scalp_maps
from eegcodec.support.files import PathLike, check_free, write_file
from eegcodec.support.notes import note, quiet_libraries
from eidformat.errors import InputError

_LISTED_LABELS = 48


@dataclass(frozen=True)
class _LabelRow:
    name: str
    shown: int
    answered: int
    right: int
    confidence: float | None  # the mean, where it was the answer


def page_writer(
    path: PathLike, force: bool, data: object, *other_inputs: object
) -> Callable[[Model, Dataset, Predictions], None]:
    """Check the path now, and give a function that writes the page once there is a model."""
    inputs: list[Any] = [*(data if isinstance(data, list | tuple) else [data]), *other_inputs]
    check_free(path, force, *files_of(*filter(is_path, inputs)))

    def write(model: Model, dataset: Dataset, held_out: Predictions) -> None:
        try:
            write_file(path, [model_page(model, dataset, held_out)], force)
        except (OSError, InputError) as error:  # raising it would lose the model
            note(f"The report could not be written to {path}: {error}")

    return write


def model_page(model: Model, dataset: Dataset, held_out: Predictions) -> bytes:
    """`dataset` is what the model was trained on."""
    manifest = model.manifest
    reliance = measure_reliance(model, dataset.trials.data)
    channels = [plain(name) for name in manifest.channel_names or range(manifest.channels)]
    counts = np.zeros((len(manifest.labels),) * 2, np.int32)
    np.add.at(counts, (held_out.truth, held_out.answers), 1)
    with quiet_libraries():  # Matplotlib's own font lacks many scripts, but the browser draws the text
        plots = {
            "scalp": scalp_maps(reliance.channels, channels),
            "channels": figures.channel_bars(reliance, channels),
            "times": figures.times(reliance, manifest),
            "frequencies": figures.frequencies(reliance, manifest),
            "confusion": confusion_figure(counts, manifest.labels),
            "calibration": figures.calibration(held_out),
        }
        urls = {name: plot and data_url("image/svg+xml", svg(plot)) for name, plot in plots.items()}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(files(__name__).joinpath("page.html").read_text("utf-8")).render(
        model=model,
        source=PurePath(dataset.trials.name).name,
        lines=model_lines(describe_model(model) | {"preprocessing": None}),  # that has a table
        warnings=manifest.scores["warnings"],
        probed=reliance.trials,
        plots=urls,
        labels=_label_rows(counts, held_out, manifest.labels),
    )
    return page.encode(errors="replace")


def _label_rows(counts: np.ndarray, held_out: Predictions, names: Sequence[str]) -> list[_LabelRow]:
    """Of the commonest labels."""
    shown, answered = counts.sum(axis=1), counts.sum(axis=0)
    rows = []
    for row in np.argsort(-shown, kind="stable")[:_LISTED_LABELS]:
        confidence = float(held_out.confidence[held_out.answers == row].mean()) if answered[row] else None
        rows.append(_LabelRow(names[row], int(shown[row]), int(answered[row]), int(counts[row, row]), confidence))
    return rows
