"""Finding a bone by a name that a person or another tool wrote."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from .sides import CENTRE, LEFT, RIGHT, side_of, without_side

# A namespace, or what Mixamo, Rigify, 3ds Max, VRM, Character Creator and the SMPL rigs put before every bone.
_PREFIX = re.compile(
    r"^(?:.*[:|])?(?:mixamorig\d*|def(?=[\W_])|bip\d+(?=[\W_]+\w)|j_bip(?:_c(?=_))?|cc_base|[fm]_avg)?", re.IGNORECASE
)
_EXPORTER_MARKS = re.compile(r"^b_|(?<=\d)_\d+$")  # b_LeftLeg01_015
_RESEARCH_SUFFIX = re.compile(r"__[A-Za-z0-9]{3}$")  # the Motion2Motion research code's BVH files
_END_MARKER = re.compile(r"(_end|_End|Nub|_leaf)(_[lrLR])?$")
_DRESS = re.compile("hair|skirt|coat|cape|cloth|sleeve|ribbon|j_sec|髪|スカート|袖", re.IGNORECASE)
_SECONDARY = re.compile(_DRESS.pattern + "|twist|(?<![a-z])ear(?![a-z])|捩", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_SHARED = 0.6  # of a rig's names: a word that so many start or end with tells no bone from another


def words_of(name: str) -> list[str]:
    """In lower case, without the side, the numbers and what an exporter added."""
    return [word.lower() for word in _WORD.findall(without_side(bare(name)))]


def telling_words(names: Sequence[str], is_meaningful: Callable[[str], bool]) -> list[list[str]]:
    """Each name's words, less the prefixes and suffixes that most of the rig shares, such as `_JNT`."""
    names_words = [words_of(name) for name in names]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while counts := Counter(words[end] for words in names_words if len(words) > 1).most_common(1):
            tag, count = counts[0]
            if count < max(_SHARED * len(names), 3) or is_meaningful(tag):
                break
            names_words = [words[rest] if len(words) > 1 and words[end] == tag else words for words in names_words]
    return names_words


def is_end_marker(name: str) -> bool:
    """Whether it is a bone that an exporter added to mark the end of a chain."""
    return bool(_END_MARKER.search(name))


def sounds_like_dress(name: str) -> bool:
    """Whether the name suggests hair or clothing."""
    return bool(_DRESS.search(name))


def sounds_secondary(name: str) -> bool:
    """Whether the name suggests hair, clothing or a twist bone. It is a hint, to be weighed with the shape."""
    return bool(_SECONDARY.search(name))


def bare(name: str) -> str:
    """The name without what an exporter added to it."""
    return _RESEARCH_SUFFIX.sub("", _PREFIX.sub("", name.strip(), count=1)).lstrip("-_. ")


def shortened(name: str, room: int) -> str:
    """The name in `room` characters. It keeps its side and its end, where a limb's bones differ."""
    name = bare(name) or name
    if len(name) <= room:
        return name
    side = {LEFT: " L", RIGHT: " R", CENTRE: ""}[side_of(name)]
    words = re.findall(r"[^\W_]+", _EXPORTER_MARKS.sub("", without_side(name)))
    stem, room = "".join(word[0].upper() + word[1:] for word in words), room - len(side)
    if len(stem) > room:
        start = room // 4
        stem = f"{stem[:start]}…{stem[len(stem) - max(room - start - 1, 1) :]}"
    return stem + side


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _without_namespace(name: str) -> str:
    return _RESEARCH_SUFFIX.sub("", re.split("[:|]", _folded(name))[-1])


def _unpunctuated(name: str) -> str:
    """File formats swap dots, spaces and underscores freely. Only `1_1` against `11` needs them."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", re.sub(r"[\W_]+", "_", _without_namespace(name)))


def plain(name: str) -> str:
    """The name without prefixes, case or punctuation, for comparing two spellings."""
    return _unpunctuated(bare(name))


class BoneFinder:
    """Tries the strictest reading first, so `thigh.L` is never taken for `DEF-thigh.L` on a rig that has both."""

    _READINGS: tuple[Callable[[str], str], ...] = (str, _folded, _without_namespace, _unpunctuated, plain)

    def __init__(self, names: Iterable[str]) -> None:
        self._tables: list[dict[str, list[str]]] = [defaultdict(list) for _ in self._READINGS]
        for name in names:
            for reading, table in zip(self._READINGS, self._tables, strict=True):
                table[reading(name)].append(name)

    def matches(self, written: str) -> list[str]:
        """The bones it may mean: none if it is unknown, several if it is ambiguous."""
        for reading, table in zip(self._READINGS, self._tables, strict=True):
            if (key := reading(written)) and key in table:
                return table[key]
        return []
