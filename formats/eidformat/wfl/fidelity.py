"""How closely a waveform must come back."""

import math
from dataclasses import dataclass
from numbers import Real

from eidformat.container import FIRST_VERSION
from eidformat.errors import InputError

# Frozen
MODES = ("lossless", "max-error", "rms-error")

# Tunable
EFFORTS = ("fast", "default", "best")


@dataclass(frozen=True)
class Fidelity:
    """At most one bound, in the array's own unit or, for a recording, in µV. With neither, coding is lossless."""

    max_error: float | None = None
    rms_error: float | None = None
    effort: str = "default"

    def __post_init__(self) -> None:
        if self.max_error is not None and self.rms_error is not None:
            raise InputError("Both a maximum and an RMS error were given. Choose one.")
        for name, bound in (("maximum", self.max_error), ("RMS", self.rms_error)):
            if bound is not None and (isinstance(bound, bool) or not isinstance(bound, Real)):
                raise InputError(f"The {name} error is {bound!r}; it must be a number.")
            if bound is not None and not 0 < bound < math.inf:
                raise InputError(
                    f"The {name} error is {bound}; it must be finite and above 0. For no error, encode losslessly."
                )
        if self.effort not in EFFORTS:
            raise InputError(f"The effort is {self.effort!r}; it must be one of {', '.join(EFFORTS)}.")

    @property
    def mode(self) -> str:
        if self.max_error is not None:
            return "max-error"
        return "lossless" if self.rms_error is None else "rms-error"

    @property
    def version(self) -> int:
        """The first format version that has the tiles which this effort makes."""
        return 2 if self.effort == "fast" else FIRST_VERSION

    @property
    def bound(self) -> float:
        """Whichever bound is set; 0 for lossless."""
        return float(self.max_error or self.rms_error or 0)
