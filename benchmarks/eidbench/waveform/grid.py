"""Every recording, as recorded and band-passed, whole and as single trials, at three bounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np

from eegcodec.waveform import Fidelity
from eidbench.waveform import measure
from eidbench.waveform.curves import SHARES
from eidbench.waveform.report import aligned
from eidbench.waveform.signals import BAND, Signal
from eidformat.errors import InputError

TRIAL_SAMPLES = 440
_TRIALS = 3
_LEAST_RATE = 250  # Hz, for band-passing
_RIVALS = 3  # a peer's smallest settings, which differ in RMS error; we are judged against the hardest
HEADINGS = ("SZ3/ours max", "SZ3/ours RMS", "ZFP/ours max", "ZFP/ours RMS", "time/SZ3 max", "time/SZ3 RMS")


@dataclass(frozen=True)
class Case:
    recording: str
    form: str
    share: float
    ratios: tuple[float, ...]  # as in HEADINGS


def cases(name: str, signal: Signal) -> Iterator[Case]:
    forms = {"as recorded": signal}
    if signal.sfreq >= _LEAST_RATE:
        forms[f"{BAND[0]}–{BAND[1]} Hz"] = signal.band_passed()
    for band, filtered in forms.items():
        values, deviation = filtered.values, filtered.deviation
        starts = np.linspace(0, max(values.shape[1] - TRIAL_SAMPLES, 0), _TRIALS + 2, dtype=int)[1:-1]
        trials = [np.ascontiguousarray(values[:, start : start + TRIAL_SAMPLES]) for start in starts]
        for extent, arrays in (("whole", [values]), ("trials", trials)):
            for share in SHARES:
                ratios = np.array([_ratios(array, share * deviation) for array in arrays])
                yield Case(name, f"{band}, {extent}", share, tuple(map(geometric_mean, ratios.T)))


def _ratios(values: np.ndarray, bound: float) -> list[float]:
    """ZFP stays far inside its bound, so it is compared at the errors that it reached."""
    sz3, zfp = measure.theirs("sz3", values, bound)[:_RIVALS], measure.theirs("zfp", values, bound)[:1]
    if not sz3 or not zfp:
        raise InputError("SZ3 or ZFP gave no result. The grid needs both: pip install pysz zfpy")
    at_max = measure.checked(values, Fidelity(bound))
    at_rms = [measure.checked(values, Fidelity(rms_error=peer.rms_error or None)) for peer in sz3]
    like_zfp = Fidelity(zfp[0].max_error or None), Fidelity(rms_error=zfp[0].rms_error or None)
    return [
        sz3[0].bytes / at_max.bytes,
        min(peer.bytes / point.bytes for peer, point in zip(sz3, at_rms, strict=True)),
        *(zfp[0].bytes / measure.checked(values, fidelity).bytes for fidelity in like_zfp),
        *(point.seconds / sz3[0].seconds for point in (at_max, at_rms[0])),
    ]


def listing(found: list[Case]) -> str:
    rows = [[case.recording, case.form, str(case.share), *(f"{r:.2f}" for r in case.ratios)] for case in found]
    return aligned([["recording", "form", "bound", *HEADINGS], *rows], 2)


def summary(found: list[Case]) -> str:
    """Geometric means, and the worst single case: the least size ratio and the greatest time ratio."""
    groups = {form: [case for case in found if case.form == form] for form in dict.fromkeys(c.form for c in found)}
    rows = [["cases", *HEADINGS]]
    for name, group in (groups | {f"all {len(found)}": found}).items():
        rows.append([name, *(f"{geometric_mean(r):.2f}" for r in zip(*(c.ratios for c in group), strict=True))])
    columns = zip(HEADINGS, *(case.ratios for case in found), strict=True)
    rows.append(["worst", *(f"{(max if 'time' in heading else min)(ratios):.2f}" for heading, *ratios in columns)])
    return aligned(rows, 1)
