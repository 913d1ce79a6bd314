"""What a caller chooses about training."""

from dataclasses import dataclass

from eegcodec.embeddings.clip import CLIP, CLIP_FOR_CAPTIONS, is_clip
from eegcodec.embeddings.text import DEFAULT_TEXT_MODEL
from eegcodec.model.loaded import Model
from eegcodec.support.errors import UsageError, option
from eegcodec.support.files import PathLike

PROFILES = ("compact", "paper")
TOP_LEVELS = ("label", "caption")
CAPTIONERS = ("retrieval", "generative")
DEFAULT_BITS = (18.0, 48.0, 96.0)
FORWARD_BITS = (32.0, 96.0, 192.0)  # for photographs and many labels
NO_IMAGE_MODEL = "none"
PAPER_EPOCHS = 150
PAPER_LEARNING_RATE = 1e-4

_PHOTO_PROMPT = "a photo of a {}"


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the profile."""

    profile: str = "compact"
    seed: int = 0
    bits: tuple[float, ...] = ()  # the most that the OCL, ICL and SCL may each spend on a trial, before headers
    level: str | None = None  # no layer above this one is trained
    base: Model | None = None  # an earlier model to adapt
    text_model: str | None = None
    image_model: str | None = None  # embeds the pictures, or is NO_IMAGE_MODEL
    device: str = "cpu"
    progress: bool = False
    caption_text_model: str | None = None  # where captions have a space of their own
    captioner: str | None = None
    caption_corpus: PathLike | None = None  # more captions for the generative captioner, one a line
    epochs: int | None = None
    width: float | None = None  # of every hidden layer and latent, as a share of the paper's
    learning_rate: float | None = None
    conditioning: bool = True  # whether the ICL's decoder sees the OCL's embedding
    checkpoint: PathLike | None = None  # a folder in which training is saved, and from which it resumes

    def __post_init__(self) -> None:
        object.__setattr__(self, "bits", (self.bits,) if isinstance(self.bits, int | float) else tuple(self.bits))
        if self.profile not in PROFILES:
            raise UsageError(f"The profiles are {' and '.join(PROFILES)}; got {self.profile!r}.")
        if self.level not in (None, *TOP_LEVELS):
            raise UsageError(f"Training can stop at the level {' or '.join(TOP_LEVELS)}; got {self.level!r}.")
        if self.captioner not in (None, *CAPTIONERS):
            raise UsageError(f"The captioners are {' and '.join(CAPTIONERS)}; got {self.captioner!r}.")
        if len(self.bits) > 3 or not all(bits and 0.5 <= bits <= 1024 for bits in self.bits):
            raise UsageError(f"Give up to three bit budgets (OCL, ICL, SCL) between 0.5 and 1,024; got {self.bits}.")
        if not 0 <= self.seed < 1 << 32:
            raise UsageError(f"The seed must be between 0 and 2³² − 1; got {self.seed}.")
        if self.epochs is not None and not (isinstance(self.epochs, int) and self.epochs >= 1):
            raise UsageError(f"The number of epochs must be a whole number of at least 1; got {self.epochs}.")
        for name, value in (("width", self.width), ("learning rate", self.learning_rate)):
            if value is not None and not 0 < value <= 1:
                raise UsageError(f"The {name} must be above 0 and at most 1; got {value}.")
        self._check_they_apply()

    def _check_they_apply(self) -> None:
        only = {
            option("bits"): ("compact", bool(self.bits)),
            option("base"): ("compact", self.base is not None),
            option("image_model"): ("compact", self.image_model is not None),
            option("epochs"): ("paper", self.epochs is not None),
            option("width"): ("paper", self.width is not None),
            option("learning_rate"): ("paper", self.learning_rate is not None),
            option("conditioning", False): ("paper", not self.conditioning),
            option("checkpoint"): ("paper", self.checkpoint is not None),
        }
        for name, (profile, given) in only.items():
            if given and profile != self.profile:
                needed = option("profile", profile)
                raise UsageError(f"{name} applies only to {needed}, and the profile is {self.profile}.")
        if self.base and self.image_model not in (None, NO_IMAGE_MODEL):
            raise UsageError(f"A model that is adapted with {option('base')} takes no {option('image_model')}.")
        if self.caption_corpus is not None and not self.generative:
            raise UsageError(f"{option('caption_corpus')} applies only to {option('captioner', 'generative')}.")

    @property
    def budgets(self) -> tuple[float, ...]:
        return (*self.bits, *DEFAULT_BITS[len(self.bits) :])

    @property
    def generative(self) -> bool:
        return self.captioner == "generative" if self.captioner else self.profile == "paper"

    @property
    def label_space(self) -> str:
        """The text model for labels."""
        return self.text_model or (CLIP if self.profile == "paper" else DEFAULT_TEXT_MODEL)

    @property
    def caption_space(self) -> str:
        """The text model for captions."""
        return self.caption_text_model or (CLIP_FOR_CAPTIONS if self.label_space == CLIP else self.label_space)

    @property
    def label_prompt(self) -> str:
        return _PHOTO_PROMPT if self.profile == "paper" or is_clip(self.label_space) else "{}"
