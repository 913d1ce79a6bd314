"""The live link: `sending.send` turns trials into packets as they happen, and `receiving.receive` reads them."""

from collections.abc import Callable

# Takes a line about the link. Warnings would hide a repeated line and remember every distinct one for ever.
Tell = Callable[[str], None]
