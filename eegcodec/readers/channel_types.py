"""What kind of signal a channel holds: from the type that a file states, or else from its name or its samples."""

import re

import numpy as np

from eegcodec.data.names import clean_text

BRAIN = ("eeg", "ecog", "seeg", "dbs")
# An amplifier's own bookkeeping. Writers that call every channel EEG call these so too, so here the name wins.
_TRIGGER = (
    r"(status|trig(ger)?s?|trg|markers?|stim|events?|sti)[ _]?(channel|codes?|\d*)"
    r"|event[ _]?(marker|id)|marker[ _]?(hardware|value(int)?)"
)
_BOOKKEEPING = (
    r"(.*[ _])?(counter|cq|quality|battery|interpolated|time[ _]?stamps?)([ _.(].*)?|battery.*|rawcq|marker.*"
    r"|(sample|packet|package|frame)[ _]?(index|number|num|count|id)?|index|epoch|(time|clock)([ _:(].*)?|or_time.*"
    r"|(eq|hsi)[ _.].*|headbandon|validation.*|event[ _]?(date|duration)|right aux"
)
_BODY = {"eog": r".*eog.*", "ecg": r".*(ecg|ekg).*", "emg": r".*emg.*"}
_OTHER = (
    r"(bip|exg|dc|misc|din) ?\d+|(.*[ _])?aux[ _\d].*|(.*[ _])?aux"
    r"|(acc(el(erometer)?)?|gyro(scope)?|mag(netometer)?)([ _]?[xyz\d]|[ _].*)"
    r"|(erg|gsr|resp|plet|ppg|s[ap]o2|temp(erature)?\b|counter|photo|digital|analog|other|not used|heart).*"
    r"|(light|sound|audio|pulse|eda|misc)\b.*|(mot|pow|pm)\..*|(delta|theta|alpha|beta|gamma)_.*"
)
_UNSTATED = ("", "n/a", "unknown", "exg")
_MOSTLY = 0.95


def channel_type(name: str, stated: str = "") -> str:
    """The MNE type of a channel. `stated` is the type that its file gives it, in the file's words, if it gives one."""
    name, stated = clean_text(name).casefold(), clean_text(stated).casefold()
    prefix = re.match(r"eeg[ .]+", name)
    bare = name[prefix.end() :] if prefix else name
    if stated not in (*_UNSTATED, "eeg"):
        if stated in BRAIN:
            return stated
        return "stim" if re.fullmatch(_TRIGGER, stated) or re.fullmatch(_TRIGGER, bare) else _body(stated) or "misc"
    if re.fullmatch(_TRIGGER, bare):
        return "stim"
    if re.fullmatch(_BOOKKEEPING, bare):
        return "misc"
    if stated == "eeg":
        return "eeg"
    # EDF+ begins a label with its type, but clinical systems also write `EEG EKG1-REF`.
    return _body(bare) or ("misc" if not prefix and re.fullmatch(_OTHER, bare) else "eeg")


def known_type(text: str) -> str:
    """`text` if it names a type, or else nothing. For fields in which people write whatever they like."""
    return text if text.strip().casefold() in BRAIN or channel_type(text) != "eeg" else ""


def _body(text: str) -> str | None:
    return next((kind for kind, pattern in _BODY.items() if re.fullmatch(pattern, text)), None)


def count_steps(block: np.ndarray) -> np.ndarray:
    """Of channels × samples, how often each channel rises, falls and does neither: 3 × channels."""
    steps = np.diff(block)
    rises, falls = np.count_nonzero(steps > 0, 1), np.count_nonzero(steps < 0, 1)
    return np.array([rises, falls, steps.shape[1] - rises - falls])


def is_bookkeeping(counts: np.ndarray) -> np.ndarray:
    """From `count_steps`: which channels only count up, or seldom change. EEG does neither. A flat one may be EEG."""
    rises, falls, stays = counts
    changes = rises + falls
    return (changes > 0) & ((rises > _MOSTLY * changes) | (stays > _MOSTLY * (changes + stays)))
