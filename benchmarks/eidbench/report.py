"""Writes results.json, the plots and one self-contained page."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from eegcodec.data.dataset import Dataset
from eegcodec.data.pictures import picture_bytes, read_picture
from eegcodec.reports.drawing import data_url, svg
from eegcodec.semantic.answers import Decoded
from eidbench.semantic import Outcome
from eidbench.tables import Table

EXAMPLES = 12


def write_report(
    folder: Path,
    results: dict[str, Any],
    lines: list[str],
    tables: list[Table],
    figures: dict[str, Figure],
    examples: list[dict[str, Any]],
    text: str = "",
    sheet: str = "Held-out trials, drawn at random",
) -> None:
    folder.mkdir()
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    drawn = {name: svg(figure) for name, figure in figures.items()}
    for name, drawing in drawn.items():
        (folder / f"{name}.svg").write_bytes(drawing)
    page = Environment(loader=PackageLoader("eidbench", "."), autoescape=True).get_template("report.html")
    plots = {name: data_url("image/svg+xml", drawing) for name, drawing in drawn.items()}
    html = page.render(
        results=results, lines=lines, tables=tables, plots=plots, examples=examples, text=text, sheet=sheet
    )
    (folder / "report.html").write_text(html, encoding="utf-8")


def draw_examples(outcome: Outcome) -> list[dict[str, Any]]:
    """Test trials drawn at random, right or wrong."""
    study = outcome.study
    places = np.random.default_rng(study.settings.options.seed).permutation(len(study.tested))[:EXAMPLES]
    return [example_of(study.dataset, study.tested[place], outcome.coded.results[place]) for place in places]


def example_of(dataset: Dataset, row: int, result: Decoded) -> dict[str, Any]:
    """A line of the sheet: what was shown in a trial, and what was decoded."""
    pictures = (read_picture(dataset.images[row]) if dataset.images else None, result.thumbnail, result.image)
    urls = [None if picture is None else data_url("image/png", picture_bytes(picture)) for picture in pictures]
    truth = {"label": dataset.labels[row], "caption": dataset.captions[row] if dataset.captions else None}
    return truth | {"result": result} | dict(zip(("stimulus", "thumbnail", "image"), urls, strict=True))
