"""Checks a BVH file and rewrites it in the one layout that Blender's importer reads correctly.

That importer accepts a cut-off file, rejects a byte-order mark, changes names and depends on where lines break.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.rig.armature import MAX_BONES, MAX_FRAMES

_CHANNELS = [f"{axis}{kind}" for kind in ("position", "rotation") for axis in "xyz"]
_MOTION = re.compile(r"^[^\S\n]*+MOTION[^\S\n]*+$", re.IGNORECASE | re.MULTILINE)
_TIMING = re.compile(r"\s*Frames\s*:\s*(\d{1,18})\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_JOINT_LINE = re.compile(r"\s*+(ROOT|JOINT)\s++([^{]*[^{\s])(.*)", re.IGNORECASE)
_WHOLE_JOINT_LINE = re.compile(r"\s*+(ROOT|JOINT)\s++(.*\S)(.*)", re.IGNORECASE)
_LARGEST_VALUE = 1e9  # far beyond any length or angle, and far below what overflows Blender's floats


@dataclass
class Joint:
    name: str
    depth: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    columns: dict[str, int] = field(default_factory=dict)  # channel name to column, in the file's order
    end_site: list[float] | None = None

    @property
    def rotation_order(self) -> str:
        given = [channel[0] for channel in self.columns if channel.endswith("rotation")]
        return "".join(given + [axis for axis in "zxy" if axis not in given]).upper()


@dataclass(frozen=True)
class Bvh:
    joints: list[Joint]  # depth first
    values: Array  # (frames, columns)
    frame_time: float


def read(path: Path) -> Bvh:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f'"{path.name}" is not UTF-8 text, so save it as UTF-8 if it is a BVH file.') from error
    try:
        return _parse(text)
    except ValueError as error:
        raise UserError(f'"{path.name}" {error}.') from error


def _parse(text: str) -> Bvh:
    if not re.match(r"\s*HIERARCHY\b", text, re.IGNORECASE):
        raise ValueError("is not a BVH file: it does not start with HIERARCHY")
    motion = _MOTION.search(text)
    if motion is None:
        raise ValueError("is cut off: it has no MOTION section")
    joints = _hierarchy(_words(text[: motion.start()]))
    timing = _TIMING.match(text, motion.end())
    if timing is None:
        raise ValueError('is cut off or damaged: MOTION is not followed by "Frames:" and "Frame Time:"')
    first_line = text.count("\n", 0, timing.end()) + 1
    frames, frame_time = int(timing[1]), _number(timing[2], first_line)
    if not 1e-4 <= frame_time <= 10:
        raise ValueError(f"has a Frame Time of {timing[2]}, which should be the seconds that one frame lasts")
    lines = text[timing.end() :].split("\n")
    if (count := max(frames, sum(1 for line in lines if line.strip()))) > MAX_FRAMES:
        raise ValueError(f"has {count:,} frames, and the limit is {MAX_FRAMES:,}")
    return Bvh(joints, _rows(lines, first_line, frames, sum(len(joint.columns) for joint in joints)), frame_time)


def _words(header: str) -> Iterator[tuple[str, int]]:
    """Each word with its line number. A joint's name is one word, whatever it holds."""
    lines = [(number, line) for number, line in enumerate(header.split("\n"), start=1) if line.strip()]
    for (number, line), (_, following) in pairwise([*lines, (0, "")]):
        # Where the joint's brace opens the next line, any on this line are part of its name.
        if joint := (_WHOLE_JOINT_LINE if following.lstrip().startswith("{") else _JOINT_LINE).match(line):
            yield from ((joint[1], number), (joint[2], number))
            line = joint[3]
        yield from ((word, number) for word in re.findall(r"[{}]|[^{}\s]+", line))


def _number(word: str, line: int) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not abs(value) <= _LARGEST_VALUE:
        advice = " written with a decimal point" if "," in word else ""
        raise ValueError(f'has "{word[:40]}" on line {line}, where a number{advice} belongs')
    return value


def _hierarchy(words: Iterator[tuple[str, int]]) -> list[Joint]:
    def take() -> tuple[str, int]:
        word = next(words, None)
        if word is None:
            raise ValueError("is damaged: its hierarchy stops in the middle of a joint")
        return word

    joints: list[Joint] = []
    open_joints: list[Joint] = []
    in_end_site, columns = False, 0
    take()
    for word, line in words:
        keyword = word.upper()
        if keyword in ("ROOT", "JOINT") and not in_end_site:
            if len(joints) == MAX_BONES:
                raise ValueError(f"has more joints than the limit of {MAX_BONES:,}")
            joints.append(Joint(take()[0], len(open_joints)))
            open_joints.append(joints[-1])
        elif open_joints and keyword == "END":
            while take()[0] != "{":  # "Site", and sometimes a name
                pass
            in_end_site = True
        elif open_joints and keyword == "OFFSET":
            setattr(open_joints[-1], "end_site" if in_end_site else "offset", [_number(*take()) for _ in range(3)])
        elif open_joints and keyword == "CHANNELS":
            for _ in range(int(_number(*take()))):
                channel = take()[0]
                if channel.lower() not in _CHANNELS or channel.lower() in open_joints[-1].columns:
                    raise ValueError(f'has the unknown or repeated channel "{channel[:40]}" on line {line}')
                open_joints[-1].columns[channel.lower()] = columns
                columns += 1
        elif word == "}" and in_end_site:
            in_end_site = False
        elif word == "}" and open_joints:
            open_joints.pop()
        elif word != "{":
            raise ValueError(f'has an unexpected "{word[:40]}" on line {line}')
    if open_joints or not joints:
        raise ValueError("is damaged: its hierarchy is incomplete")
    return joints


def _rows(lines: list[str], first_line: int, frames: int, columns: int) -> Array:
    filled = [(number, line) for number, line in enumerate(lines, start=first_line) if line.strip()]
    # Rows beyond the stated count are kept: several exporters state one too few.
    if len(filled) < frames or (filled and len(filled[-1][1].split()) < columns <= len(filled[0][1].split())):
        raise ValueError(f"is cut off: it should have {frames} frames, and stops in frame {max(len(filled), 1)}")
    rows = []
    for number, line in filled:
        words = line.split()
        if len(words) != columns:
            raise ValueError(f"has {len(words)} values on line {number}, and its joints have {columns} channels")
        try:
            row = np.array(words, dtype=float)
        except ValueError:
            row = np.full(columns, np.nan)
        rows.append(row if (np.abs(row) <= _LARGEST_VALUE).all() else [_number(word, number) for word in words])
    return np.array(rows).reshape(len(rows), columns)


def placeholder(index: int) -> str:
    """What `write_plain` calls a joint."""
    return f"m2m_joint_{index}"


def write_plain(bvh: Bvh, path: Path) -> None:
    """Write ASCII, with placeholder names, three rotations on every joint, and at least one frame."""
    frames = max(len(bvh.values), 1)

    def column(joint: Joint, channel: str, default: float) -> Array:
        known = channel in joint.columns and len(bvh.values)
        return bvh.values[:, joint.columns[channel]] if known else np.full(frames, default)

    lines = ["HIERARCHY"]
    table: list[Array] = []
    for index, joint in enumerate(bvh.joints):
        channels = {f"{axis}rotation": column(joint, f"{axis.lower()}rotation", 0) for axis in joint.rotation_order}
        place = np.stack(
            [column(joint, f"{axis}position", rest) for axis, rest in zip("xyz", joint.offset, strict=True)]
        )
        # Exporters that give every joint six channels fill the unused ones with the offset, or with zeros.
        if joint.depth == 0 or (place.any() and not np.allclose(place.T, joint.offset, atol=1e-5)):
            channels = {f"{axis}position": values for axis, values in zip("XYZ", place, strict=True)} | channels
        table += channels.values()
        lines += [f"{'JOINT' if joint.depth else 'ROOT'} {placeholder(index)}", "{", _offset(joint.offset)]
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        next_depth = bvh.joints[index + 1].depth if index + 1 < len(bvh.joints) else 0
        if joint.end_site is not None:
            lines += ["End Site", "{", _offset(joint.end_site), "}"]
        lines += ["}"] * (joint.depth + 1 - next_depth)
    lines += ["MOTION", f"Frames: {frames}", f"Frame Time: {bvh.frame_time}"]
    np.savetxt(path, np.stack(table, axis=1), fmt="%.9g", header="\n".join(lines), comments="")


def _offset(values: list[float]) -> str:
    return "OFFSET " + " ".join(map(str, values))
