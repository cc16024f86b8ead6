"""A robot's file, in either format."""

from __future__ import annotations

from pathlib import Path

from ..errors import UserError
from .description import MAX_BODIES, MAX_SHAPES, Description
from .mjcf import read_mjcf
from .urdf import read_urdf
from .xml_file import Unreadable, parse

ROBOT_SUFFIXES = (".urdf", ".xml", ".mjcf")


def read_description(path: Path) -> Description:
    """The root element says which format it is, since both are saved as .xml."""
    root = parse(path)
    try:
        if root.tag not in ("robot", "mujoco"):
            raise Unreadable(f"starts with <{root.tag[:40]}>, and not with URDF's <robot> or MJCF's <mujoco>")
        found = read_urdf(root, path) if root.tag == "robot" else read_mjcf(root, path)
        _check(found)
    except Unreadable as error:
        raise UserError(f'"{path.name}" {error}.') from None
    return found


def _check(found: Description) -> None:
    if not found.columns:
        raise Unreadable("has no moving joint")
    if len(found.bodies) > MAX_BODIES:
        raise Unreadable(f"has {len(found.bodies):,} bodies, and the limit is {MAX_BODIES:,}")
    if (count := sum(len(body.solids + body.visuals) for body in found.bodies)) > MAX_SHAPES:
        raise Unreadable(f"has {count:,} shapes, and the limit is {MAX_SHAPES:,}")
    for name in found.mimics:
        line = [name]
        while line[-1] in found.mimics:
            if (leader := found.mimics[line[-1]].leader) in line:
                raise Unreadable(f'has the joint "{leader}" mimic itself')
            line.append(leader)
        if line[-1] not in found.columns:
            raise Unreadable(f'has no moving joint "{line[-1]}", which "{line[-2]}" mimics')
