"""From each subject's figures to means and spreads beside the published ones, and from those to Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tabulate import tabulate

from eegcodec.data.names import clean_text
from eidbench import published
from eidbench.paper_tables.subjects import Row, Rows

NOT_COMPUTED = "not computed"

_COLUMNS = {  # heading and format
    "bps": ("Bits per sample", ".4f"),
    "top1": ("Top-1 accuracy", ".2%"),
    **{f"bleu{order}": (f"BLEU-{order}", ".2%") for order in range(1, 5)},
    **{f"rouge1_{part}": (f"ROUGE-1 {part.upper()}", ".2%") for part in "prf"},
    "is": ("IS", ".2f"),
    **{name: (name.upper(), ".3f") for name in ("ssim", "lpips", "dists")},
}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")


@dataclass(frozen=True)
class _Layout:
    title: str
    published: Mapping[str, published.Figures]
    by_subject: bool = False
    ddof: int = 1


_LAYOUTS = {
    "I": _Layout("Table I: labels", published.TABLE_I, by_subject=True, ddof=0),  # the paper's spread in this table
    "figure7": _Layout("Figure 7: rate and accuracy", {"EidetiCom": published.TABLE_I["EidetiCom"]}, ddof=0),
    "II": _Layout("Table II: captions", published.TABLE_II, by_subject=True),
    "III": _Layout("Table III: pictures", published.TABLE_III),
    "IV": _Layout("Table IV: pictures from each combination of layers", published.TABLE_IV),
}


def summarise(measured: Mapping[str, Mapping[str, Rows]], missing: Mapping[str, str]) -> dict[str, Any]:
    """`measured` is by table, subject and method. `missing` says why a metric is absent from every row."""
    tables = {}
    for table, layout in _LAYOUTS.items():
        methods: dict[str, dict[str, Row]] = {}
        for subject, rows in measured[table].items():
            for method, row in rows.items():
                methods.setdefault(method, {})[subject] = row
        columns = [column for column in _COLUMNS if any(column in row for row in layout.published.values())]
        tables[table] = {
            "title": layout.title,
            "columns": columns,
            "measured": {method: _over_subjects(rows, layout.ddof) for method, rows in methods.items()},
            "not_computed": {column: reason for column, reason in missing.items() if column in columns},
            "published": {method: _published(figures) for method, figures in layout.published.items()},
        }
    return tables


def markdown(report: Mapping[str, Any]) -> str:
    sizes = [
        (_text(name), str(facts["training_trials"]), str(facts["test_trials"]), str(facts["labels"]), facts["model"])
        for name, facts in report["subjects"].items()
    ]
    parts = [
        "# The paper's tables",
        "\n".join(f"- {_text(line)}" for line in report["notes"]),
        _table(("Subject", "Training and validation trials", "Test trials", "Labels", "Model"), sizes),
    ]
    source = f"measured, {'simulated' if report['simulated'] else 'real'} EEG"
    for name, table in report["tables"].items():
        headings = ("Method", "Source", "Subject", *(_COLUMNS[column][0] for column in table["columns"]))
        parts += [f"## {table['title']}", _table(headings, list(_lines(table, source, _LAYOUTS[name].by_subject)))]
        if remarks := "\n".join(f"- {_text(remark)}" for remark in _remarks(table)):
            parts.append(remarks)
    return "\n\n".join(parts) + "\n"


def _over_subjects(rows: dict[str, Row], ddof: int) -> dict[str, Any]:
    """A mean is given only where every subject has the figure."""
    if reasons := [row for row in rows.values() if isinstance(row, str)]:
        return {"subjects": rows, "mean": {}, "spread": {}, "not_computed": reasons[0]}
    figures = [row for row in rows.values() if not isinstance(row, str)]
    values = {column: [row[column] for row in figures] for column in figures[0]}
    mean = {column: float(np.mean(each)) for column, each in values.items()}
    spread = {column: float(np.std(each, ddof=ddof)) for column, each in values.items() if len(each) > 1}
    return {"subjects": rows, "mean": mean, "spread": spread}


def _published(figures: published.Figures) -> dict[str, Any]:
    pairs = {column: value for column, value in figures.items() if isinstance(value, tuple)}
    mean = figures | {column: pair[0] for column, pair in pairs.items()}
    return {"mean": mean, "spread": {column: pair[1] for column, pair in pairs.items()}}


def _lines(table: Mapping[str, Any], source: str, by_subject: bool) -> Iterator[list[str]]:
    def cells(mean: Mapping[str, float], spread: Mapping[str, float], absent: str) -> Iterator[str]:
        for column in table["columns"]:
            values = [figures[column] for figures in (mean, spread) if column in figures]
            yield " ± ".join(format(value, _COLUMNS[column][1]) for value in values) or absent

    for method, row in table["measured"].items():
        if by_subject and len(row["subjects"]) > 1:
            for subject, figures in row["subjects"].items():
                if not isinstance(figures, str):
                    yield [method, source, _text(subject), *cells(figures, {}, NOT_COMPUTED)]
        who = "mean" if len(row["subjects"]) > 1 else _text(next(iter(row["subjects"])))
        yield [method, source, who, *cells(row["mean"], row["spread"], NOT_COMPUTED)]
    for method, row in table["published"].items():
        yield [method, "published", "mean", *cells(row["mean"], row["spread"], "–")]


def _remarks(table: Mapping[str, Any]) -> Iterator[str]:
    reasons = [row["not_computed"] for row in table["measured"].values() if "not_computed" in row]
    yield from (f"Not computed: {reason}" for reason in dict.fromkeys(reasons))
    yield from (f"{_COLUMNS[column][0]} {NOT_COMPUTED}: {reason}" for column, reason in table["not_computed"].items())
    for method, row in table["measured"].items():
        if share := row["mean"].get("flagged"):
            yield f"{method}: {share:.1%} of the test trials were flagged as unknown, and scored by their guess."
        if share := row["mean"].get("black"):
            yield f"{method}: {share:.1%} of the pictures are black, as from a safety checker, and are scored so."


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return str(tabulate(lines, headings, "github", disable_numparse=True))


def _text(text: str) -> str:
    """Users' text, unable to act as Markdown or HTML."""
    return _MARKUP.sub(r"\\\g<0>", clean_text(text))
