"""The triangles of a COLLADA file. Many robots' meshes are such, and Blender 5 has no importer for them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import UserError
from ..maths import rotation as rot
from ..maths.arrays import Array
from .description import placed, point_in
from .xml_file import Unreadable, check_depth, parse

_MAX_BYTES = 256 * 2**20
_MAX_INSTANCES = 2_000


def read_collada(path: Path) -> list[tuple[Array, Array]]:
    """Each mesh's points in metres, and its triangles. As in ROS, the file's up axis is not heeded."""
    root = parse(path, _MAX_BYTES)
    try:
        check_depth(root)
        by_id = {f"#{element.get('id')}": element for element in root.iter() if "id" in element.attrib}
        unit = root.find("asset/unit")
        whole = np.diag([*[1.0 if unit is None else float(unit.get("meter", 1))] * 3, 1])
        scene = root.find("library_visual_scenes/visual_scene")
        instances = [] if scene is None else list(_instances(scene, whole))
        if len(instances) > _MAX_INSTANCES:
            raise Unreadable(f"has more than {_MAX_INSTANCES:,} parts")
        meshes = ((mesh, place) for url, place in instances for mesh in by_id[url].findall("mesh"))
        return [_triangles(mesh, place, by_id) for mesh, place in meshes]
    except (Unreadable, KeyError, IndexError, ValueError) as error:
        raise UserError(f'The mesh "{path.name}" cannot be read ({error}).') from error


def _numbers(element: Element, kind: type = float) -> Array:
    return np.array((element.text or "").split(), kind)


def _instances(node: Element, place: Array) -> Iterator[tuple[str, Array]]:
    for child in node:
        if child.tag == "matrix":
            place = place @ _numbers(child).reshape(4, 4)
        elif child.tag == "translate":
            place = place @ placed(np.eye(3), _numbers(child))
        elif child.tag == "rotate":
            values = _numbers(child)
            place = place @ placed(rot.from_vector(rot.unit(values[:3]) * np.radians(values[3])), np.zeros(3))
        elif child.tag == "scale":
            place = place @ np.diag([*_numbers(child), 1])
        elif child.tag == "instance_geometry":
            yield child.get("url", ""), place
        elif child.tag == "node":
            yield from _instances(child, place)


def _triangles(mesh: Element, place: Array, by_id: dict[str, Element]) -> tuple[Array, Array]:
    source = by_id[mesh.findall("vertices/input[@semantic='POSITION']")[0].get("source", "")]
    points, triangles = _numbers(source.findall("float_array")[0]).reshape(-1, 3), [np.zeros((0, 3), int)]
    for faces in (child for child in mesh if child.tag in ("triangles", "polylist") and child.find("p") is not None):
        offsets = {entry.get("semantic"): int(entry.get("offset", 0)) for entry in faces.findall("input")}
        stride = 1 + max(int(entry.get("offset", 0)) for entry in faces.findall("input"))
        corners = _numbers(faces.findall("p")[0], int)[offsets["VERTEX"] :: stride]
        counts = (
            np.full(len(corners) // 3, 3) if faces.tag == "triangles" else _numbers(faces.findall("vcount")[0], int)
        )
        if counts.sum() != len(corners) or not np.isin(corners, np.arange(len(points))).all():
            raise Unreadable("its faces do not fit its vertices")
        # Each polygon as a fan.
        firsts = np.repeat(np.cumsum(counts) - counts, counts)
        lasts = np.flatnonzero(np.arange(len(corners)) - firsts > 1)
        triangles.append(corners[np.column_stack([firsts[lasts], lasts - 1, lasts])])
    return point_in(place, points), np.vstack(triangles)
