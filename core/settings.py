"""What the animator chooses. `docs/method.md` explains each."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class GaitChoice(StrEnum):
    """Whose steps the target takes."""

    AUTO = "AUTO"
    SOURCE = "SOURCE"
    OWN = "OWN"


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
    gait: str = GaitChoice.AUTO
    exaggeration: float = 1.0
    follow_through: float = 1.0
    variation: float = 0.0
    seed: int = 0
    loop: str = "AUTO"  # AUTO, ON, OFF
    keys_only: bool = False
    mirror: bool = False
    smooth_jitter: float = 0.0
    root_motion: str = "SOURCE"  # SOURCE, IN_PLACE, EXAMPLES
    root_carrier: str = "ROOT"  # ROOT, HIPS, OBJECT
    keep_facing: bool = False
    plant_feet: bool = True
    source_facing: str = "AUTO"  # AUTO, NEG_Y, POS_Y, NEG_X, POS_X
    target_facing: str = "AUTO"
    floor_offset: float = 0.0
    stride_scale: float = 1.0
    neutral: str = "AUTO"  # AUTO, DIRECTIONS, AVERAGE, FRAME
    neutral_frame: int = 0  # counted from the source's first frame
    method: str = "FULL"  # FULL, PAPER
    copy_back: bool = False
    patch_size: int = 11
    alpha: float = 0.85
    rounds: int = 3
