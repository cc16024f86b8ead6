"""Reading MJCF, MuJoCo's format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .description import GREY, MAX_BODIES, Body, Description, Form, Joint, Mimic, Shape, placed, point_in
from .xml_file import Unreadable, all_numbers, check_depth, check_unique, direction, is_file, number, numbers, parse

Attributes = dict[str, str]
_ORIENTATIONS = ("quat", "euler", "axisangle", "xyaxes", "zaxis")
_GENERATORS = ("attach", "replicate", "composite", "flexcomp")
_STANDING_KEYS = ("home", "stand", "standing")
_MAX_INCLUDES = 200
_WATER = 1000.0  # kg/m³, MuJoCo's default density
_VOLUMES = {Form.BOX: 8.0, Form.CYLINDER: 2 * np.pi, Form.CAPSULE: 2 * np.pi}  # over the product of the half sizes


def read_mjcf(model: Element, path: Path) -> Description:
    _paste_includes(model, path)
    check_depth(model)
    return _Reader(model, path).description()


def _paste_includes(model: Element, path: Path) -> None:
    """As in MuJoCo, no file may be included twice. That rules out cycles, and includes that multiply."""
    seen, pending = {path.resolve()}, [model]
    folders: dict[Element, Path] = {}  # of the file that each <include> came from
    while pending:
        parent = pending.pop()
        while includes := [child for child in parent if child.tag == "include"]:
            name, at = includes[0].get("file", ""), list(parent).index(includes[0])
            file = path.parent / name
            file = file if is_file(file) else folders.get(includes[0], path.parent) / name
            if not is_file(file):
                raise Unreadable(f'includes "{name}", which is not there')
            if file.resolve() in seen:
                raise Unreadable(f'includes "{name}" in itself, or more than once')
            if len(seen) > _MAX_INCLUDES:
                raise Unreadable(f"includes more than {_MAX_INCLUDES} files")
            seen.add(file.resolve())
            pasted = parse(file)
            folders |= dict.fromkeys(pasted.iter("include"), file.parent)
            parent[at : at + 1] = list(pasted)
        pending += parent


def _overlaid(under: Attributes, over: Attributes) -> Attributes:
    """An orientation replaces one of any kind, and a short size keeps the rest of the one that it inherits."""
    if any(key in over for key in _ORIENTATIONS):
        under = {key: text for key, text in under.items() if key not in _ORIENTATIONS}
    sizes = over.get("size", "").split()
    return under | over | {"size": " ".join(sizes + under.get("size", "").split()[len(sizes) :])}


class _Reader:
    def __init__(self, model: Element, path: Path) -> None:
        self.model, self.path = model, path
        self.compiler = {key: text for section in model.findall("compiler") for key, text in section.items()}
        self.radians = 1.0 if self.compiler.get("angle") == "radian" else np.pi / 180
        self.classes: dict[str, dict[str, Attributes]] = {"main": {}}
        for section in model.findall("default"):
            self._read_class(section, "main", "main")
        meshes = [self._attributes(mesh, "main") for mesh in model.findall("asset/mesh")]
        self.meshes = {mesh.get("name") or Path(mesh.get("file", "")).stem: mesh for mesh in meshes}
        self.materials = {material.get("name"): material.attrib for material in model.findall("asset/material")}
        # A shape that collides with nothing by default may still be named in a pair.
        self.paired = {pair.get(key) for pair in model.findall("contact/pair") for key in ("geom1", "geom2")} - {None}
        self.bodies: list[Body] = []

    def _read_class(self, element: Element, name: str, parent: str) -> None:
        defaults = self.classes[name] = dict(self.classes[parent])
        for child in (child for child in element if child.tag != "default"):
            defaults[child.tag] = _overlaid(defaults.get(child.tag, {}), child.attrib)
        for child in element.findall("default"):
            self._read_class(child, child.get("class", name), name)

    def _attributes(self, element: Element, inherited: str) -> Attributes:
        if (name := element.get("class", inherited)) not in self.classes:
            raise Unreadable(f'has no default class "{name}"')
        return _overlaid(self.classes[name].get(element.tag, {}), element.attrib)

    def description(self) -> Description:
        if self.compiler.get("coordinate") == "global":
            raise Unreadable('has coordinate="global", which is not supported')
        worlds = self.model.findall("worldbody")
        for tag in _GENERATORS:
            if any(world.find(f".//{tag}") is not None for world in worlds):
                raise Unreadable(f"uses <{tag}>, which is not supported, so save the compiled model from MuJoCo")
        tops = [found for world in worlds for found in self._held(world, np.eye(4), "main") if found[0].tag == "body"]
        if not tops:
            raise Unreadable("has no body")
        # Any other is scenery, such as a ball or a table.
        root, frame, inherited = max(tops, key=lambda top: len(top[0].findall(".//joint")))
        if (count := len(root.findall(".//body")) + len(root.findall(".//joint")) // 2) > 2 * MAX_BODIES:
            raise Unreadable(f"has about {count:,} bodies, and the limit is {MAX_BODIES:,}")
        self._read_body(root, -1, np.eye(4), inherited)
        joints = [body.joint for body in self.bodies if body.joint]
        check_unique((joint.name for joint in joints), "joints")
        excluded = frozenset(
            frozenset((pair.get("body1", ""), pair.get("body2", ""))) for pair in self.model.findall("contact/exclude")
        )
        keyframe, upright = self._keyframe(joints, root is tops[0][0])
        upright = (frame @ self._place(root.attrib))[:3, :3] if upright is None else upright
        name, columns = self.model.get("model") or self.path.stem, tuple(joint.name for joint in joints)
        found = Description(name, tuple(self.bodies), columns, self._mimics(joints), excluded, keyframe, upright)
        return replace(found, ignored=tuple(self._limited_tendons()))

    def _limited_tendons(self) -> Iterator[str]:
        for tendon in self.model.findall("tendon/*"):
            given = self.classes.get(tendon.get("class", "main"), {}).get("tendon", {}) | tendon.attrib
            if "range" in given and given.get("limited") != "false":
                yield tendon.get("name") or tendon.tag

    def _held(self, parent: Element, place: Array, inherited: str) -> Iterator[tuple[Element, Array, str]]:
        """Its children, and those of its <frame> elements, each with the frame and the class that it is in."""
        for child in parent:
            if child.tag == "frame":
                yield from self._held(child, place @ self._place(child.attrib), child.get("childclass", inherited))
            else:
                yield child, place, inherited

    def _read_body(self, element: Element, parent: int, place: Array, inherited: str) -> None:
        name = element.get("name") or f"body_{len(self.bodies)}"
        held = list(self._held(element, place, element.get("childclass", inherited)))
        joints: list[Joint] = []
        solids: list[Shape] = []
        visuals: list[Shape] = []
        masses = []
        for child, frame, default in held:
            if child.tag in ("joint", "freejoint"):
                attributes = self._attributes(child, default) | ({"type": "free"} if child.tag == "freejoint" else {})
                if attributes.get("type") != "free" or parent >= 0:
                    joints.append(self._joint(attributes, frame, f"{name}_joint_{len(joints)}"))
            elif child.tag == "geom":
                shape = self._shape(attributes := self._attributes(child, default), frame)
                collides = number(attributes, "contype", 1) or number(attributes, "conaffinity", 1)
                (solids if collides or attributes.get("name") in self.paired else visuals).append(shape)
                volume = _VOLUMES.get(shape.form, 4 * np.pi / 3) * shape.size.prod() * (shape.form != Form.MESH)
                masses.append((number(attributes, "mass", volume * number(attributes, "density", _WATER)), shape.place))
        if parent < 0 and joints:
            raise Unreadable(
                f'holds its root body by the joint "{joints[0].name}", where it needs a free joint or none'
            )
        masses = [
            (number(child.attrib, "mass", 0), frame @ self._place(child.attrib))
            for child, frame, _ in held
            if child.tag == "inertial"
        ] or masses
        mass = sum(share for share, _ in masses)
        centre = sum((share * at[:3, 3] for share, at in masses), np.zeros(3)) / max(mass, 1e-12)
        for joint in joints[:-1]:
            self.bodies.append(Body(joint.name, parent, joint, is_spacer=True))
            parent = len(self.bodies) - 1
        self.bodies.append(
            Body(name, parent, joints[-1] if joints else None, tuple(solids), tuple(visuals), mass, centre)
        )
        index = len(self.bodies) - 1
        for child, frame, default in held:
            if child.tag == "body":
                self._read_body(child, index, frame @ self._place(child.attrib), default)

    def _place(self, attributes: Attributes) -> Array:
        return placed(self._rotation(attributes), numbers(attributes, "pos", (0, 0, 0)))

    def _rotation(self, attributes: Attributes) -> Array:
        if "euler" in attributes:
            sequence, turned = self.compiler.get("eulerseq", "xyz"), np.eye(3)
            if len(sequence) != 3 or set(sequence.lower()) - set("xyz"):
                raise Unreadable(f'has eulerseq="{sequence}", which is not three axes')
            for letter, angle in zip(sequence, numbers(attributes, "euler", (0, 0, 0)) * self.radians, strict=True):
                turn = rot.about_axis("xyz".index(letter.lower()), angle)
                turned = turned @ turn if letter.islower() else turn @ turned
            return turned
        if "axisangle" in attributes:
            values = numbers(attributes, "axisangle", (0, 0, 1, 0))
            return rot.from_vector(direction(values[:3], "an axisangle") * values[3] * self.radians)
        if "xyaxes" in attributes:
            return rot.from_6d(numbers(attributes, "xyaxes", (1, 0, 0, 0, 1, 0))).T
        if "zaxis" in attributes:
            return _z_toward(direction(numbers(attributes, "zaxis", (0, 0, 1)), "a zaxis"))
        return rot.from_quaternion(numbers(attributes, "quat", (1, 0, 0, 0)))

    def _joint(self, attributes: Attributes, frame: Array, unnamed: str) -> Joint:
        name, kind = attributes.get("name") or unnamed, attributes.get("type", "hinge")
        if kind not in ("hinge", "slide"):
            raise Unreadable(f'has the {kind} joint "{name}", which is not supported')
        unit = self.radians if kind == "hinge" else 1.0
        low, high = numbers(attributes, "range", (0, 0), is_bound=True) * unit
        if attributes.get("limited") == "false" or low == high == 0:
            low, high = -np.inf, np.inf
        if low > high:
            raise Unreadable(f'gives the joint "{name}" a lower limit above its upper one')
        axis = frame[:3, :3] @ direction(numbers(attributes, "axis", (0, 0, 1)), f'the joint "{name}"')
        pivot = point_in(frame, numbers(attributes, "pos", (0, 0, 0)))
        return Joint(name, kind == "slide", pivot, axis, low, high, drawn_at=number(attributes, "ref", 0) * unit)

    def _shape(self, attributes: Attributes, frame: Array) -> Shape:
        kind, place = attributes.get("type", "sphere"), self._place(attributes)
        paint = attributes if "rgba" in attributes else self.materials.get(attributes.get("material"), {})
        colour = tuple(numbers(paint, "rgba", GREY).tolist())
        if "mesh" in attributes:
            return replace(self._mesh(attributes["mesh"], frame @ place), colour=colour)
        if kind not in {form.value for form in Form} - {Form.MESH.value}:
            raise Unreadable(f'has a geom of type "{kind}" on the robot, which is not supported')
        form, size = Form(kind), np.append(all_numbers(attributes, "size"), [0, 0, 0])[:3]
        size = size[[0, 0, 0] if form == Form.SPHERE else [0, 0, 1] if kind in ("capsule", "cylinder") else [0, 1, 2]]
        if "fromto" in attributes:
            start, end = numbers(attributes, "fromto", [0] * 6).reshape(2, 3)
            place = placed(_z_toward(direction(start - end, "a fromto")), (start + end) / 2)
            size = np.array([size[0], size[0], np.linalg.norm(end - start) / 2])
        return Shape(form, frame @ place, size, colour=colour)

    def _mesh(self, name: str, place: Array) -> Shape:
        if (mesh := self.meshes.get(name)) is None:
            raise Unreadable(f'has no mesh asset "{name}"')
        scale, turn = numbers(mesh, "scale", (1, 1, 1)), rot.from_quaternion(numbers(mesh, "refquat", (1, 0, 0, 0))).T
        # Vertices are moved by the reference frame first, and scaled after.
        sizing = np.diag([*scale, 1]) @ placed(turn, -turn @ numbers(mesh, "refpos", (0, 0, 0))) / [*scale, 1]
        if "file" not in mesh:
            vertices = all_numbers(mesh, "vertex")
            return Shape(Form.MESH, place @ sizing, scale, vertices=vertices[: len(vertices) // 3 * 3].reshape(-1, 3))
        file = Path(mesh["file"].replace("\\", "/"))
        folder = self.path.parent / self.compiler.get("meshdir", self.compiler.get("assetdir", ""))
        return Shape(
            Form.MESH, place @ sizing, scale, folder / (file.name if self.compiler.get("strippath") == "true" else file)
        )

    def _mimics(self, joints: list[Joint]) -> dict[str, Mimic]:
        drawn, bodies, found = {joint.name: joint.drawn_at for joint in joints}, {body.name for body in self.bodies}, {}
        for element in (element for element in self.model.findall("equality/*") if element.get("active") != "false"):
            follower, leader = element.get("joint1", ""), element.get("joint2", "")
            name = element.get("name") or follower or element.get("body1") or element.get("site1") or element.tag
            if element.tag != "joint":
                if "body1" not in element.attrib or bodies & {element.get("body1"), element.get("body2")}:
                    raise Unreadable(
                        f'closes a loop with the <{element.tag}> equality "{name}", which is not supported'
                    )
            elif follower in drawn:
                terms = np.append(all_numbers({"polycoef": "0 1"} | element.attrib, "polycoef"), [0, 0])
                if terms[2:].any() or leader not in drawn:
                    raise Unreadable(f'has the equality "{name}", which is not one joint in proportion to another')
                found[follower] = Mimic(leader, terms[1], drawn[follower] + terms[0] - terms[1] * drawn[leader])
        return found

    def _keyframe(self, joints: list[Joint], is_first: bool) -> tuple[dict[str, float] | None, Array | None]:
        """The joints' values in the key that stands, and the root's rotation."""
        keys = [key for key in self.model.findall("keyframe/key") if "qpos" in key.attrib]
        if not (keys and is_first):
            return None, None
        values = all_numbers(
            min(keys, key=lambda key: key.get("name", "").lower() not in _STANDING_KEYS).attrib, "qpos"
        )
        if len(values) == len(joints):
            return {joint.name: value for joint, value in zip(joints, values.tolist(), strict=True)}, None
        if len(values) < 7 + len(joints) or not np.isfinite(values).all():
            raise Unreadable(f"has a keyframe of {len(values)} numbers, where it needs {7 + len(joints)}")
        found = {joint.name: value for joint, value in zip(joints, values[7:].tolist(), strict=False)}
        return found, rot.from_quaternion(values[3:7])


def _z_toward(axis: Array) -> Array:
    """The shortest turn. Straight down, it is about X."""
    return np.diag([1.0, -1, -1]) if axis[2] < -1 + 1e-12 else rot.between(rot.IDENTITY[2], axis)
