"""Converting a vector on a source bone to one on the target's bone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..correspondence.mapping import Mapping


def link_of(mapping: Mapping, joint: int) -> int | None:
    """The link that drives this joint of the target, or the nearest one above it."""
    links = {link.target: number for number, link in enumerate(mapping.links)}
    return next((links[above] for above in mapping.target.skeleton.lineage(joint)[::-1] if above in links), None)


@dataclass(frozen=True, eq=False)
class BoneFrames:
    mapping: Mapping
    corrections: Array  # (links, 3, 3)
    mirror: bool = False

    def source_of(self, joint: int) -> int:
        """The source joint to read for this one: its twin if the clip is mirrored."""
        return int(self.mapping.source.twins[joint]) if self.mirror else joint

    def in_stance(self, joint: int) -> Array:
        """(3, 3): from the source's stance to that of this joint of the target."""
        link = link_of(self.mapping, joint)
        return (rot.IDENTITY if link is None else self.corrections[link].T) @ rot.about_z(self.mapping.yaw)

    def at_rest(self, source_joint: int, joint: int) -> Array:
        """(3, 3): from a source joint's rest pose to a target joint's. With `mirror` it is a reflection."""
        source = self.mapping.source
        reflection = rot.IDENTITY - 2 * self.mirror * np.outer(source.left, source.left)
        return self.mapping.target.stance[joint].T @ self.in_stance(joint) @ reflection @ source.stance[source_joint]
