"""Results as lines of text."""

import json
from typing import Any

from eegcodec.semantic.answers import Decoded
from eegcodec.support.notes import printable
from eidformat.container import SEMANTIC

_LABELS_SHOWN = 8


def plain(text: object) -> str:
    """Text from a file or a model, unable to break a line or steer a terminal."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def result_line(result: Decoded, captions: bool, as_json: bool) -> str:
    if as_json:
        return json.dumps(result.to_json(captions))
    cells = ["?" if result.trial < 0 else str(result.trial)]
    if result.row is not None and result.time is None:
        cells.append(f"row {result.row}")
    if result.time is not None:
        cells.append(f"{result.time:.3f} s")
    if result.unknown:
        cells.append(f"unknown ({result.unknown})" + ("; guess:" if result.top else ""))
    if result.top:
        cells.append(", ".join(f"{label} ({confidence:.0%})" for label, confidence in result.top))
    return "\t".join(plain(cell) for cell in (*cells, result.caption, _pictures(result)) if cell)


def _pictures(result: Decoded) -> str | None:
    if len(result.pictures) < 2:
        return result.image_source
    ranked = (name if chance is None else f"{name} ({chance:.0%})" for name, chance in result.pictures)
    return f"retrieved: {', '.join(ranked)}"


def model_lines(model: dict[str, Any]) -> list[str]:
    """From `describe_model`."""
    kind = ", simulated EEG" if model["simulated"] else ""
    rate = f" at {model['sfreq']:g} Hz" if model["sfreq"] else ""
    more = ", ..." if len(model["labels"]) > _LABELS_SHOWN else ""
    lines = [
        f"Model {model['id']}: {model['profile']}, {model['bytes']:,} bytes{kind}",
        f"Input: {model['channels']} channels × {model['samples']} samples{rate}, unit {model['unit'] or 'not stated'}",
        f"Labels ({len(model['labels'])}): {', '.join(model['labels'][:_LABELS_SHOWN])}{more}",
    ]
    if cutting := model["preprocessing"]:
        lines.append("Recordings are cut with " + "; ".join(f"{key} {json.dumps(cutting[key])}" for key in cutting))
    match model["scores"]:
        case {"balanced_accuracy": float(accuracy), "chance": float(chance), "trials": int(trials), "bits": dict(bits)}:
            measured_on = "Validation" if model["scores"].get("selected_on_these") else "Held-out"
            if model["scores"].get("zero_shot"):
                measured_on += " zero-shot (labels that the fit never saw)"
            lines.append(f"{measured_on} balanced accuracy: {accuracy:.1%} on {trials:,} trials (chance {chance:.1%})")
            sizes = (f"{kind.name} {bits[kind.name.lower()]}" for kind in SEMANTIC if kind.name.lower() in bits)
            lines.append(f"Bits a trial: {', '.join(sizes)}")
    return [plain(line) for line in lines]
