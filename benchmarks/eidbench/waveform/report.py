"""The result of `bench_recording` as text and as a figure."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tabulate import tabulate

from eidbench.waveform.measure import OURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def aligned(rows: Sequence[Sequence[str]], left: int) -> str:
    """Columns of text, the first `left` flush left and the rest flush right."""
    sides = ["left"] * left + ["right"] * (len(rows[0]) - left)
    return tabulate(rows, "firstrow", colalign=sides, disable_numparse=True)


def table(result: dict[str, Any]) -> str:
    def rows(points: list[dict[str, Any]], shape: list[int], errors: dict[str, str]) -> str:
        lines = [["codec", "setting", *errors.values(), "bits/sample", "encode M/s", "decode M/s"]]
        for point in points:
            speeds = (math.prod(shape) / 1e6 / max(point[key], 1e-9) for key in ("encode_seconds", "decode_seconds"))
            numbers = [*(f"{point[key]:.3g}" for key in errors), f"{point['bits_per_sample']:.3f}"]
            lines.append([point["codec"], point["setting"], *numbers, *(f"{speed:.1f}" for speed in speeds)])
        return aligned(lines, 2)

    shape, stored = result["shape"], result["lossless_shape"]
    samples = f"the first {shape[1]:,}" if result["cut"] else f"{shape[1]:,}"
    return "\n\n".join(
        [
            f"{result['recording']}: {shape[0]} EEG channels × {samples} samples at "
            f"{result['sfreq']:g} Hz, as float32; median deviation {result['deviation']:.3g} µV.",
            rows(result["lossy"], shape, {"bound": "bound µV", "max_error": "max µV", "rms_error": "RMS µV"}),
            "What a bound does to each band: the error's amplitude as a percentage of the signal's, and in brackets "
            "the change of power. Both are medians over channels.",
            _bands(result["bands"]),
            f"Lossless, on {stored[0]} channels as stored ({result['lossless_type']}):",
            rows(result["lossless"], stored, {}),
            "\n".join(
                [
                    "Sizes are whole files. Each peer's line is its smallest algorithm and layout. Speeds are millions "
                    f"of samples a CPU second on one thread, after {result['loading_seconds']:.1f} s to load kernels.",
                    *(f"{peer}: not computed, as {reason}." for peer, reason in result["not_computed"].items()),
                ]
            ),
        ]
    )


def _bands(effects: list[dict[str, Any]]) -> str:
    rows = [["setting", "bound µV", *effects[0]["error"]]]
    for effect in effects:
        cells = (f"{100 * error:.1f} ({effect['power'][band]:+.1%})" for band, error in effect["error"].items())
        rows.append([effect["setting"], f"{effect['bound']:.3g}", *cells])
    return aligned(rows, 1)


def figure(result: dict[str, Any]) -> Figure:
    """Bits a sample against the maximum and the RMS error that each codec reached."""
    from matplotlib.figure import Figure

    drawn = Figure(figsize=(10, 4), layout="constrained")
    drawn.suptitle(result["recording"], parse_math=False)
    panels = zip(drawn.subplots(1, 2, sharey=True), ("max_error", "rms_error"), ("Maximum", "RMS"), strict=True)
    for axes, key, name in panels:
        shown = [p for p in result["lossy"] if p[key] and (p["codec"] != OURS or p["setting"] == key.replace("_", "-"))]
        for codec in dict.fromkeys(point["codec"] for point in shown):
            errors, rates = zip(*((p[key], p["bits_per_sample"]) for p in shown if p["codec"] == codec), strict=True)
            axes.plot(errors, rates, marker="o", label=codec)
        axes.set(xscale="log", xlabel=f"{name} error (µV)", ylabel="Bits a sample", ylim=(0, None))
        axes.grid(alpha=0.3)
        if shown:
            axes.legend()
    return drawn
