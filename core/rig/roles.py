"""What a bone is, going by its name: Mixamo, CMU, Rigify, Unreal, VRM, 3ds Max Biped, SMPL and their like."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from .names import telling_words
from .sides import side_of

LEG = ("thigh", "shin", "foot", "toe")
ARM = ("collar", "upper arm", "forearm", "hand")
FINGERS = ("thumb", "index", "middle", "ring", "little")
ACCESSORIES = ("jaw", "tongue", "eye", "ear", "breast", "socket")  # outside the limbs, and paired by name alone

_CENTRE_WORDS = {
    "hips": "hips hip pelvis",
    "spine": "spine lowerback abdomen waist",
    "chest": "chest upperchest thorax",
    "neck": "neck lowerneck upperneck",
    "head": "head skull",
    "tail": "tail tailbase",
    "jaw": "jaw lowerjaw jawlower jawroot facejaw mandible chin lowermouth mouthlower",
    "tongue": "tongue",
}
_SIDED_WORDS = {
    "thigh": "thigh upleg upperleg legupper femur",
    "shin": "shin calf knee lowerleg leglower lowleg downleg tibia",
    "foot": "foot feet",
    "ankle": "ankle",
    "hip": "hip",
    "leg": "leg",
    "toe": "toe toes toebase ball",
    "collar": "collar clavicle",
    "shoulder": "shoulder",
    "upper arm": "upperarm uparm armupper arm humerus shldr",
    "forearm": "forearm lowerarm armlower lowarm elbow radius",
    "wrist": "wrist",
    "hand": "hand palm fist",
    "wing": "wing",
    "thumb": "thumb",
    "index": "index",
    "middle": "middle mid",
    "ring": "ring",
    "little": "little pinky pinkie",
    "eye": "eye eyeball faceeye",
    "ear": "ear",
    "breast": "breast bust",
    "socket": "socket prop weapon item handslot handsocket sockethand handprop prophand weaponsocket handattach",
}
# What a word says of the whole chain that its bone is on.
_CHAIN_WORDS = {
    "leg": "leg legs upleg thigh femur shin calf knee tibia ankle hock foot feet hoof paw 足 足首 ひざ",
    "arm": "arm forearm upperarm humerus shldr elbow wrist hand fist 腕 ひじ 手首",
    "wing": "wing fin flipper",
    "trim": "ear antenna antennae antler horn tusk whisker feeler eye brow lid lip cheek nose jaw mandible fang "
    "pincer hair skirt coat cape cloth sleeve ribbon breast bust pole target socket 髪 スカート 袖",
}
_CHAINS = {word: kind for kind, words in _CHAIN_WORDS.items() for word in words.split()}
_CENTRE = {word: part for part, words in _CENTRE_WORDS.items() for word in words.split()}
_SIDED = {word: part for part, words in _SIDED_WORDS.items() for word in words.split()}
_FINGER = re.compile(r"(?:hand|finger|f)?(thumb|index|middle|mid|ring|little|pinky|pinkie)(?:finger)?")
_BIPED_FINGER = re.compile(r"finger([0-4])\d?(?!\d)", re.IGNORECASE)
_KNUCKLE = re.compile("proximal|intermediate|medial|distal")


@dataclass(frozen=True)
class Role:
    part: str
    side: int


@lru_cache(maxsize=4)
def _telling(names: tuple[str, ...]) -> list[list[str]]:
    return telling_words(names, lambda word: word in _CENTRE or word in _SIDED or word in _CHAINS)


def _word(name: str, words: list[str]) -> str:
    """The part that one name says by itself."""
    letters = "".join(words[words[:1] == ["b"] :])
    if not side_of(name):
        return _CENTRE.get(letters, "")
    if letters == "finger" and (numbered := _BIPED_FINGER.search(name)):
        return FINGERS[int(numbered.group(1))]
    if finger := _FINGER.fullmatch(_KNUCKLE.sub("", letters)):
        return _SIDED[finger.group(1)]
    return _SIDED.get(letters, "")


def chain_kinds(names: Sequence[str]) -> list[str]:
    """What each name says of its chain: leg, arm, wing, trim (an ear, a coat, a helper), or nothing."""
    found = ([_CHAINS[word] for word in words if word in _CHAINS] for words in _telling(tuple(names)))
    return ["trim" if "trim" in kinds else kinds[0] if kinds else "" for kinds in found]


def roles_of(names: Sequence[str]) -> list[Role | None]:
    """Each bone's role. Some words depend on the rest of the rig: SMPL's shoulder is an upper arm, its foot a toe."""
    words = list(map(_word, names, _telling(tuple(names))))
    has = set(words)
    meanings = {
        "hip": "" if "thigh" in has else "thigh",
        "leg": "shin" if "thigh" in has and "shin" not in has else "thigh" if has & {"shin"} else "",
        "shoulder": "collar" if "upper arm" in has else "upper arm" if "forearm" in has else "",
        "ankle": "foot",
        "foot": "toe" if "ankle" in has and "toe" not in has else "foot",
        "wrist": "hand",
    }
    parts = [meanings.get(word, word) for word in words]
    return [Role(part, side_of(name)) if part else None for name, part in zip(names, parts, strict=True)]


def bone_for_role(names: Sequence[str], wanted: str) -> str | None:
    """The bone with a role written as Rokoko writes it, such as `leftUpLeg`. Parents must come first."""
    role = roles_of([wanted, "LeftUpLeg", "LeftArm"])[0]  # read as on a Mixamo-like rig
    found = [name for name, each in zip(names, roles_of(names), strict=True) if role and each == role]
    if not found and role == Role("chest", 0):
        return next(
            (n for n, each in zip(names[::-1], roles_of(names)[::-1], strict=True) if each == Role("spine", 0)), None
        )
    knuckle = 2 if wanted.endswith("Distal") else 1 if wanted.endswith("Medial") else 0
    return found[knuckle] if knuckle < len(found) else None
