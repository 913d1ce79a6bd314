"""The paper's rule for fusing a label and a caption into one prompt."""

import re

_NOT_NOUNS = re.compile(
    "an?|the|and|or|of|in|on|at|to|for|with|by|from|up|its?|is|are|"
    "big|large|giant|great|small|little|black|white|gr[ae]y|red|green|blue|yellow|brown|pink|purple"
)


def fuse(label: str, caption: str | None) -> str:
    """The caption where it shares a noun with the label; otherwise the label."""
    return caption if caption and _nouns(label) & _nouns(caption) else label


def _nouns(text: str) -> set[str]:
    """Stems of the words that may be nouns. A label is a noun phrase, so few of its words are anything else."""
    words = re.findall(r"[^\W\d_]{2,}", text.casefold())
    return {_stem(word) for word in words if not _NOT_NOUNS.fullmatch(word)}


def _stem(word: str) -> str:
    """One spelling for a singular and its regular plural."""
    word = re.sub(r"ies$|(?<=[^aeiou])(y|ie)$", "i", word)
    return re.sub(r"(?<=[sxzho])e$", "", re.sub(r"(?<![su])s$", "", word))
