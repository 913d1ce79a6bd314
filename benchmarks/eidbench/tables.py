"""The results as tables of text, which the terminal and the report share."""

from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from eegcodec.reports.lines import plain

_LISTED_LABELS = 8
_CAPTION_COLUMNS = {
    **{f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)},
    **{f"rouge1_{part}": f"ROUGE-1 {part.upper()}" for part in "prf"},
    **{name: name.capitalize() for name in ("exact", "colour", "place")},
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def headline(results: dict[str, Any]) -> list[str]:
    data, best = results["data"], results["advantage"]
    repetitions = data["repetitions_averaged"]
    averaged = f", each the mean of {repetitions} repetitions" if repetitions > 1 else ""
    lines = [
        f"{data['source']}: {data['eeg']} EEG, {data['trials']:,} held-out trials of {data['shape'][0]} × "
        f"{data['shape'][1]}{averaged}, chance {data['chance']:.1%}."
    ]
    if classical := results["best_classical"]:
        lines.append(
            f"eidcodec gives {results['labels'][0]['balanced']:.1%}. The best classical decoder, {classical['name']}, "
            f"gives {classical['balanced']:.1%}, a difference of {estimate(classical, 'difference', '+')} points."
        )
    for peer, need in best["peers"].items():
        verdict = "needs" if need["reached"] else "has not reached it with"
        lines.append(
            f"eidcodec ({best['name']}) reaches {best['balanced']:.1%} at {best['bits']:.1f} bits a trial; "
            f"{peer} {verdict} {need['bits']:,.0f}, {need['ratio']:,.0f} times as many."
        )
    return lines


def tables(results: dict[str, Any]) -> list[Table]:
    made = [_labels(results), _layers(results)]
    if len(results["data"]["labels"]) <= _LISTED_LABELS:
        rows = [
            [plain(name), str(row["answers"]), f"{100 * row['confidence']:.1f}", f"{100 * row['right']:.1f}"]
            for name, row in results["calibration"].items()
        ]
        made.append(Table("Confidence (%)", ["Answer", "Trials", "Mean confidence", "Right"], rows))
    if subjects := results["subjects"]:
        rows = [[name, str(row["trials"]), estimate(row, "balanced")] for name, row in subjects["rows"].items()]
        rows.append(["mean ± deviation", "", f"{100 * subjects['mean']:.1f} ± {100 * subjects['deviation']:.1f}"])
        made.append(Table("Subjects (%)", ["Subject", "Trials", "Balanced"], rows))
    if captions := results.get("captions"):
        columns = {key: title for key, title in _CAPTION_COLUMNS.items() if key in captions["ours"]}
        rows = [[name, *(f"{100 * scores[key]:.1f}" for key in columns)] for name, scores in captions.items()]
        made.append(Table("Captions (%)", ["", *columns.values()], rows))
    if pictures := results.get("pictures"):
        rows = [
            [name, f"{row['mse']:.4f}", f"{row['psnr']:.2f}", f"{row['ssim']:.3f}", f"{100 * row['retrieval']:.1f}"]
            for name, row in pictures.items()
        ]
        chance = f"Retrieval, % (chance {100 * pictures['thumbnail']['retrieval_chance']:.2g})"
        made.append(Table("Pictures at 32 × 32", ["", "MSE", "PSNR, dB", "SSIM", chance], rows))
    return [*made, _speed(results["speed"])]


def terminal_text(results: dict[str, Any]) -> str:
    return as_text(tables(results), headline(results), results["warnings"])


def as_text(made: list[Table], lines: list[str], warnings: list[str]) -> str:
    blocks = [f"{table.title}\n{tabulate(table.rows, table.header, disable_numparse=True)}" for table in made]
    return "\n\n".join([*blocks, "\n".join([*lines, *(f"WARNING: {warning}" for warning in warnings)])])


def _labels(results: dict[str, Any]) -> Table:
    rows = []
    for row in results["labels"]:
        method = f"{row['family']}: {row['name']}"
        if not row["computed"]:
            rows.append([method, *[""] * 5, f"not computed: {row['note']}"])
            continue
        calibration = f"confidence {row['confidence']:.1%}, unknown {row['unknown']:.1%}" if "confidence" in row else ""
        rows.append(
            [
                method,
                f"{row['bits']:,.1f}" if row["bits"] else "",
                estimate(row, "balanced"),
                estimate(row, "difference", "+") if "difference" in row else "",
                f"{100 * row['top1']:.1f}",
                f"{100 * row['top5']:.1f}",
                "; ".join(filter(None, (calibration, row["note"]))),
            ]
        )
    published = results["published"]
    rows.append(["control: chance", "", f"{100 * results['data']['chance']:.1f}", "", "", "", ""])
    rows.append(
        ["published", f"{published['bits']:,.1f}", "", "", f"{100 * published['top1']:.1f}", "", published["note"]]
    )
    header = ["Method", "Bits a trial", "Balanced", "Against default", "Top-1", "Top-5", "Note"]
    return Table("Labels (%, with 95% intervals; differences are paired; unknown counts as wrong)", header, rows)


def _layers(results: dict[str, Any]) -> Table:
    samples = results["data"]["shape"][0] * results["data"]["shape"][1]
    rows, below = [], 0.0
    for name, bits in results["layer_bits"].items():
        rows.append([name, f"{bits - below:,.1f}", f"{bits:,.1f}", f"{bits / samples:.2g}"])
        below = bits
    single = results["single_file_bytes"]
    title = f"Layers, headers included (one trial alone: {single['label']:.1f} bytes, {single['all']:.1f} with all)"
    return Table(title, ["Layer", "Bits a trial", "Cumulative", "Cumulative, a sample"], rows)


def _speed(speed: dict[str, Any]) -> Table:
    rows = []
    for title, key, peer in (
        ("encode, one trial a call", "encode_one", "sz3_encode"),
        ("encode, in a batch", "encode_batch", "sz3_encode"),
        ("decode labels, in a batch", "decode_labels", "sz3_decode"),
    ):
        ratio = f"{speed[key] / speed[peer]:.2g} × SZ3's {speed[peer]:.3g} ms" if speed[peer] else ""
        rows.append([title, f"{speed[key]:.3g} ms a trial", ratio, ""])
    bare = speed["cold"]["import"]["seconds"]
    for name in ("encode", "decode"):
        run = speed["cold"][name]
        ratio = f"{run['seconds'] / bare:.2g} × importing NumPy and ONNX Runtime"
        rows.append(
            [f"cold {name}", f"{run['seconds']:.2f} s", ratio, f"{run['peak_mb']:.0f} MB" if run["peak_mb"] else ""]
        )
    return Table("Speed", ["", "Time", "Ratio", "Peak memory"], rows)


def estimate(row: dict[str, Any], key: str, sign: str = "") -> str:
    low, high = row[f"{key}_interval"]
    return f"{100 * row[key]:{sign}.1f} ({100 * low:{sign}.1f}, {100 * high:{sign}.1f})"
