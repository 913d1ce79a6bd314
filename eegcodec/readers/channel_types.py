"""What a channel's name says about it."""

import re

_TYPES = {
    "eog": r".*eog.*",
    "ecg": r".*(ecg|ekg).*",
    "emg": r".*emg.*",
    "stim": r"(status|trig(ger)?s?|markers?|stim|events?|sti)[ _]?(channel|\d*)",
    "misc": r"(bip|exg)\d+|(.*[ _])?aux[ _\d].*|(.*[ _])?aux|(acc(el(erometer)?)?|gyro(scope)?)([ _]?[xyz\d]|[ _].*)"
    r"|(erg|gsr|resp|plet|ppg|spo2|temp(erature)?\b|battery|counter|photo|digital|analog|other|not used).*",
}


def channel_type(name: str) -> str:
    """The MNE type that a channel's name implies. Most formats call every channel EEG."""
    return next((kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, name, re.IGNORECASE)), "eeg")
