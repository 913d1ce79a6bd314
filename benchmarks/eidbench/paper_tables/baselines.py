"""The uncompressed rows of Table I, and the curve of SZ3 + EEGChannelNet in Figure 7."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eegcodec.data.folds import fold_numbers, numbered
from eegcodec.training.options import Options
from eidbench import peers
from eidbench.deep import NETWORKS, fit_network
from eidbench.paper_tables.subjects import Rows, Subject

_AFTER_SZ3 = "eegchannelnet"
_BOUNDS = (0.125, 0.25, 0.5, 1, 1.5, 2, 3, 4)  # in typical channel deviations
_PROBE_TRIALS = 16  # on which SZ3's settings are compared
_UNSEEN = "a classifier cannot name labels that it was not trained on"


def baseline_rows(subject: Subject, options: Options, epochs: int) -> tuple[Rows, Rows]:
    """The three networks on the trials as stored, and one of them on trials that went through SZ3."""
    if subject.unseen:
        return dict.fromkeys(NETWORKS.values(), _UNSEEN), {f"SZ3 + {NETWORKS[_AFTER_SZ3]}": _UNSEEN}
    rows: Rows = {}
    curve: Rows = {}
    for name, title in NETWORKS.items():
        recipe = (epochs, options.seed, options.width)
        rows[title], points = subject.remembered(name, recipe, partial(_measure, subject, name, options, epochs))
        curve |= points
    return rows, curve


def _measure(subject: Subject, name: str, options: Options, epochs: int) -> tuple[dict[str, float], Rows]:
    training, test = subject.training, subject.test.trials.data
    labels, classes = numbered(training.labels)
    folds = fold_numbers(training)
    predict = fit_network(
        name,
        training.trials.data,
        classes,
        folds == folds.max(),
        sfreq=training.trials.sfreq,
        epochs=epochs,
        seed=options.seed,
        device=options.device,
        width=options.width or 1.0,
        progress=options.progress,
    )

    def top1(trials: np.ndarray) -> float:
        return subject.top1([labels[row] for row in predict(trials).argmax(axis=1)])

    return {"bps": 8 * test.itemsize, "top1": top1(test)}, _sz3_curve(test, top1) if name == _AFTER_SZ3 else {}


def _sz3_curve(test: np.ndarray, top1: Callable[[np.ndarray], float]) -> Rows:
    """SZ3 gets its best setting, and all test trials in one call, as our file does."""
    data = np.asarray(test, np.float32)
    deviation = float(np.median(data.std(axis=2))) or 1.0
    curve: Rows = {}
    for multiple in _BOUNDS:
        best = peers.smallest("sz3", data[:_PROBE_TRIALS], multiple * deviation)
        trip = best and peers.round_trip(best.setting, data, multiple * deviation)
        row = trip and {"bps": 8 * trip.size / data.size, "top1": top1(trip.decoded)}
        curve[f"SZ3 + {NETWORKS[_AFTER_SZ3]}, bound {multiple:g} σ"] = row or "SZ3 crashed or refused the data"
    return curve
