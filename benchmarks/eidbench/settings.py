"""What a benchmark is asked to do."""

from dataclasses import dataclass, field

from eegcodec.model.store import ModelLike
from eegcodec.training.options import Options
from eidbench.deep import NETWORKS

CODECS = ("sz3", "zfp")
SPLITS = ("run", "subject", "trial")
BASELINES = (*CODECS, *NETWORKS, "paper")


@dataclass(frozen=True)
class Settings:
    baselines: tuple[str, ...] = ()
    model: ModelLike | None = None
    quick: bool = False
    seeds: int = 1  # how many trainings to average, from `options.seed` up
    split_by: str = "run"
    frequencies: tuple[float, ...] = ()  # of the stimuli, in Hz, for the classical decoder that must be told them
    curve: bool = True
    epochs: int | None = None  # of the networks among the baselines
    width: float | None = None  # of those networks
    learning_rate: float | None = None  # of the paper profile as a baseline
    options: Options = field(default_factory=Options)

    @property
    def budgets(self) -> tuple[float, ...]:
        """The label budgets of our curve, beside the default."""
        return ((2, 8) if self.quick else (1, 2, 3, 4, 6, 8, 12)) if self.curve else ()
