"""The pictures that the simulated person sees, drawn from Font Awesome Free icons (CC BY 4.0; the font is SIL OFL)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from fonticon_fa6 import FA6S
from PIL import Image, ImageDraw, ImageFont

CLASSES = (
    *("cat", "dog", "horse", "fish", "frog", "spider", "dove", "cow", "hippo", "car"),
    *("bus", "bicycle", "plane", "helicopter", "rocket", "sailboat", "train", "tractor", "guitar", "drum"),
    *("camera", "chair", "bed", "umbrella", "key", "hammer", "glasses", "anchor", "bell", "clock"),
    *("tree", "apple", "carrot", "lemon", "pizza", "mug", "house", "shirt", "crown", "phone"),
)
COLOURS = {
    "red": (220, 40, 40),
    "orange": (245, 140, 20),
    "yellow": (225, 200, 20),
    "green": (40, 160, 60),
    "blue": (40, 90, 220),
    "purple": (140, 60, 190),
    "black": (25, 25, 25),
}
PLACES = {
    "at the top left": (-1, -1),
    "at the top right": (1, -1),
    "in the centre": (0, 0),
    "at the bottom left": (-1, 1),
    "at the bottom right": (1, 1),
}
SIZES = {"small": 20, "large": 30}
PICTURES_PER_CLASS = 50
PROPERTIES = 7

_SIDE, _OFFSET = 64, 14
_ICONS = {"apple": "apple_whole", "pizza": "pizza_slice", "mug": "mug_hot"}


@dataclass(frozen=True)
class Stimulus:
    """One picture. `x`, `y` and `pixels` vary around what `place` and `size` name."""

    kind: int
    colour: str
    place: str
    size: str
    x: int
    y: int
    pixels: int

    @property
    def label(self) -> str:
        return CLASSES[self.kind]

    @property
    def caption(self) -> str:
        return f"a {self.size} {self.colour} {self.label} {self.place}"

    @property
    def properties(self) -> np.ndarray:
        """What early vision responds to, each near unit variance: colour, position, eccentricity and size."""
        x, y = self.x / _OFFSET, self.y / _OFFSET
        colour = (np.array(COLOURS[self.colour]) - (135, 105, 80)) / 75
        return np.array([*colour, x, y, 2 * np.hypot(x, y) - 2.3, (self.pixels - 25) / 5])

    def draw(self) -> Image.Image:
        picture = Image.new("RGB", (_SIDE, _SIDE), "white")
        glyph = getattr(FA6S, _ICONS.get(self.label, self.label)).rsplit(".", 1)[-1]
        centre = (_SIDE // 2 + self.x, _SIDE // 2 + self.y)
        ImageDraw.Draw(picture).text(centre, glyph, COLOURS[self.colour], _font(self.pixels), anchor="mm")
        return picture


def random_stimuli(count: int, rng: np.random.Generator) -> list[Stimulus]:
    """Classes in equal shares and random order, each with up to PICTURES_PER_CLASS pictures, repeated past that."""
    order = rng.permutation(len(CLASSES))
    distinct = min(count, PICTURES_PER_CLASS * len(CLASSES))
    pictures = [_random_stimulus(int(order[index % len(CLASSES)]), rng) for index in range(distinct)]
    return [pictures[index % distinct] for index in rng.permutation(count)]


def _random_stimulus(kind: int, rng: np.random.Generator) -> Stimulus:
    colour, place, size = (str(rng.choice(list(options))) for options in (COLOURS, PLACES, SIZES))
    x, y = (int(_OFFSET * side + rng.integers(-2, 3)) for side in PLACES[place])
    return Stimulus(kind, colour, place, size, x, y, SIZES[size] + int(rng.integers(-2, 3)))


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FA6S.__font_file__, pixels)
