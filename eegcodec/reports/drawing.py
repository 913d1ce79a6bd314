"""Plots and their embedding, for the pages of `train` and `bench`."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

_NAMED_LABELS = 48
_COUNTED_LABELS = 8  # up to which each cell shows its count
_NAME_LENGTH = 28


def confusion_figure(counts: np.ndarray, names: Sequence[str]) -> Figure:
    """`counts` is shown × decoded labels, perhaps with one more column for no answer."""
    side = float(np.clip(2.5 + 0.14 * len(names), 4, 9))
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, "Greens", vmin=0, vmax=100)
    if len(names) <= _NAMED_LABELS:
        short = [name[:_NAME_LENGTH] for name in names]
        columns = [*short, "no answer"][: counts.shape[1]]
        axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(len(names)), short, fontsize=8, parse_math=False)
    if len(names) <= _COUNTED_LABELS:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 60 else "black"
            axes.text(column, row, str(count), color=colour, ha="center", va="center", fontsize=8)
    axes.set(xlabel="Decoded", ylabel="Shown")
    figure.colorbar(image, label="% of the trials shown", shrink=0.7)
    return figure


def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "eidcodec"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
