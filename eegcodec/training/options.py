"""What a caller chooses about training."""

from dataclasses import dataclass

from eegcodec.text import DEFAULT_TEXT_MODEL
from eidformat.errors import InputError

PROFILES = ("compact",)
DEFAULT_BITS = (18.0, 48.0, 96.0)


@dataclass(frozen=True)
class Options:
    profile: str = "compact"
    seed: int = 0
    bits: tuple[float, ...] = ()  # the most that the OCL, ICL and SCL may each spend on a trial, before headers
    text_model: str = DEFAULT_TEXT_MODEL
    device: str = "cpu"
    progress: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "bits", (self.bits,) if isinstance(self.bits, int | float) else tuple(self.bits))
        if self.profile not in PROFILES:
            raise InputError(f"The profiles are {' and '.join(PROFILES)}; got {self.profile!r}.")
        if len(self.bits) > 3 or not all(bits and 0.5 <= bits <= 1024 for bits in self.bits):
            raise InputError(f"Give up to three bit budgets (OCL, ICL, SCL) between 0.5 and 1,024; got {self.bits}.")
        if not 0 <= self.seed < 1 << 32:
            raise InputError(f"The seed must be between 0 and 2³² − 1; got {self.seed}.")

    @property
    def budgets(self) -> tuple[float, ...]:
        return (*self.bits, *DEFAULT_BITS[len(self.bits) :])
