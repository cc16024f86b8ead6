"""What a clip holds besides its joints' rotations."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..anatomy.anatomy import Anatomy
from ..rig.armature import Rig, Take
from .props import Prop, read_props
from .stretch import Stretch, read_stretch


@dataclass(frozen=True, eq=False)
class Extras:
    """In the upright world."""

    stretch: Stretch
    props: tuple[Prop, ...]

    def cut(self, frames: slice) -> Extras:
        return Extras(
            replace(self.stretch, scales=self.stretch.scales[frames], slides=self.stretch.slides[frames]),
            tuple(replace(prop, grips=prop.grips.cut(frames)) for prop in self.props),
        )


def read_extras(rig: Rig, body: Anatomy, take: Take) -> Extras:
    """`rig` and `take` are as the scene has them."""
    stretch = read_stretch(rig, take, body.hips)
    stretch = replace(stretch, axes=body.upright @ stretch.axes, slides=stretch.slides @ body.upright.T)
    return Extras(stretch, tuple(read_props(rig, body, take)))
