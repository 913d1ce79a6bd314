"""SZ3 and ZFP: compress the waveform, decompress it, and give it to whichever decoder does best on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eegcodec.training.sampling import evenly_spaced
from eidbench import peers
from eidbench.references import Decoder
from eidbench.study import SCALE_TRIALS, Classifier, Row, Study

_FIRST_BOUND = {"sz3": 0.125, "zfp": 1.0}  # in channel deviations; ZFP's errors stay far inside its bound
_GROWTH = {"sz3": 2**0.5, "zfp": 2.0}
_MOST_POINTS = 16
_PROBE_VALUES = 1 << 20  # settings are compared on this much of the data
_PROBE_TRIALS = 16
_CALL_COST = 4  # one trial a call is slower, so it is probed on this many times less
_USEFUL = 0.1  # of the way from chance to the uncompressed accuracy


@dataclass(frozen=True)
class Decoders:
    """The decoders on offer: `clean` ones are already fitted, and `refitted` ones learn from decompressed trials."""

    clean: dict[str, Sequence[Classifier]]
    refitted: Sequence[Decoder]
    ceiling: float
    brief: bool


def sweep(study: Study, peer: str, each: bool, decoders: Decoders) -> Iterator[Row]:
    """Raise the error bound until the accuracy is gone. A bound at which the peer crashes costs that one point."""
    family = f"{peer.upper()} {'per trial' if each else 'batched'}"
    rows = np.arange(len(study.dataset)) if decoders.refitted else study.tested
    data = np.asarray(study.dataset.trials.data[rows], np.float32)
    deviation = float(np.median(evenly_spaced(data, SCALE_TRIALS).std(axis=2))) or 1.0
    probed = _PROBE_VALUES // data[0].size
    if each:
        probed = min(probed // _CALL_COST, _PROBE_TRIALS)
    probe = data[: max(1, probed)]
    stride = 2 if decoders.brief else 1
    for point in range(stride - 1, _MOST_POINTS, stride):
        multiple = _FIRST_BOUND[peer] * _GROWTH[peer] ** point
        name = f"bound {multiple:.3g} σ"
        study.step(f"{family}, {name}")
        best = peers.smallest(peer, probe, multiple * deviation, each)
        trip = best and peers.round_trip(best.setting, data, multiple * deviation, each)
        if not trip:
            yield Row(family, name, None, note=f"{peer.upper()} crashed or refused the data")
            continue
        decoded = np.zeros(study.dataset.trials.data.shape, np.float32)
        decoded[rows] = trip.decoded
        decoder, ranked = _best_decoder(study, decoders, decoded)
        setting = f"{trip.setting.algorithm}, {trip.setting.layout} layout"
        yield Row(family, name, ranked, 8 * trip.size / len(data), f"{setting}; {decoder}")
        if study.accuracy(ranked) - study.chance < _USEFUL * (decoders.ceiling - study.chance):
            return


def bits_to_reach(points: list[tuple[float, float]], accuracy: float) -> float | None:
    """The least bits at which a curve of (bits, accuracy) reaches `accuracy`, interpolated; None if it never does."""
    below = None
    for bits, reached in sorted(points):
        if reached >= accuracy - 1e-9:  # equal counts can differ by rounding
            if below is None:
                return bits
            return float(np.exp(np.interp(accuracy, [below[1], reached], np.log([below[0], bits]))))
        below = (bits, reached)
    return None


def _best_decoder(study: Study, decoders: Decoders, decoded: np.ndarray) -> tuple[str, np.ndarray]:
    """The choice is made on the test trials themselves, which can only flatter the peer."""
    answers = {name: study.classify(classifiers, decoded) for name, classifiers in decoders.clean.items()}
    for decoder in decoders.refitted:
        try:
            answers[f"{decoder.name}, refitted"] = study.classify(decoder.fit(decoded), decoded)
        except ValueError, np.linalg.LinAlgError:  # too little is left of the signal to fit to
            continue
    return max(answers.items(), key=lambda answer: study.accuracy(answer[1]))
