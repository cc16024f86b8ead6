"""What the animator chooses. `docs/method.md` explains each."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import StrEnum


class GaitChoice(StrEnum):
    """Whose steps the target takes."""

    AUTO = "AUTO"
    SOURCE = "SOURCE"
    OWN = "OWN"  # the target's


class LoopMode(StrEnum):
    """Whether a clip is a cycle."""

    AUTO = "AUTO"  # if its ends match
    ON = "ON"
    OFF = "OFF"
    ROUGH = "ROUGH"  # if it ends near its start. The animator cannot choose this


class RootMotion(StrEnum):
    """Where the target's path comes from."""

    SOURCE = "SOURCE"
    IN_PLACE = "IN_PLACE"
    EXAMPLES = "EXAMPLES"


class RootCarrier(StrEnum):
    """What the travel is keyed on."""

    ROOT = "ROOT"
    HIPS = "HIPS"
    OBJECT = "OBJECT"


class Axis(StrEnum):
    """A direction in the world."""

    AUTO = "AUTO"  # found from the rig
    POS_X = "POS_X"
    NEG_X = "NEG_X"
    POS_Y = "POS_Y"
    NEG_Y = "NEG_Y"
    POS_Z = "POS_Z"
    NEG_Z = "NEG_Z"


class NeutralPose(StrEnum):
    """Which pose of the source maps to the target's usual pose."""

    AUTO = "AUTO"
    DIRECTIONS = "DIRECTIONS"
    AVERAGE = "AVERAGE"
    FRAME = "FRAME"


class Method(StrEnum):
    FULL = "FULL"
    PAPER = "PAPER"  # matching alone, as published


@dataclass(frozen=True)
class Pair:
    """Two joints, by index into their skeletons."""

    source: int
    target: int
    weight: float = 1.0
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # a rotation vector, in the target's rest pose
    exaggeration: float = 1.0  # multiplies the clip's


@dataclass(frozen=True)
class Settings:
    follow: float = 0.85
    gait: GaitChoice = GaitChoice.AUTO
    exaggeration: float = 1.0
    follow_through: float = 1.0
    variation: float = 0.0
    seed: int = 0
    loop: LoopMode = LoopMode.AUTO
    keys_only: bool = False
    mirror: bool = False
    smooth_jitter: float = 0.0
    root_motion: RootMotion = RootMotion.SOURCE
    root_carrier: RootCarrier = RootCarrier.ROOT
    keep_facing: bool = False
    plant_feet: bool = True
    source_facing: Axis = Axis.AUTO
    target_facing: Axis = Axis.AUTO
    floor_offset: float = 0.0
    stride_scale: float = 1.0
    neutral: NeutralPose = NeutralPose.AUTO
    neutral_frame: int = 0  # counted from the source's first frame
    method: Method = Method.FULL
    copy_back: bool = False
    patch_size: int = 11
    alpha: float = 0.85
    rounds: int = 3

    def __post_init__(self) -> None:
        """Blender's properties and stored set-ups give each mode as a string."""
        for field in fields(self):
            if isinstance(field.default, StrEnum):
                object.__setattr__(self, field.name, type(field.default)(getattr(self, field.name)))
