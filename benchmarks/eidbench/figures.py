"""The plots of the report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from eegcodec.reports.drawing import confusion_figure
from eidbench.semantic import OURS

_COLOURS = {OURS: "#0b6e4f", "SZ3": "#c8553d", "ZFP": "#3d6fc8", "paper": "#8a4fbf"}


def rate_accuracy(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(8.5, 4.4), layout="constrained")
    axes, data = figure.subplots(), results["data"]
    rows = [row for row in results["labels"] if row["computed"] and row["bits"]]
    for family in dict.fromkeys(row["family"] for row in rows):
        members = sorted((row for row in rows if row["family"] == family), key=lambda row: row["bits"])
        if colour := _COLOURS.get(family.split()[0]):
            _curve(axes, family, members, colour)
        else:
            best = max(members, key=lambda row: row["balanced"])
            label = best["name"] if family == "index" else "uncompressed, best decoder"
            axes.plot(
                best["bits"], 100 * best["balanced"], "x" if family == "index" else "s", color="#333", label=label
            )
    published = results["published"]
    axes.plot(published["bits"], 100 * published["top1"], "*", color="#999", ms=10, label="the paper, on other data")
    axes.axhline(100 * data["chance"], color="#999", linestyle=":", label="chance")
    axes.set(xscale="log", xlabel="Bits a trial, headers included", ylabel="Balanced accuracy, % (95% interval)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_title(f"{data['source']}: {data['eeg']} EEG, {data['trials']:,} held-out trials", parse_math=False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def confusion(results: dict[str, Any]) -> Figure:
    return confusion_figure(np.array(results["confusion"]), results["data"]["labels"])


def layer_bits(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(6, 1 + 0.4 * len(results["layer_bits"])), layout="constrained")
    axes = figure.subplots()
    cumulative = np.array(list(results["layer_bits"].values()))
    own = np.diff(cumulative, prepend=0)
    bars = axes.barh(list(results["layer_bits"]), own, left=cumulative - own, color=_COLOURS[OURS])
    axes.bar_label(bars, [f"{bits:.1f}" for bits in own], label_type="center", color="white")
    axes.invert_yaxis()
    axes.set_xlabel("Bits a trial, headers included")
    return figure


def _curve(axes: Axes, family: str, rows: list[dict[str, Any]], colour: str) -> None:
    bits = [row["bits"] for row in rows]
    style = "o--" if family.endswith("per trial") else "o-"
    axes.plot(bits, [100 * row["balanced"] for row in rows], style, color=colour, markersize=4, label=family)
    axes.fill_between(
        bits, *(100 * np.array([row["balanced_interval"] for row in rows]).T), color=colour, alpha=0.1, lw=0
    )
