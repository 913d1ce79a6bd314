"""What MNE knows of a recording besides its samples, as metadata and back."""

from datetime import datetime
from typing import Any

import mne
import numpy as np
from mne._fiff._digitization import DigPoint

_LOCATION_SIZE = 12  # MNE's: a channel's position, then its reference or its orientation
_POINT_KEYS = ("coord_frame", "kind", "ident")


def info_facts(info: mne.Info) -> dict[str, Any]:
    facts = {key: info[key] for key in ("sfreq", "highpass", "lowpass", "line_freq", "bads")}
    facts |= {"channels": info.ch_names, "types": info.get_channel_types()}
    facts["start_time"] = info["meas_date"] and info["meas_date"].isoformat()
    locations = np.array([channel["loc"] for channel in info["chs"]])
    if np.nan_to_num(locations).any():
        facts["locations"] = [[int(each["coord_frame"]), *_numbers(each["loc"])] for each in info["chs"]]
    if points := info["dig"]:
        facts["points"] = [[*(int(each[key]) for key in _POINT_KEYS), *_numbers(each["r"])] for each in points]
    return facts


def raw_facts(raw: mne.io.BaseRaw) -> dict[str, Any]:
    marks = raw.annotations
    entries = zip(marks.onset - raw.first_time, marks.duration, marks.description, marks.ch_names, strict=True)
    facts = {"first_sample": int(raw.first_samp), "annotations": list(entries)}
    if any(marks.extras):
        facts["extras"] = [dict(each) for each in marks.extras]
    return facts


def make_info(metadata: dict[str, Any], channels: int) -> mne.Info:
    names = metadata.get("channels", channels)
    if names != channels and len(names) != channels:
        raise ValueError(f"it names {len(names)} channels and holds {channels}")
    info = mne.create_info(names, metadata["sfreq"], metadata.get("types", "eeg"))
    info["bads"], info["line_freq"] = metadata.get("bads", []), metadata.get("line_freq")
    for channel, (frame, *location) in zip(info["chs"], metadata.get("locations", ()), strict=False):
        channel.update(coord_frame=int(frame), loc=np.array(location, float).reshape(_LOCATION_SIZE))
    with info._unlock():  # MNE has no public way to state these as they were
        info.update({key: float(metadata[key]) for key in ("highpass", "lowpass") if metadata.get(key) is not None})
        info["dig"] = [_point(*entry) for entry in metadata.get("points", ())] or None
    if metadata.get("start_time"):
        info.set_meas_date(datetime.fromisoformat(metadata["start_time"]))
    return info


def make_annotations(metadata: dict[str, Any]) -> mne.Annotations:
    """Their onsets count from the first sample."""
    onsets, durations, texts, names = (
        zip(*metadata["annotations"], strict=True) if metadata["annotations"] else [()] * 4
    )
    return mne.Annotations(onsets, durations, texts, ch_names=names or None, extras=metadata.get("extras"))


def _point(frame: int, kind: int, number: int, *position: float | None) -> DigPoint:
    return DigPoint(coord_frame=int(frame), kind=int(kind), ident=int(number), r=np.array(position, float).reshape(3))


def _numbers(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [value if np.isfinite(value) else None for value in np.asarray(values, float).tolist()]
