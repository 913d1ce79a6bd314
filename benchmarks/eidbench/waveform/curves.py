"""Rate–distortion points and speeds on one recording."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eegcodec.support.files import PathLike
from eegcodec.waveform import Fidelity
from eidbench import peers
from eidbench.settings import CODECS
from eidbench.waveform import bands, measure
from eidbench.waveform.signals import scalp_signal, stored_samples

SHARES = (0.02, 0.1, 0.3)  # bounds, as shares of the median detrended channel deviation
_MORE_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def bench_recording(path: PathLike, baselines: Sequence[str] = CODECS, quick: bool = False) -> dict[str, Any]:
    """Compare on the EEG channels and losslessly on all; the result is JSON-able.

    A long recording is cut to 2²² values, or with `quick` to 2¹⁹. Each peer's point is its smallest setting.
    SPERR and the lossless peers take part wherever they are installed.
    """
    path, most = Path(path), 1 << (19 if quick else 22)
    lossy_peers = [*(peer for peer in CODECS if peer in baselines), "sperr"]
    signal, stored = scalp_signal(path, most), stored_samples(path, most)
    loading, deviation = measure.warm_up(), signal.deviation
    lossy, effects = [], []
    for share in SHARES if quick else _MORE_SHARES:
        bound = share * deviation
        found = [point for peer in lossy_peers for point in measure.theirs(peer, signal.values, bound)[:1]]
        rms = next((point.rms_error for point in found if point.codec == "sz3"), 0) or bound / 3**0.5
        points = []
        for fidelity in (Fidelity(bound), Fidelity(bound, effort="fast"), Fidelity(rms_error=rms)):
            point, decoded = measure.ours_decoded(signal.values, fidelity)
            points.append(point)
            effects.append({"setting": point.setting, "bound": fidelity.bound} | bands.effects(signal, decoded))
        lossy += [{"share": share, "bound": bound} | asdict(point) for point in (*points, *found)]
    lossless = [asdict(point) for point in measure.lossless(stored)]
    computed = {point["codec"] for point in lossy + lossless}
    return {
        "recording": path.name,
        "shape": list(signal.values.shape),
        "cut": signal.cut,
        "sfreq": signal.sfreq,
        "deviation": deviation,
        "threads": 1,
        "loading_seconds": loading,
        "lossy": lossy,
        "bands": sorted(effects, key=lambda effect: effect["setting"]),
        "lossless_shape": list(stored.shape),
        "lossless_type": stored.dtype.name,
        "lossless": lossless,
        "not_computed": {
            peer: "it refused these samples"
            if peers.installed(peer)
            else f"{peers.PACKAGES.get(peer, peer)} is not installed"
            for peer in (*lossy_peers, *peers.LOSSLESS)
            if peer not in computed
        },
    }
