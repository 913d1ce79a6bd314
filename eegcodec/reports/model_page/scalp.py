"""Values of channels as maps of the scalp, for channels with names of the 10–05 system."""

import re
from collections.abc import Sequence

import mne
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from eegcodec.data.channels import channel_key

_MONTAGE = "spherical_1005"
_OLDER_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
_REFERENCE = re.compile(r"-(ref|le|avg|[am][12])$")
_DENSE = 16  # channels, from which the scalp between them is filled in


def scalp_maps(maps: dict[str, np.ndarray], channels: Sequence[str]) -> Figure | None:
    """One head for each of `maps`. None where most names are of another system, in which a C3 is somewhere else."""
    montage = mne.channels.make_standard_montage(_MONTAGE)
    sites = {name.casefold(): name for name in montage.ch_names}
    keys = (_REFERENCE.sub("", channel_key(name)) for name in channels)
    placed = {site: row for row, key in enumerate(keys) if (site := sites.get(_OLDER_NAMES.get(key, key)))}
    if len(placed) < len(channels) / 2:
        return None
    info = mne.create_info(list(placed), 1.0, "eeg").set_montage(montage, verbose="error")
    shown = {title: 100 * values[list(placed.values())] for title, values in maps.items()}
    colours = ScalarMappable(Normalize(0, max(values.max() for values in shown.values()) or 1.0), "Greens")
    figure = Figure(figsize=(1 + 2.5 * len(shown), 3), layout="constrained")
    heads = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, (title, values) in zip(heads, shown.items(), strict=True):
        draw = _draw_field if len(placed) >= _DENSE else _draw_dots
        draw(axes, info, values, colours)
        axes.set_title(title, fontsize=11)
    figure.colorbar(colours, ax=heads, label="Change, %", shrink=0.7)
    return figure


def _draw_field(axes: Axes, info: mne.Info, values: np.ndarray, colours: ScalarMappable) -> None:
    limits = colours.get_clim()
    mne.viz.plot_topomap(values, info, axes=axes, cmap=colours.cmap, vlim=limits, contours=0, res=128, show=False)


def _draw_dots(axes: Axes, info: mne.Info, values: np.ndarray, colours: ScalarMappable) -> None:
    mne.viz.plot_sensors(info, axes=axes, pointsize=150, linewidth=0.5, show=False)
    axes.collections[0].set_facecolor(colours.to_rgba(values).tolist())
