"""The one table of recording formats. Neither it nor a `*_layout` module imports MNE; the openers do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    opener: str  # `module:function` in this folder: from a path to a Raw, Epochs or a Dataset
    companions: tuple[str, ...] = ()  # suffixes of the files beside it that belong to it
    may_hold_trials: bool = False  # only its content tells trials from a recording
    states_types: bool = False  # otherwise what it calls EEG is typed by the channel's name


EDF = Format((".edf", ".bdf"), "edf:read_edf")
BRAINVISION = Format((".vhdr", ".vmrk", ".eeg"), "brainvision:read_brainvision", (".vhdr", ".vmrk", ".eeg", ".dat"))
FIF = Format((".fif", ".fif.gz"), "others:read_fif", may_hold_trials=True, states_types=True)
EEGLAB = Format((".set",), "eeglab:read_eeglab", (".fdt",), may_hold_trials=True)
MATLAB = Format((".mat",), "matlab:read_matlab", may_hold_trials=True, states_types=True)
CNT = Format((".cnt",), "others:read_cnt")
EGI = Format((".mff", ".raw", ".egi"), "others:read_egi")
XDF = Format((".xdf", ".xdfz", ".xdf.gz"), "xdf:read_xdf", states_types=True)
TEXT = Format((".csv", ".tsv", ".txt"), "text:read_text_recording", states_types=True)
GDF = Format((".gdf",), "others:read_gdf")
CURRY = Format(
    (".cdt", ".dap", ".rs3"),
    "others:read_curry",
    (".dat", ".dap", ".rs3", ".cef", ".ceo", ".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
)
OTHER = Format((".ahdr", ".nedf", ".nxe", ".lay"), "others:read_by_suffix")
FORMATS = (EDF, BRAINVISION, FIF, EEGLAB, MATLAB, CNT, EGI, XDF, TEXT, GDF, CURRY, OTHER)


def suffix_of(path: Path) -> str:
    return "".join(path.suffixes[-2:]).casefold() if path.suffix.casefold() == ".gz" else path.suffix.casefold()


def format_of(path: Path) -> Format | None:
    suffix = suffix_of(path)
    if suffix in (".eeg", ".vmrk") and not path.with_suffix(".vhdr").exists():
        return OTHER  # Nihon Kohden's files end in .eeg too
    if suffix == ".dat":  # only the header beside it tells whose it is
        return next(
            (kind for kind, header in ((BRAINVISION, ".vhdr"), (CURRY, ".dap")) if path.with_suffix(header).exists()),
            None,
        )
    return next((kind for kind in FORMATS if suffix in kind.suffixes), None)
