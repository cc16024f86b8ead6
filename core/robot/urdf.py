"""Reading URDF."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .description import GREY, MAX_BODIES, Body, Description, Form, Joint, Mimic, Shape, placed, point_in
from .xml_file import Unreadable, check_unique, direction, is_file, number, numbers

_MOVING = ("revolute", "continuous", "prismatic")
_FOLDERS_UP = 4  # how far above the file a package is looked for


def read_urdf(robot: Element, path: Path) -> Description:
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise Unreadable("holds xacro macros, so run xacro on it first")
    # Only direct children: a <transmission> holds <joint> elements too.
    links, joints = robot.findall("link"), robot.findall("joint")
    if len(links) > MAX_BODIES:
        raise Unreadable(f"has {len(links):,} links, and the limit is {MAX_BODIES:,}")
    for elements, what in ((links, "links"), (joints, "joints")):
        check_unique(map(_name, elements), what)
    by_name = {_name(link): link for link in links}
    root, below = _tree(by_name, joints)
    colours = {_name(material): material for material in robot.iter("material") if material.find("color") is not None}
    bodies: list[Body] = []
    pending: list[tuple[str, int, Array, Element | None]] = [(root, -1, np.eye(4), None)]
    while pending:
        name, parent, place, joint = pending.pop()
        link = by_name[name]
        solids, visuals = (
            tuple(
                _shape(element, place, path, colours)
                for element in link.findall(tag)
                if element.find("geometry/*") is not None
            )
            for tag in ("collision", "visual")
        )
        mass, centre = number(_attributes(link, "inertial/mass"), "value", 0), _origin(link, "inertial/origin")[:3, 3]
        moving = None if joint is None else _joint(joint, place)
        bodies.append(Body(name, parent, moving, solids, visuals, mass, point_in(place, centre)))
        pending += [
            (_end(child, "child"), len(bodies) - 1, place @ _origin(child), child) for child in below[name][::-1]
        ]
    moving_joints = [joint for joint in joints if joint.get("type") in _MOVING]
    mimics = {
        _name(joint): Mimic(mimic.get("joint", ""), number(mimic, "multiplier", 1), number(mimic, "offset", 0))
        for joint in moving_joints
        if (mimic := _attributes(joint, "mimic"))
    }
    return Description(robot.get("name") or path.stem, tuple(bodies), tuple(map(_name, moving_joints)), mimics)


def _name(element: Element) -> str:
    return element.get("name", "")


def _attributes(element: Element, tag: str) -> dict[str, str]:
    found = element.find(tag)
    return {} if found is None else found.attrib


def _end(joint: Element, which: str) -> str:
    return _attributes(joint, which).get("link", "")


def _tree(links: dict[str, Element], joints: list[Element]) -> tuple[str, dict[str, list[Element]]]:
    """The root link, and the joints that hang from each link."""
    below: dict[str, list[Element]] = defaultdict(list)
    held: dict[str, str] = {}
    for joint in joints:
        parent, child = _end(joint, "parent"), _end(joint, "child")
        if missing := [name for name in (parent, child) if name not in links]:
            raise Unreadable(f'has no link "{missing[0]}", which the joint "{_name(joint)}" names')
        if child in held:
            raise Unreadable(
                f'closes a loop with the joints "{held[child]}" and "{_name(joint)}", which is not supported'
            )
        held[child] = _name(joint)
        below[parent].append(joint)
    roots = [name for name in links if name not in held]
    reached = list(roots)
    for name in reached:
        reached += [_end(joint, "child") for joint in below[name]]
    if looped := [held[name] for name in held.keys() - set(reached)]:
        raise Unreadable(f'closes a loop with the joint "{min(looped)}", which is not supported')
    if not roots:
        raise Unreadable("has no links")
    if len(roots := [name for name in roots if below[name]] or roots[:1]) > 1:
        raise Unreadable(f'has two root links, "{roots[0]}" and "{roots[1]}"')
    # The root is free anyway, and a floating joint from the world only says so.
    if len(first := below[roots[0]]) == 1 and first[0].get("type") == "floating":
        return _end(first[0], "child"), below
    return roots[0], below


def _origin(element: Element, tag: str = "origin") -> Array:
    origin = _attributes(element, tag)
    return placed(rot.from_euler(numbers(origin, "rpy", (0, 0, 0)), "XYZ"), numbers(origin, "xyz", (0, 0, 0)))


def _joint(joint: Element, place: Array) -> Joint | None:
    name, kind, limit = _name(joint), joint.get("type"), _attributes(joint, "limit")
    if kind == "fixed":
        return None
    if kind not in _MOVING:
        raise Unreadable(f'has the {kind or "untyped"} joint "{name}", which is not supported')
    axis = direction(numbers(_attributes(joint, "axis"), "xyz", (1, 0, 0)), f'the joint "{name}"')
    low, high, speed = (number(limit, key, 0, is_bound=True) for key in ("lower", "upper", "velocity"))
    if kind == "continuous" or low == high == 0:  # CAD exporters write zeros where nothing was filled in
        low, high = -np.inf, np.inf
    if low > high:
        raise Unreadable(f'gives the joint "{name}" a lower limit above its upper one')
    return Joint(
        name, kind == "prismatic", place[:3, 3], place[:3, :3] @ axis, low, high, speed if speed > 0 else np.inf
    )


def _shape(element: Element, link_place: Array, path: Path, colours: dict[str, Element]) -> Shape:
    geometry, place = element.findall("geometry/*")[0], link_place @ _origin(element)
    named = colours.get(_attributes(element, "material").get("name", ""))
    given = _attributes(element, "material/color") or ({} if named is None else _attributes(named, "color"))
    colour = tuple(numbers(given, "rgba", GREY).tolist()) if given else None
    sizes = geometry.attrib
    radius, length = number(sizes, "radius", 0), number(sizes, "length", 0)
    if geometry.tag == "mesh":
        file = _mesh_file(sizes.get("filename", ""), path)
        return Shape(Form.MESH, place, numbers(sizes, "scale", (1, 1, 1)), file, colour)
    if geometry.tag == "box":
        return Shape(Form.BOX, place, numbers(sizes, "size", (0, 0, 0)) / 2, colour=colour)
    if geometry.tag == "sphere":
        return Shape(Form.SPHERE, place, np.full(3, radius), colour=colour)
    if geometry.tag in ("cylinder", "capsule"):
        return Shape(Form(geometry.tag), place, np.array([radius, radius, length / 2]), colour=colour)
    raise Unreadable(f"has a <{geometry.tag}> shape, which is not supported")


def _mesh_file(name: str, path: Path) -> Path:
    """Users rename and flatten packages, so the longest end of the name that exists near the file counts."""
    given = Path(name.replace("\\", "/").split("://")[-1])
    folders = path.resolve().parents[:_FOLDERS_UP]
    places = (folder.joinpath(*given.parts[n:]) for n in range(len(given.parts)) for folder in folders)
    return next((place for place in places if is_file(place)), folders[0] / given)
