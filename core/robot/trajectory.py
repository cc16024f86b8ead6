"""A robot's motion as its root's path and its joints' values, and the CSV and NPZ files that hold it."""

from __future__ import annotations

import csv
import io
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..archives import DAMAGE
from ..errors import UserError
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope
from ..rig.armature import MAX_FRAMES
from .robot import Robot

MOTION_SUFFIXES = (".csv", ".npz")
CSV_RATE = 30.0  # rows a second, as the trainers assume
ROOT_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_ROOT = len(ROOT_COLUMNS)
_TOUCH = 0.003  # metres
_CREEP = 0.03  # metres a second: planted feet that move more slowly are on no treadmill
_DEGREES = 4 * np.pi  # no bounded joint goes this far outside its range, if it is in radians


@dataclass(frozen=True, eq=False)
class Trajectory:
    """In the space of a robot's linkage."""

    turns: Array  # (frames, 3, 3): of link 0, from rest
    points: Array  # (frames, 3): its pivot
    values: Array  # (frames, links)
    fps: float

    def __len__(self) -> int:
        return len(self.values)

    def posed(self, robot: Robot) -> tuple[Array, Array]:
        return robot.linkage.posed(self.values, self.turns, self.points)

    def resampled(self, fps: float) -> Trajectory:
        """Resampled with a quadratic B-spline.

        That is a convex blend of frames, so it keeps every limit that they keep.
        """
        places = np.arange(int((len(self) - 1) * fps / self.fps + 1e-3) + 1) * self.fps / fps
        nearest = np.minimum(np.round(places).astype(int), len(self) - 1)
        if np.abs(places - nearest).max() < 1e-3:
            return Trajectory(self.turns[nearest], self.points[nearest], self.values[nearest], fps)
        shares = places - nearest + 0.5
        back, on = (1 - shares) ** 2 / 2, shares**2 / 2
        # At each end the motion is taken to carry straight on.
        back, on = (
            back * (nearest > 0) - on * (nearest == len(self) - 1),
            on * (nearest < len(self) - 1) - back * (nearest == 0),
        )
        sides = (np.maximum(nearest - 1, 0), back[:, None]), (np.minimum(nearest + 1, len(self) - 1), on[:, None])
        points, values = (
            rows[nearest] + sum(share * (rows[side] - rows[nearest]) for side, share in sides)
            for rows in (self.points, self.values)
        )
        turns = self.turns[nearest]
        swings = sum(share * rot.to_vector(self.turns[side] @ rot.inverse(turns)) for side, share in sides)
        return Trajectory(rot.from_vector(np.asarray(swings)) @ turns, points, values, fps)


def trajectory_of(robot: Robot, rotations: Array, points: Array, fps: float) -> Trajectory:
    """From the links' rotations and pivots. Whatever a joint cannot do is left out."""
    linkage, above = robot.linkage, np.maximum(robot.linkage.parents, 0)
    turns = rot.to_quaternion(rot.compose(rot.inverse(rotations[:, above]), rotations)).astype(float)
    angles = linkage.rest + np.unwrap(2 * np.arctan2(rot.dot(turns[..., 1:], linkage.axes), turns[..., 0]), axis=0)
    # Of the angles that are whole turns apart, those that lie best in the range.
    options = angles + 2 * np.pi * np.array([0, -1, 1])[:, None, None]
    misses = np.abs(options - np.clip(options, linkage.low, linkage.high)).mean(axis=1)
    angles = np.take_along_axis(options, misses.argmin(axis=0)[None, None], axis=0)[0]
    shifts = rot.unrotate(rotations[:, above], points - points[:, above]) - (linkage.pivots - linkage.pivots[above])
    values = np.where(linkage.slides, linkage.rest + rot.dot(shifts, linkage.axes) / robot.scale**2, angles)
    return Trajectory(rotations[:, 0], points[:, 0], values, fps)


@dataclass(frozen=True, eq=False)
class Footfalls:
    heights: Array  # (frames, feet): of each sole above the floor
    touching: Array  # (frames, feet) bool
    slides: Array  # (frames - 1, feet, 3): how the stillest of a sole's lowest points moves to the next frame
    stays: Array  # (frames - 1, feet) bool: it touches on both


def footfalls(
    robot: Robot, rotations: Array, points: Array, floor: Array | float, drift: Array | float = 0.0
) -> Footfalls:
    """`floor` broadcasts to (frames, feet). `drift` (3,) is how far the floor itself moves in a frame."""
    count, touch = len(points), _TOUCH * robot.scale
    heights, slides = np.full((count, len(robot.feet)), np.inf), np.zeros((count - 1, len(robot.feet), 3))
    for foot, balls in enumerate(map(robot.sole, robot.feet)):
        if len(balls):
            bottoms = robot.collider.bottoms(rotations, points, balls)
            heights[:, foot], lows = bottoms[..., 2].min(axis=1), (bottoms[1:, :, 2] + bottoms[:-1, :, 2]) / 2
            steps = np.diff(bottoms, axis=0) * (1, 1, 0) - drift
            sizes = np.where(lows < lows.min(axis=1, keepdims=True) + 2 * touch, rot.length(steps), np.inf)
            slides[:, foot] = steps[np.arange(count - 1), sizes.argmin(axis=1)]
    heights = heights - floor
    touching = heights < touch
    return Footfalls(heights, touching, slides, touching[1:] & touching[:-1])


def treadmill(robot: Robot, motion: Trajectory, floor: Array | float) -> Array:
    """(3,): how far the floor moves in a frame under a clip that runs on the spot, and 0 under any other."""
    drift, posed = np.zeros(3), motion.posed(robot)
    for _ in range(3):  # which point of a rolling foot is still depends on the answer
        feet = footfalls(robot, *posed, floor, drift)
        if not feet.stays.any() or feet.stays.all():  # feet that never lift take no steps
            return drift
        drift = drift + np.median(feet.slides[feet.stays], axis=0)
    speed, gone = float(rot.length(drift)), rot.length(np.ptp(motion.points[:, :2], axis=0))
    return drift * (speed * motion.fps > _CREEP * robot.scale and gone < max(speed * len(motion), robot.leg_length) / 2)


def travelling(robot: Robot, motion: Trajectory) -> Trajectory:
    return replace(
        motion, points=motion.points - np.outer(np.arange(len(motion)), treadmill(robot, motion, robot.floor))
    )


def column_names(robot: Robot) -> list[str]:
    return [robot.linkage.joint_names[link] for link in robot.columns]


def to_rows(robot: Robot, motion: Trajectory) -> Array:
    """(frames, 7 + joints): the file's root as x y z and a quaternion x y z w, then the joints. The floor is at 0."""
    rotations, points = (part[:, robot.base] for part in motion.posed(robot))
    origins = points + rotations @ (robot.base_frame[:3, 3] - robot.linkage.pivots[robot.base]) - (0, 0, robot.floor)
    quaternions = rot.unroll_quaternions(rot.to_quaternion(rotations @ robot.base_frame[:3, :3] / robot.scale))
    return np.hstack([origins / robot.scale, np.roll(quaternions, -1, axis=1), motion.values[:, robot.columns]])


def from_rows(robot: Robot, rows: Array, fps: float) -> Trajectory:
    values = np.tile(robot.linkage.rest, (len(rows), 1))
    values[:, robot.columns] = rows[:, _ROOT:]
    rotations, points = robot.linkage.posed(values)
    wanted = rot.from_quaternion(np.roll(rows[:, 3:7], 1, axis=1)) @ robot.base_frame[:3, :3].T / robot.scale
    turns = wanted @ rot.inverse(rotations[:, robot.base])
    pivots = (
        rows[:, :3] * robot.scale
        + (0, 0, robot.floor)
        - wanted @ (robot.base_frame[:3, 3] - robot.linkage.pivots[robot.base])
    )
    return Trajectory(turns, pivots + rot.rotate(turns, points[:, 0] - points[:, robot.base]), values, fps)


def write_motion(path: Path, robot: Robot, motion: Trajectory) -> None:
    """As CSV or NPZ, by the extension."""
    rows = to_rows(robot, motion)
    if path.suffix.lower() == ".csv":
        np.savetxt(path, rows, fmt="%.6f", delimiter=",")
        return
    turns = rot.from_quaternion(np.roll(rows[:, 3:7], 1, axis=1))
    spins = rot.to_vector(turns[1:] @ rot.inverse(turns[:-1]))
    with path.open("wb") as file:
        np.savez(
            file,
            joint_names=np.array(column_names(robot)),
            fps=motion.fps,
            root_pos=rows[:, :3],
            root_quat_xyzw=rows[:, 3:7],
            root_lin_vel=slope(rows[:, :3]) * motion.fps,
            root_ang_vel=slope(np.cumsum(np.vstack([np.zeros(3), spins]), axis=0)) * motion.fps,
            joint_pos=rows[:, _ROOT:],
            joint_vel=slope(rows[:, _ROOT:]) * motion.fps,
            foot_names=np.array([robot.linkage.names[link] for link in robot.feet], str),
            foot_contacts=footfalls(robot, *motion.posed(robot), robot.floor).touching,
        )


def is_robot_motion(path: Path) -> bool:
    """SMPL motion comes as .npz too."""
    if path.suffix.lower() != ".npz" or not zipfile.is_zipfile(path):
        return path.suffix.lower() == ".csv"
    try:
        with zipfile.ZipFile(path) as archive:
            return "root_quat_xyzw.npy" in archive.namelist()
    except DAMAGE:
        return False


def read_motion(path: Path, robot: Robot) -> Trajectory:
    rows, fps = (_csv_rows(path, robot), CSV_RATE) if path.suffix.lower() == ".csv" else _npz_rows(path, robot)
    if not 2 <= len(rows) <= MAX_FRAMES:
        raise UserError(f'"{path.name}" has {len(rows):,} rows, and a motion needs from 2 to {MAX_FRAMES:,}.')
    if not (is_finite := (np.abs(rows) < 1e9).all(axis=1)).all():
        raise UserError(f'Row {is_finite.argmin() + 1} of "{path.name}" holds a value that is not a finite number.')
    if (is_off := np.abs(rot.length(rows[:, 3:7]) - 1) > 0.02).any():
        raise UserError(f'Columns 4 to 7 of "{path.name}" are not a unit quaternion in row {is_off.argmax() + 1}.')
    values, linkage = rows[:, _ROOT:], robot.linkage
    if np.abs(values - np.clip(values, linkage.low[robot.columns], linkage.high[robot.columns])).max() > _DEGREES:
        raise UserError(f'The angles in "{path.name}" are far outside the joints\' ranges. They must be in radians.')
    return from_rows(robot, rows, fps)


def _csv_rows(path: Path, robot: Robot) -> Array:
    """A header is allowed. If it names the joints, they may be in any order."""
    width, names = _ROOT + len(robot.columns), column_names(robot)
    if path.stat().st_size > 32 * width * MAX_FRAMES:
        raise UserError(f'"{path.name}" is larger than the limit of {MAX_FRAMES:,} rows.')
    try:
        text = path.read_text("utf-8-sig")
        lines = [[cell.strip() for cell in line] for line in csv.reader(io.StringIO(text)) if "".join(line).strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f'"{path.name}" is not CSV text in UTF-8 ({error}).') from error
    lines = [line[:width] if not any(line[width:]) else line for line in lines]
    for number, line in enumerate(lines, 1):
        if len(line) != width:
            raise UserError(
                f'Row {number} of "{path.name}" has {len(line)} comma-separated columns, and this robot needs {width}: '
                f"7 for its root, and {len(names)} joints."
            )
    header = lines.pop(0) if lines and not any(map(_is_number, lines[0])) else []
    try:
        rows = np.array(lines, float).reshape(-1, width)
    except ValueError:
        number, cell = next((n, cell) for n, line in enumerate(lines, 1) for cell in line if not _is_number(cell))
        raise UserError(
            f'Row {number + bool(header)} of "{path.name}" holds "{cell[:40]}", which is no number.'
        ) from None
    return rows[:, [*range(_ROOT), *map(header.index, names)]] if set(names) <= set(header) else rows


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _npz_rows(path: Path, robot: Robot) -> tuple[Array, float]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            if sum(entry.file_size for entry in stored.zip.infolist()) > 32 * (20 + len(robot.columns)) * MAX_FRAMES:
                raise UserError(f'"{path.name}" is larger than the limit of {MAX_FRAMES:,} rows.')
            names, fps = stored["joint_names"].tolist(), float(stored["fps"])
            if missing := [name for name in column_names(robot) if name not in names]:
                raise UserError(f'"{path.name}" is not of this robot: it has no joint "{missing[0]}".')
            joints = stored["joint_pos"][:, list(map(names.index, column_names(robot)))]
            rows = np.hstack([stored["root_pos"], stored["root_quat_xyzw"], joints]).astype(float)
    except (*DAMAGE, KeyError, TypeError, IndexError, MemoryError) as error:
        raise UserError(f'"{path.name}" is not a robot\'s motion as it is exported here ({error}).') from error
    if rows.shape[1] != _ROOT + len(robot.columns) or not 0 < fps < 1e4:
        raise UserError(f'"{path.name}" has a root or a rate that cannot be read.')
    return rows, fps
