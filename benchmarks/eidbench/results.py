"""Turns an Outcome into the plain values of results.json."""

import os
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from eegcodec.semantic.answers import Decoded
from eidbench.classical import DECODERS
from eidbench.metrics import NO_ANSWER, label_scores
from eidbench.peer_curves import bits_to_reach
from eidbench.published import RATE_ACCURACY
from eidbench.semantic import OURS, Outcome
from eidbench.settings import CODECS
from eidbench.study import Row, Study

NEAR_DEFAULT = 0.02

_PACKAGES = ("eidcodec", "numpy", "onnxruntime", "constriction", "numba", "torch", "pysz", "zfpy", "scikit-learn")


def summarise(outcome: Outcome, source: str) -> dict[str, Any]:
    study, default = outcome.study, outcome.rows[0]
    dataset, settings = study.dataset, study.settings
    assert default.ranked is not None
    rows = [_row(study, row, None if row is default else default.ranked) for row in outcome.rows]
    numbers = [*range(len(study.names)), NO_ANSWER]
    return {
        "data": {
            "source": source,
            "eeg": "simulated" if dataset.simulated else "real",
            "trials": len(study.tested),
            "shape": list(dataset.trials.data.shape[1:]),
            "turns": len(study.turns),
            "labels": study.names,
            "chance": study.chance,
            "repetitions_averaged": dataset.repetitions,
        },
        "seeds": list(range(settings.options.seed, settings.options.seed + settings.seeds)),
        "quick": settings.quick,
        "split_by": settings.split_by,
        "frequencies": list(settings.frequencies),
        "warnings": outcome.warnings,
        "labels": rows,
        "published": RATE_ACCURACY | {"note": "the paper's own figure, from other data (ImageNet-EEG)"},
        "advantage": _advantage(rows),
        "best_classical": _best_classical(rows),
        "subjects": _subjects(study, default.ranked),
        "confusion": confusion_matrix(study.truth, default.ranked[0, :, 0], labels=numbers)[:-1].tolist(),
        "calibration": _calibration(study, outcome.coded.results),
        **outcome.sections,
        "environment": environment(),
    }


def environment() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    described = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines() if platform.system() == "Linux" else []
    names = (line.partition(":")[2].strip() for line in described if line.startswith("model name"))
    hardware = {"processor": next(names, platform.processor()), "cores": os.cpu_count(), "machine": platform.machine()}
    return {"versions": versions, "hardware": hardware | {"system": platform.system()}}


def _row(study: Study, row: Row, reference: np.ndarray | None) -> dict[str, Any]:
    record: dict[str, Any] = {"family": row.family, "name": row.name, "computed": row.ranked is not None}
    if row.ranked is not None:
        per_sample = row.bits and row.bits / study.dataset.trials.data[0].size
        record |= {"bits": row.bits, "bits_per_sample": per_sample} | label_scores(study.truth, row.ranked, reference)
    return record | row.extra | {"note": row.note}


def _advantage(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Our cheapest point within NEAR_DEFAULT of our default, and the bits that each peer needs to match it."""
    done = [row for row in rows if row["computed"]]
    near = (row for row in done if row["family"] == OURS and row["balanced"] >= rows[0]["balanced"] - NEAR_DEFAULT)
    point = min(near, key=lambda row: row["bits"])
    peers = {}
    for peer in map(str.upper, CODECS):
        families = {row["family"] for row in done if row["family"].startswith(peer)}
        curves = [[(row["bits"], row["balanced"]) for row in done if row["family"] == name] for name in families]
        if curves:
            needed = min(filter(None, (bits_to_reach(curve, point["balanced"]) for curve in curves)), default=None)
            most = min(max(bits for bits, _ in curve) for curve in curves)
            peers[peer] = {"bits": needed or most, "ratio": (needed or most) / point["bits"], "reached": bool(needed)}
    return {"name": point["name"], "bits": point["bits"], "balanced": point["balanced"], "peers": peers}


def _best_classical(rows: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Chosen by its score on the test trials, which can only flatter it."""
    classical = (row for row in rows if row["computed"] and row["name"] in DECODERS)
    return max(classical, key=lambda row: row["balanced"], default=None)


def _calibration(study: Study, results: list[Decoded]) -> dict[str, dict[str, float]]:
    """For each label, the trials on which it was the answer: how many, how confident, and how often right."""
    answers = study.ranked(results)[:, 0]
    confidence, right = np.array([result.confidence or 0 for result in results]), answers == study.truth
    return {
        name: {"answers": int(given.sum()), "confidence": confidence[given].mean(), "right": right[given].mean()}
        for number, name in enumerate(study.names)
        if (given := answers == number).any()
    }


def _subjects(study: Study, ranked: np.ndarray) -> dict[str, Any] | None:
    if not study.dataset.subjects:
        return None
    subjects = np.array(study.dataset.subjects)[study.tested]
    rows = {
        str(name): {"trials": int((subjects == name).sum())}
        | label_scores(study.truth[subjects == name], ranked[:, subjects == name])
        for name in dict.fromkeys(subjects)
    }
    balanced = np.array([row["balanced"] for row in rows.values()], float)
    return {"rows": rows, "mean": float(balanced.mean()), "deviation": float(balanced.std())}
