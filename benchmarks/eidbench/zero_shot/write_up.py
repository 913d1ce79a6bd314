"""The results as tables, a plot and a page."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from eidbench.metrics import TOP
from eidbench.report import write_report
from eidbench.tables import Table, as_text
from eidbench.zero_shot.task import AVERAGED, SINGLE

_SCORES = {"top1": "Top-1", "top5": f"Top-{TOP}", "above": "Above another"}


def write_up(folder: Path, results: dict[str, Any], examples: list[dict[str, Any]]) -> str:
    """Write results.json and the page, and return the text for the terminal."""
    titles = _titles(results)
    tables = [_ranking(results, condition, title) for condition, title in titles.items()]
    if results["captions"]:
        tables.append(_captions(results, titles))
    lines = [_headline(results["data"])]
    sheet = f"{list(titles.values())[-1]}, drawn at random"
    write_report(folder, results, lines, tables, {"rate-accuracy": _figure(results, titles)}, examples, sheet=sheet)
    return as_text(tables, lines, results["warnings"])


def _titles(results: dict[str, Any]) -> dict[str, str]:
    """Of the conditions that were tested."""
    data = results["data"]
    each = data["repetitions_averaged"]
    titles = {
        SINGLE: "Single trials" if each == 1 else f"Means of {each} repetitions",
        AVERAGED: f"Means of {data['trials_averaged'] * each:.0f} trials",
    }
    return {condition: title for condition, title in titles.items() if condition in results["zero_shot"][0]}


def _headline(data: dict[str, Any]) -> str:
    subjects = f", from {data['subjects']} subjects" if data["subjects"] > 1 else ""
    return (
        f"{data['source']}: {data['eeg']} EEG, {data['trials']:,} test trials of {data['shape'][0]} × "
        f"{data['shape'][1]}{subjects}. Zero-shot: each method ranks {data['candidates']:,} unseen {data['ranked']}."
    )


def _ranking(results: dict[str, Any], condition: str, title: str) -> Table:
    rows = []
    for row in results["zero_shot"]:
        if scores := row.get(condition):
            cells = [f"{100 * scores[key]:.1f} ± {100 * scores[f'{key}_margin']:.1f}" for key in _SCORES]
            unknown = f"{scores['unknown']:.1%} unknown" if scores["unknown"] else ""
            rows.append([row["method"], row["sent"], f"{scores['bits']:,.0f}", *cells, unknown])
    candidates = results["data"]["candidates"]
    chance = (1 / candidates, min(TOP / candidates, 1), 0.5)
    rows.append(["chance", "", "", *(f"{100 * share:.1f}" for share in chance), ""])
    header = ["Method", "Sends", "Bits a trial", *_SCORES.values(), "Note"]
    return Table(f"{title} (%, with 95% intervals; unknown counts as wrong)", header, rows)


def _captions(results: dict[str, Any], titles: dict[str, str]) -> Table:
    rows = [
        [row["method"], row["source"], *(f"{100 * row[key]['rouge1_f']:.1f}" if key in row else "" for key in titles)]
        for row in results["captions"]
    ]
    return Table("Captions (ROUGE-1 F, %)", ["Method", "Caption", *titles.values()], rows)


def _figure(results: dict[str, Any], titles: dict[str, str]) -> Figure:
    data = results["data"]
    key, chance = ("top1", 1 / data["candidates"]) if data["ranked"] == "pictures" else ("above", 0.5)
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    for axes, (condition, title) in zip(figure.subplots(1, len(titles), squeeze=False)[0], titles.items(), strict=True):
        for method in dict.fromkeys(row["method"] for row in results["zero_shot"]):
            rows = [row[condition] for row in results["zero_shot"] if row["method"] == method and condition in row]
            rows.sort(key=lambda row: row["bits"])
            scores, margins = ([100 * row[name] for row in rows] for name in (key, f"{key}_margin"))
            axes.errorbar([row["bits"] for row in rows], scores, margins, fmt="o-", ms=4, elinewidth=0.6, label=method)
        axes.axhline(100 * chance, color="#999", linestyle=":", label="chance")
        axes.set(title=title, xscale="log", xlabel="Bits a trial", ylabel=f"{_SCORES[key]}, % (95% interval)")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(alpha=0.2)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
