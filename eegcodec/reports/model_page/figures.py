"""The page's plots, but for the scalp maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy.stats import binomtest

from eegcodec.data.predictions import Predictions
from eegcodec.reports.model_page.reliance import EVERY_FREQUENCY, Reliance
from eidformat.manifest import Manifest

_GREEN = "#0b6e4f"
_CHANGE = "Change, %"
_MOST_BARS = 32
_NAME_LENGTH = 16
_MOST_BINS = 10
_TRIALS_A_BIN = 15


def channel_bars(reliance: Reliance, names: Sequence[str]) -> Figure:
    values = reliance.channels[EVERY_FREQUENCY]
    order = np.argsort(-values, kind="stable")[:_MOST_BARS]
    figure, axes = _plot(float(np.clip(2 + 0.3 * len(order), 5, 11)), 2.4)
    axes.bar(range(len(order)), 100 * values[order], color=_GREEN)
    axes.set_xticks(range(len(order)), [names[row][:_NAME_LENGTH] for row in order], rotation=90, parse_math=False)
    axes.set(ylabel=_CHANGE, xlabel=f"The first {len(order)} of {len(names)}" if len(order) < len(names) else None)
    return figure


def times(reliance: Reliance, manifest: Manifest) -> Figure:
    places, label = reliance.centres, "Sample"
    if manifest.sfreq:
        places = (manifest.tmin or 0) + places / manifest.sfreq
        label = "Seconds from the trial's start" if manifest.tmin is None else "Seconds from the event"
    figure, axes = _plot(5.4, 2.8)
    axes.fill_between(places, 100 * reliance.times, color=_GREEN)
    axes.set(xlabel=label, ylabel=_CHANGE, xlim=(places[0], places[-1]), ylim=(0, None))
    return figure


def frequencies(reliance: Reliance, manifest: Manifest) -> Figure:
    edges = reliance.edges * (manifest.sfreq or 1)
    edges[0] = edges[1] / 2  # a logarithmic axis has no zero
    figure, axes = _plot(5.4, 2.8)
    axes.stairs(100 * reliance.frequencies, edges, fill=True, color=_GREEN)
    axes.set(xscale="log", xlabel="Hz" if manifest.sfreq else "Cycles a sample", ylabel=_CHANGE)
    axes.set_xlim(edges[0], edges[-1])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return figure


def calibration(held_out: Predictions) -> Figure:
    """Trials in equal groups by confidence, and how often each group is right, with Wilson's 95% interval."""
    count = int(np.clip(len(held_out.truth) // _TRIALS_A_BIN, 1, _MOST_BINS))
    shuffled = np.random.default_rng(0).permutation(len(held_out.truth))  # or equal confidences would group by time
    groups = np.array_split(shuffled[np.argsort(held_out.confidence[shuffled], kind="stable")], count)
    right = held_out.answers == held_out.truth
    results = [binomtest(int(right[group].sum()), len(group)) for group in groups]
    confidence = [100 * held_out.confidence[group].mean() for group in groups]
    figure, axes = _plot(4.2, 4)
    axes.plot([0, 100], [0, 100], ":", color="#999")
    axes.vlines(confidence, *(100 * np.array([r.proportion_ci(method="wilson") for r in results]).T), color=_GREEN)
    axes.plot(confidence, [100 * result.statistic for result in results], "o", color=_GREEN, clip_on=False)
    axes.set(xlabel="Confidence, %", ylabel="Right, % (95% interval)", xlim=(0, 100), ylim=(0, 100))
    return figure


def _plot(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
