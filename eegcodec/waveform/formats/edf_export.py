"""Any recording as EDF+ or BDF+, in two passes: one finds each channel's range, and one writes the records."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from pathlib import Path

import mne
import numpy as np
from mne.io.constants import FIFF

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import UNITS
from eegcodec.readers.raws import reading_with_mne
from eegcodec.support.notes import note
from eegcodec.waveform.formats.channels import ascii_names, to_ascii
from eegcodec.waveform.formats.edf_writing import (
    NO_DATE,
    YEARS,
    Annotation,
    Fields,
    annotation_signal,
    long_date,
    pack_header,
    start_fields,
)
from eidformat.errors import InputError

PADDING = "BAD_ACQ_SKIP"  # MNE's word for samples that were not recorded
_LABEL_LENGTH = 16
_NUMBER_LENGTH = 8
_BLOCK_VALUES = 1 << 21
_RECORD_SECONDS = 0.1, 2.0  # shorter ones are mostly time stamps
_MOST_RECORD_SAMPLES = 1 << 16
_SAME_RATE = 1e-12  # relative
_WHOLE = 1e-6  # how far from a whole number converting to µV may leave a code
_BOUND_SHARE = 0.1  # of a file's error bound, that rounding may add to it
_LOSSLESS_ROUNDING = 1.0  # µV, the most that rounding may move a sample of a file with no bound
_RANGE_SHARE = 0.01  # the most that it may move what is no voltage, of its range


@dataclass(frozen=True)
class _Scale:
    """A channel's values at the least and the greatest integer, as the header gives them."""

    physical: tuple[str, str]
    digital: tuple[int, int]
    exact: bool

    @property
    def step(self) -> float:
        return (float(self.physical[1]) - float(self.physical[0])) / (self.digital[1] - self.digital[0])


def export_edf(raw: mne.io.BaseRaw, path: Path, bound: float) -> None:
    """`bound` is that of the stored signal, in µV. The suffix of `path` chooses 16 bits or 24."""
    kind = path.suffix[1:].upper()
    width, voltages = 3 if kind == "BDF" else 2, _voltages(raw)
    gains = np.where(voltages, UNITS["V"], 1)[:, None]
    lows, highs, whole = _survey(raw, gains)
    scales = [_scale(*each, width) for each in zip(lows, highs, whole, strict=True)]
    _check_rounding(raw, scales, voltages, highs - lows, whole, bound, kind)

    samples, seconds = _record_size(raw.info["sfreq"], int(raw.n_times))
    fields, offset = _file_fields(raw)
    starts = [offset + record * Decimal(seconds) for record in range(math.ceil(raw.n_times / samples))]
    raw.rename_channels(dict(zip(raw.ch_names, ascii_names(raw.ch_names, kind, _LABEL_LENGTH), strict=True)))
    text_samples, texts = annotation_signal(starts, _annotations(raw, offset, len(starts) * samples), width)
    signals = [*_signal_fields(raw, scales, voltages, samples), _text_fields(kind, text_samples, width)]
    numbers = {"header_bytes": 256 * (len(signals) + 1), "records": len(starts), "signals": len(signals)}
    fields |= _encoded(numbers | {"record_seconds": seconds, "variant": f"{kind}+C"})
    with path.open("wb") as file:
        file.write(pack_header(fields | {"version": b"\xffBIOSEMI" if width == 3 else b"0"}, signals))
        for block in _blocks(raw, gains, samples):
            for record in _records(block, scales, samples, width):
                file.write(record.tobytes() + next(texts))


def _voltages(raw: mne.io.BaseRaw) -> np.ndarray:
    """An auxiliary input that was typed by its name is still in volts, if its file said so."""
    stated = [known_unit(raw._orig_units.get(name, "")) for name in raw.ch_names]
    channels = zip(raw.info["chs"], raw.get_channel_types(), stated, strict=True)
    return np.array(
        [kind != "stim" and bool(unit or channel["unit"] == FIFF.FIFF_UNIT_V) for channel, kind, unit in channels]
    )


def _blocks(raw: mne.io.BaseRaw, gains: np.ndarray, multiple: int = 1) -> Iterator[np.ndarray]:
    length = (_BLOCK_VALUES // (len(gains) * multiple) + 1) * multiple
    for start in range(0, raw.n_times, length):
        with reading_with_mne("the stored file", "a recording"):
            block = raw.get_data(start=start, stop=min(start + length, raw.n_times))
        if np.iscomplexobj(block) or not np.isfinite(block).all():
            raise InputError("The signal has NaN, infinite or complex values, which EDF cannot hold. Write it as .fif.")
        yield block * gains


def _survey(raw: mne.io.BaseRaw, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each channel's least and greatest value, and whether all its values are whole numbers."""
    lows, highs, whole = np.full(len(gains), np.inf), np.full(len(gains), -np.inf), np.ones(len(gains), bool)
    for block in _blocks(raw, gains):
        lows, highs = np.minimum(lows, block.min(axis=1)), np.maximum(highs, block.max(axis=1))
        rounded = np.rint(block[whole])
        whole[whole] = (np.abs(block[whole] - rounded) <= _WHOLE * (rounded != 0)).all(axis=1)
    return lows, highs, whole


def _scale(low: float, high: float, whole: bool, width: int) -> _Scale:
    """Whole numbers, such as trigger codes, get steps of exactly 1 where they fit."""
    most = (1 << 8 * width - 1) - 1
    if whole:
        low, high = round(low), max(round(high), round(low) + 1)
        shift = 0 if -most <= low and high <= most else low + most
        if high - shift <= most and max(len(str(low)), len(str(high))) <= _NUMBER_LENGTH:
            return _Scale((str(low), str(high)), (low - shift, high - shift), True)
    high = high if high > low else low + (abs(low) or 1)
    return _Scale((_number(low, ROUND_FLOOR), _number(high, ROUND_CEILING)), (-most, most), False)


def _number(value: float, rounding: str) -> str:
    """The nearest number on one side that fits a field."""
    for digits in range(_NUMBER_LENGTH, 0, -1):
        rounded = Context(digits, rounding).normalize(Decimal(repr(float(value))))
        for text in (f"{rounded:f}", f"{rounded:E}"):
            if len(text) <= _NUMBER_LENGTH:
                return text
    raise AssertionError("one digit and its exponent always fit")


def _check_rounding(
    raw: mne.io.BaseRaw,
    scales: list[_Scale],
    voltages: np.ndarray,
    ranges: np.ndarray,
    whole: np.ndarray,
    bound: float,
    kind: str,
) -> None:
    errors = np.array([0 if scale.exact else scale.step / 2 for scale in scales]) * (ranges > 0)
    limit = _BOUND_SHARE * bound or _LOSSLESS_ROUNDING
    codes = whole & (np.array(raw.get_channel_types()) == "stim")
    allowed = np.where(voltages, limit, np.where(codes, 0, _RANGE_SHARE * ranges))
    if len(over := np.flatnonzero(errors > allowed)):
        at = over[errors[over].argmax()]
        unit = " µV" if voltages[at] else ""
        against = f", on top of the file's bound of {bound:g} µV" if bound and voltages[at] else ""
        others = ".bdf or .fif" if kind == "EDF" and (codes[at] or errors[at] / 2**8 <= allowed[at]) else ".fif"
        raise InputError(
            f"As {kind}, {raw.ch_names[at]!r} would be off by up to {errors[at]:.3g}{unit}{against}: its values span "
            f"{ranges[at]:.6g}{unit}. Write it as {others}, or a part of it."
        )
    if errors.any():
        added = errors[voltages].max(initial=0)
        total = f", so {bound + added:.4g} µV in all" if bound else ""
        note(
            f"{kind} rounds each channel to {24 if kind == 'BDF' else 16} bits of its range, which moves voltages by "
            f"up to {added:.2g} µV{total}. A .fif file does not."
        )


def _record_size(rate: float, length: int) -> tuple[int, str]:
    """Samples and seconds of a record: the truest rate first, then no padding, then the nearest to a second."""
    fewest, most = (min(math.ceil(rate * seconds), _MOST_RECORD_SAMPLES) for seconds in _RECORD_SECONDS)
    choices = []
    for samples in range(min(fewest, length), most + 1):
        seconds = f"{samples / rate:.{max(_NUMBER_LENGTH - 1 - len(str(int(samples / rate))), 0)}f}"
        miss = max(abs(float(seconds) * rate / samples - 1), _SAME_RATE)
        choices.append((miss, length % samples > 0, abs(math.log(samples / rate)), samples, seconds))
    *_, samples, seconds = min(choices)
    return samples, f"{Decimal(seconds).normalize():f}"


def _file_fields(raw: mne.io.BaseRaw) -> tuple[Fields, Decimal]:
    """Who and when, and the part of a second by which the first sample follows the header's time."""
    start = raw.info["meas_date"] and raw.info["meas_date"] + timedelta(seconds=raw.first_time)
    day = long_date(start) if start and start.year in YEARS else "X"
    if day == "X":
        if start:
            note(f"EDF has no date before {YEARS[0]} or after {YEARS[-1]}, so {start:%Y-%m-%d} is left out.")
        start = datetime.combine(NO_DATE, (start or datetime.min).time())
    subject = raw.info["subject_info"] or {}
    born = long_date(subject["birthday"]) if subject.get("birthday") else None
    name = " ".join(filter(None, map(subject.get, ("first_name", "middle_name", "last_name"))))
    words = subject.get("his_id"), {1: "M", 2: "F"}.get(subject.get("sex", 0)), born, name
    patient = " ".join(to_ascii(word or "X").replace(" ", "_") for word in words)
    fields = _encoded({"patient": patient, "recording": f"Startdate {day} X X X"}) | start_fields(start)
    return fields, Decimal(start.microsecond) / 10**6


def _annotations(raw: mne.io.BaseRaw, offset: Decimal, padded_length: int) -> list[Annotation]:
    marks, rate = raw.annotations, raw.info["sfreq"]
    entries = [
        (mark["onset"] - raw.first_time, mark["duration"], mark["description"] + (f"@@{name}" if name else ""))
        for mark in marks
        for name in mark.get("ch_names") or [""]
    ]
    if padding := padded_length - raw.n_times:
        entries.append((raw.n_times / rate, padding / rate, PADDING))
        note(f"The last record is filled with {padding} repeats of the last sample, annotated as {PADDING}.")
    separators = bytes.maketrans(b"\0\x14\x15", b"   ")
    return [
        Annotation(offset + _seconds(onset), _seconds(duration), text.encode(errors="replace").translate(separators))
        for onset, duration, text in entries
    ]


def _seconds(value: float) -> Decimal:
    return Decimal(f"{value:.9f}").normalize()


def _signal_fields(raw: mne.io.BaseRaw, scales: list[_Scale], voltages: np.ndarray, samples: int) -> list[Fields]:
    filters = f"HP:{raw.info['highpass']:g}Hz LP:{raw.info['lowpass']:g}Hz"
    signals = []
    for label, kind, scale, voltage in zip(raw.ch_names, raw.get_channel_types(), scales, voltages, strict=True):
        unit = "uV" if voltage else "" if kind == "stim" else "a.u."  # readers take a blank for µV
        signals.append(_encoded({"label": label, "unit": unit, "filters": filters, "samples": samples}) | _ends(scale))
    return signals


def _text_fields(kind: str, samples: int, width: int) -> Fields:
    half = 1 << 8 * width - 1
    scale = _Scale(("-1", "1"), (-half, half - 1), False)
    return _encoded({"label": f"{kind} Annotations", "samples": samples}) | _ends(scale)


def _ends(scale: _Scale) -> Fields:
    names = "physical_min", "physical_max", "digital_min", "digital_max"
    return _encoded(dict(zip(names, (*scale.physical, *scale.digital), strict=True)))


def _encoded(values: dict[str, object]) -> Fields:
    return {name: str(value).encode() for name, value in values.items()}


def _records(block: np.ndarray, scales: list[_Scale], samples: int, width: int) -> np.ndarray:
    """Records × channels × samples × bytes."""
    lows, steps, least = np.array([(float(each.physical[0]), each.step, each.digital[0]) for each in scales]).T
    digital = np.rint((block - lows[:, None]) / steps[:, None] + least[:, None]).astype("<i4")
    digital = np.pad(digital, ((0, 0), (0, -block.shape[1] % samples)), "edge")
    return digital.view(np.uint8).reshape(len(scales), -1, samples, 4).swapaxes(0, 1)[..., :width]
