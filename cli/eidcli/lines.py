"""Results as lines of text."""

import json
from typing import Any

from eegcodec.semantic.answers import Decoded

_CONTROLS = dict.fromkeys((*range(32), *range(127, 160), 8232, 8233), " ")


def plain(text: object) -> str:
    """Text from a file or a model, unable to break a line or steer a terminal."""
    return str(text).translate(_CONTROLS)


def result_line(result: Decoded, captions: bool, as_json: bool) -> str:
    if as_json:
        return json.dumps(result.to_json(captions))
    cells = ["?" if result.trial < 0 else str(result.trial)]
    if result.time is not None:
        cells.append(f"{result.time:.3f} s")
    if result.unknown:
        cells.append(f"unknown ({result.unknown})" + ("; guess:" if result.top else ""))
    if result.top:
        cells.append(", ".join(f"{label} ({confidence:.0%})" for label, confidence in result.top))
    return "\t".join(plain(cell) for cell in (*cells, result.caption, result.image_source) if cell)


def model_lines(model: dict[str, Any]) -> list[str]:
    """From `describe_model`."""
    rate = f" at {model['sfreq']:g} Hz" if model["sfreq"] else ""
    labels = ", ".join(model["labels"][:8]) + (", ..." if len(model["labels"]) > 8 else "")
    lines = [
        f"Model {model['id']}: {model['profile']}, {model['bytes']:,} bytes" + ", simulated EEG" * model["simulated"],
        f"Input: {model['channels']} channels × {model['samples']} samples{rate}, unit {model['unit'] or 'not stated'}",
        f"Labels ({len(model['labels'])}): {labels}",
    ]
    if cutting := model["preprocessing"]:
        lines.append("Recordings are cut with " + "; ".join(f"{key} {json.dumps(cutting[key])}" for key in cutting))
    match model["scores"]:
        case {"balanced_accuracy": float(accuracy), "chance": float(chance), "trials": int(trials), "bits": dict(bits)}:
            lines.append(f"Held-out balanced accuracy: {accuracy:.1%} on {trials:,} trials (chance {chance:.1%})")
            lines.append(
                "Bits a trial: "
                + ", ".join(
                    f"{layer.upper()} {size}"
                    for layer, size in sorted(bits.items(), key=lambda item: "ocl icl scl".find(item[0]))
                )
            )
    return [plain(line) for line in lines]
