"""SZ3 and ZFP: compress the test trials in one call, and rank with a decoder of the uncompressed signal."""

from collections.abc import Callable, Iterator

import numpy as np

from eegcodec.training.sampling import evenly_spaced
from eidbench import peers
from eidbench.study import SCALE_TRIALS
from eidbench.zero_shot.ranks import Ranks
from eidbench.zero_shot.task import SINGLE, Stimuli, means_of

# In deviations of a channel. ZFP's errors stay far inside its bound.
_BOUNDS = {"sz3": (0.25, 0.5, 1.0, 2.0), "zfp": (2.0, 4.0, 8.0, 16.0)}


def peer_ranks(
    peer: str, test: Stimuli, condition: str, scores: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[str, Ranks]]:
    """What is sent at each error bound, and its ranks. A bound at which the peer crashes costs that one row."""
    trials = np.asarray(test.dataset.trials.data, np.float32)
    if condition != SINGLE:
        trials = means_of(trials, test.rows)
    probe = evenly_spaced(trials, SCALE_TRIALS)
    deviation = float(np.median(probe.std(axis=2))) or 1.0
    for multiple in _BOUNDS[peer]:
        best = peers.smallest(peer, probe, multiple * deviation)
        if trip := best and peers.round_trip(best.setting, trials, multiple * deviation):
            bits = 8 * trip.size / len(trials)
            yield f"the EEG, bound {multiple:g} σ", Ranks.from_scores(scores(trip.decoded), test.truth(condition), bits)
