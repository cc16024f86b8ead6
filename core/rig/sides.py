"""Left and right, as bone names spell them."""

from __future__ import annotations

import re
from functools import lru_cache

LEFT, CENTRE, RIGHT = 1, 0, -1

# Names run together in lower case (`lfemur`, `rhand`) are sided only before one of these, so `leg` and `root` are not.
_PARTS = (
    "hip|femur|tibia|thigh|shin|calf|knee|ankle|foot|toe|leg|upleg|clavicle|collar|shoulder|humerus|radius|elbow"
    "|upperarm|forearm|arm|wrist|hand|finger|thumb|wing|eye"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[左右]")
# Each finds the mark within one word. The surest spelling comes first.
_MARKS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?i)^(left|right|左|右)$",
        r"(?i)^(l|r)$",
        r"(?i)^(left|right)(?!over|ing)",
        rf"(?i)(?:{_PARTS})s?(left|right)$",
        rf"(?i)^(l|r)(?:{_PARTS})",
        r"^(Lf|Rt|lf|rt)$",
        r"^(?:[FBH]|[FI]K)(L|R)$",  # front, back and hind legs, and controls
        r"^(L|R)[FBH]$",
    )
)
_OPPOSITES = {"left": "right", "l": "r", "lf": "rt", "左": "右"}
_LEFT_MARKS = frozenset(_OPPOSITES)
_OPPOSITES |= {right: left for left, right in _OPPOSITES.items()}


@lru_cache(maxsize=8192)
def _mark(name: str) -> tuple[int, int] | None:
    """Where the name says its side. A namespace such as `mixamorig:` says nothing."""
    words = list(_WORD.finditer(name, max(name.rfind(":"), name.rfind("|")) + 1))
    for pattern in _MARKS:
        for word in reversed(words):
            if found := pattern.search(word.group()):
                return word.start() + found.start(1), word.start() + found.end(1)
    return None


def side_of(name: str) -> int:
    """+1 for a left bone, -1 for a right one, 0 if the name does not say."""
    if (mark := _mark(name)) is None:
        return CENTRE
    return LEFT if name[mark[0] : mark[1]].lower() in _LEFT_MARKS else RIGHT


def mirror_name(name: str) -> str | None:
    """The name spelt for the other side, whether or not such a bone exists."""
    if (mark := _mark(name)) is None:
        return None
    start, end = mark
    spelt = name[start:end]
    other = _OPPOSITES[spelt.lower()]
    if spelt.isupper():
        other = other.upper()
    elif spelt[0].isupper():
        other = other.capitalize()
    return name[:start] + other + name[end:]


def without_side(name: str) -> str:
    """The name with a space in place of its side."""
    if (mark := _mark(name)) is None:
        return name
    return f"{name[: mark[0]]} {name[mark[1] :]}"
