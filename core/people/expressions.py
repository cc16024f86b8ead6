"""Which of a target's shape keys show each of a source's expressions: by name, or through the ARKit and VRM sets."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..maths.arrays import Array

Mix = Mapping[str, float]  # a weight for each name

_SIDE = re.compile(r"[._ -]([LR])$", re.IGNORECASE)
_NAMESPACE = re.compile(r"^.*[.:](?=[^\W\d])|^.*_(?=Fcl_)")  # "blendShape1.", "vrc.", and VRoid's material
# VRM 1.0's presets, under the names of VRM 0.x, VRoid Studio, VRChat and MMD.
_SYNONYMS = {
    "happy": "Joy Fcl_ALL_Joy",
    "angry": "Fcl_ALL_Angry",
    "sad": "Sorrow Fcl_ALL_Sorrow",
    "relaxed": "Fun Fcl_ALL_Fun",
    "surprised": "Fcl_ALL_Surprised",
    "aa": "A Fcl_MTH_A v_aa あ",
    "ih": "I Fcl_MTH_I v_ih い",
    "ou": "U Fcl_MTH_U v_ou う",
    "ee": "E Fcl_MTH_E v_e え",
    "oh": "O Fcl_MTH_O v_oh お",
    "blink": "Fcl_EYE_Close まばたき",
    "blinkLeft": "Fcl_EYE_Close_L",
    "blinkRight": "Fcl_EYE_Close_R",
}
# Each VRM preset as ARKit shapes, where * is both sides. The first of them is its cue, by which it is recognised.
_PRESETS: dict[str, Mix] = {
    "blinkLeft": {"eyeBlinkLeft": 1},
    "blinkRight": {"eyeBlinkRight": 1},
    "blink": {"eyeBlink*": 1},
    "aa": {"jawOpen": 1},
    "ih": {"mouthLowerDown*": 1, "mouthUpperUp*": 0.4, "jawOpen": 0.1},
    "ou": {"mouthPucker": 1, "jawOpen": 0.1},
    "ee": {"mouthStretch*": 1, "jawOpen": 0.25},
    "oh": {"mouthFunnel": 1, "jawOpen": 0.4},
    "happy": {"mouthSmile*": 1, "cheekSquint*": 0.6, "eyeSquint*": 0.4},
    "angry": {"browDown*": 1, "noseSneer*": 0.4, "mouthPress*": 0.4},
    "sad": {"mouthFrown*": 1, "browInnerUp": 0.8},
    "relaxed": {"mouthDimple*": 1, "mouthSmile*": 0.4},
    "surprised": {"eyeWide*": 1, "browOuterUp*": 0.8, "browInnerUp": 0.8},
    "lookUp": {"eyeLookUp*": 1},
    "lookDown": {"eyeLookDown*": 1},
    "lookLeft": {"eyeLookOutLeft eyeLookInRight": 1},
    "lookRight": {"eyeLookInLeft eyeLookOutRight": 1},
}


@dataclass(frozen=True)
class Shapes:
    """One mesh's shape keys."""

    names: Sequence[str]
    expressions: Mapping[str, Mix] = field(default_factory=dict)  # what a VRM file says that they make


def _plain(name: str) -> str:
    sided = _SIDE.sub(lambda side: "Left" if side[1] in "Ll" else "Right", name)
    return "".join(filter(str.isalnum, _NAMESPACE.sub("", sided))).casefold() or name


_MEANINGS = {_plain(name): preset.casefold() for preset, names in _SYNONYMS.items() for name in names.split()}


def meaning(name: str) -> str:
    """The same for "Blink_L", "blendShape1.blinkLeft" and "Fcl_EYE_Close_L"."""
    return _MEANINGS.get(_plain(name), _plain(name))


def _spelt_out(names: str) -> list[str]:
    spelt = (name.replace("*", side) for name in names.split() for side in ("Left", "Right"))
    return list(dict.fromkeys(map(meaning, spelt)))


_RECIPES = {
    meaning(preset): {shape: weight for names, weight in mix.items() for shape in _spelt_out(names)}
    for preset, mix in _PRESETS.items()
}
_CUES = {meaning(preset): _spelt_out(next(iter(mix))) for preset, mix in _PRESETS.items()}


def other_side(name: str) -> str:
    """Its meaning in a mirror."""
    return re.sub("^(left|right)|(left|right)$", lambda side: "right" if side[0] == "left" else "left", meaning(name))


def drive(expressions: Sequence[str], meshes: Sequence[Shapes]) -> Array:
    """(expressions, shapes): the weight that each expression gives each shape key, with the meshes' keys in order."""
    shapes = [name for mesh in meshes for name in mesh.names]
    known = _known_meanings(meshes)
    # A shape that the target has by name does not also count toward a preset.
    presets: dict[str, tuple[str, float]] = {}
    for preset, cues in _CUES.items():
        if preset in known and not any(cue in known or cue in presets for cue in cues):
            presets |= dict.fromkeys(cues, (preset, 1 / len(cues)))
    gains = np.zeros((len(expressions), len(shapes)), np.float32)
    for row, name in zip(gains, expressions, strict=True):
        if (meant := meaning(name)) in known:
            is_namesake = np.array([shape == name for shape in shapes])
            has_rival = any(other != name and meaning(other) == meant for other in expressions)
            row += is_namesake if has_rival and is_namesake.any() else known[meant]
            continue
        for shape, weight in _RECIPES.get(meant, {meant: 1}).items():
            if shape in known:
                row += weight * known[shape]
            elif shape in presets:
                row += weight * presets[shape][1] * known[presets[shape][0]]
    return gains


def _known_meanings(meshes: Sequence[Shapes]) -> dict[str, Array]:
    """The weights of all shapes that show each meaning. A VRM file's table overrules its shapes' names."""
    shapes = [(mesh, name) for mesh in meshes for name in mesh.names]
    by_name: dict[str, Array] = {}
    by_table: dict[str, Array] = {}
    for column, (mesh, name) in enumerate(shapes):
        by_name.setdefault(meaning(name), np.zeros(len(shapes)))[column] = 1
        for expression, mix in mesh.expressions.items():
            if name in mix:
                by_table.setdefault(meaning(expression), np.zeros(len(shapes)))[column] = mix[name]
    return by_name | by_table


def expression_of(shape: str, mesh: Shapes) -> str:
    """The expression that a VRM file makes of this shape alone, or else the shape's name."""
    return next((name for name, mix in mesh.expressions.items() if list(mix) == [shape]), shape)
