"""What engines need of a character: one root bone, at the origin, that carries the travel and the heading."""

from __future__ import annotations

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ....core.anatomy.anatomy import Anatomy
from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.motion.clip import Clip, split
from ....core.motion.root_track import flat, raised, yaw_of
from ....core.rig.armature import Rig
from ....core.rig.skeleton import Motion
from ....core.settings import LoopMode
from ...animation.anatomy import glimpses, read_target_body
from ...setup.examples import fitting_actions, ranked
from ..plain_rig import Y_UP_TO_Z_UP, affine
from .clips import SampledClip
from .skeleton import ExportSkeleton

ROOT_NAME = "root"
_CLIPS_LOOKED_AT = 3
_ROOT_LENGTH = 0.1  # in body sizes
_LOW = 0.25  # of the hips' height: a top bone above this is part of the body
_STILL = 1e-4  # in body sizes, or of a rotation matrix: what float32 leaves behind
_SWAY = np.radians(20)  # to either side: how far the hips turn in a straight walk
_DIAGONAL = np.radians(30)  # a path this far from the body's axes is meant to be
_CLOSES = np.radians(0.5)  # a loop that ends turned by more goes round a bend
_STANCE_TURN = np.radians(60)  # an animator's clip that is turned by less faces the front
_STEADY = 0.8  # the length of the mean facing of a body that stays upright and does not turn


@dataclass(frozen=True, eq=False)
class Rooting:
    anatomy: Anatomy
    joints: Rig
    to_front: Array  # (4, 4): from the scene to where the rest pose stands at the origin, facing -Y
    skeleton: ExportSkeleton  # there, under its one root
    root: str
    character_facing: float  # the yaw of the character's own clips from its rest pose
    fps: float


def plan_root(
    target: bpy.types.Object,
    rig: Rig,
    skeleton: ExportSkeleton,
    scene: bpy.types.Scene,
    fps: float,
    y_up: bool,
) -> Rooting:
    """It depends on the rig and never on the clips, so that every export of a character has the same skeleton."""
    examples = [example.action for example in target.m2m.examples if example.action][:_CLIPS_LOOKED_AT]
    anatomy = read_target_body(target, rig, glimpses(target, examples, scene))
    upright = affine(anatomy.upright)
    placement, skeleton = upright @ rig.placement, skeleton.moved(upright)
    origin, heads = placement[:3, 3], anatomy.rest.heads[anatomy.primary]
    level = max(min(origin[2], anatomy.floor), 0.0)
    margin = _ROOT_LENGTH * skeleton.size
    is_under = (np.abs(origin - np.clip(origin, heads.min(axis=0), heads.max(axis=0)))[:2] < margin).all()
    spot = complex(flat(origin)) if is_under else anatomy.home

    root = skeleton.lineage(skeleton.hips)[0]
    head, hips = skeleton.rests[root][:3, 3], skeleton.rests[skeleton.hips][:3, 3]
    is_low = head[2] - level < _LOW * (hips[2] - level) or np.linalg.norm(head - origin) < margin / 10
    if root == skeleton.hips or not is_low:
        taken = {name.casefold() for name in skeleton.parents}
        names = (ROOT_NAME + "_motion" * count for count in range(len(taken) + 1))
        root = next(name for name in names if name not in taken)
        skeleton = replace(skeleton, made_root=root)

    # By quarter turns from the object's own axes, so that a lopsided rest pose does not skew the file.
    axis = max(flat(placement[:3, :3].T)[:2], key=lambda axis: round(abs(axis) / rig.scale, 1))
    yaw = np.angle(axis) + np.pi / 2 * np.round((anatomy.yaw - np.angle(axis)) / (np.pi / 2))
    to_front = _on_floor(np.array(-yaw), np.array(-spot * np.exp(-1j * yaw)))
    skeleton = skeleton.moved(to_front)
    # Engines apply the root's rotation in its own axes, so at rest those must be the file's.
    skeleton = replace(
        skeleton,
        parents={root: None} | {bone: parent or root for bone, parent in skeleton.parents.items() if bone != root},
        rests=skeleton.rests | {root: affine(Y_UP_TO_Z_UP if y_up else np.eye(3), (0, 0, level))},
        lengths=skeleton.lengths | {root: _ROOT_LENGTH * skeleton.size},
    )
    return Rooting(anatomy, rig, to_front @ upright, skeleton, root, _character_facing(target, anatomy, scene), fps)


def rooted(clip: SampledClip, rooting: Rooting) -> SampledClip:
    """A clip of the scene on `rooting.skeleton`. It starts at the origin, facing the front, and a loop is closed."""
    travel, facing, found = _travel(clip, rooting)
    period = found.period
    clip, root, count = clip.moved(rooting.to_front), rooting.root, len(clip)
    moves, keyed = clip.moves, clip.moves.get(root)
    leg_length = rooting.anatomy.leg_length
    is_keyed = keyed is not None and _carries(keyed, travel[:count], leg_length)
    if keyed is not None and is_keyed:
        travel = np.concatenate([keyed, keyed[-1:] @ np.linalg.pinv(keyed[-2]) @ keyed[-1]])[: len(travel)]
    if clip.is_bake or not is_keyed:
        travel = _straightened(travel, facing, leg_length, loops=bool(period))
    start = _start_of(travel)
    if not (clip.is_bake or is_keyed):
        meant = _as_authored(start, rooting)
        travel, start = travel @ np.linalg.inv(start) @ meant, meant
    moves = moves | dict.fromkeys([root] if is_keyed else [root, *_left_behind(clip, rooting)], travel[:count])
    if period == count:  # an engine goes straight from a loop's last key to its first
        lap = travel[count] @ np.linalg.pinv(travel[0])
        moves = {bone: np.concatenate([move, lap @ move[:1]]) for bone, move in moves.items()}
    back = np.linalg.inv(start)
    speed = float(np.abs(found.support.velocity).mean()) if clip.ground_speed is None else clip.ground_speed
    clip = replace(clip, loop=LoopMode.ON if period else LoopMode.OFF, ground_speed=speed if period else None)
    return replace(clip, moves={bone: back @ move for bone, move in moves.items()})


def _on_floor(heading: Array, path: Array) -> Array:
    return affine(rot.about_z(heading), raised(path, 0))


def _start_of(travel: Array) -> Array:
    return _on_floor(np.angle(yaw_of(travel[0, :3, :3])), flat(travel[0, :3, 3]))


def _straightened(travel: Array, facing: float, leg_length: float, loops: bool) -> Array:
    """A clip that only sways keeps one heading, and goes exactly ahead, back or aside if it nearly does."""
    headings, way = np.unwrap(np.angle(yaw_of(travel[:, :3, :3]))), flat(travel[-1, :3, 3] - travel[0, :3, 3])
    first, last = (half.mean() for half in np.array_split(headings, 2))
    turns = abs(headings[-1] - headings[0]) > _CLOSES if loops else abs(last - first) > _SWAY / 2
    if turns or np.ptp(headings) > 2 * _SWAY:
        return travel
    off_axis = rot.wrap_angle(4 * (np.angle(way) - facing)) / 4
    heading = facing + off_axis if abs(way) > leg_length and abs(off_axis) < _DIAGONAL else headings.mean()
    return affine(rot.about_z(heading - headings) @ travel[:, :3, :3], travel[:, :3, 3])


def _as_authored(start: Array, rooting: Rooting) -> Array:
    """The part of the start to undo in the character's own clip. A twisted stance, or lying down, is meant."""
    place = flat(start[:3, 3])
    return _on_floor(np.array(rooting.character_facing), place * (abs(place) > rooting.skeleton.size))


def _facing(anatomy: Anatomy, measured: Motion) -> complex:
    """The mean yaw from the stance, shorter as it varies. It is the chest's and head's, as a strafe turns the hips."""
    return complex(yaw_of(measured.rotations[:, [anatomy.chest.joint, anatomy.head.joint]]).mean())


def _character_facing(target: bpy.types.Object, anatomy: Anatomy, scene: bpy.types.Scene) -> float:
    """Some rigs were animated facing another way than they rest. Their plainest clips tell, by quarter turns."""
    motions = glimpses(target, ranked(fitting_actions(target))[:_CLIPS_LOOKED_AT], scene)
    facings = [_facing(anatomy, anatomy.measure(motion)) for motion in motions]
    yaw = np.angle(sum(facing for facing in facings if abs(facing) > _STEADY))
    return float(np.pi / 2 * np.round(yaw / (np.pi / 2)) * (abs(yaw) > _STANCE_TURN))


def _travel(clip: SampledClip, rooting: Rooting) -> tuple[Array, float, Clip]:
    """The move of the ground frame under the body, the way that it faces on the whole, and the clip as it splits.

    A loop has a move for its closing frame.
    """
    anatomy, joints = rooting.anatomy, rooting.joints.skeleton
    moves = np.stack([clip.moves[name][:, :3] for name in joints.names], axis=1).astype(np.float32)
    positions = rot.rotate(moves[..., :3], joints.heads) + moves[..., 3]
    motion = Motion(positions, rot.from_6d(rot.to_6d(moves[..., :3])), rooting.fps)
    found = split(anatomy, anatomy.measure(motion if len(motion) > 1 else motion.cut(np.zeros(2, int))), clip.loop)
    facing = float(np.angle(_facing(anatomy, found.motion)))
    heading, path = found.track.heading, found.track.path
    to_front = rooting.to_front @ affine(anatomy.upright.T)
    travel = _on_floor(heading, path - anatomy.home * np.exp(1j * heading))
    return to_front @ travel @ np.linalg.inv(to_front), facing, found


def _carries(keyed: Array, travel: Array, leg_length: float) -> bool:
    """Whether the root's own keys move it, and take it along with the body."""
    if np.abs(keyed - keyed[0]).max() < _STILL:
        return False
    beside = np.linalg.pinv(keyed) @ travel
    strays, is_travelling = (np.ptp(moves[:, :2, 3], axis=0).max() for moves in (beside, travel))
    turns = np.ptp(np.unwrap(np.angle(yaw_of(beside[:, :3, :3]))))
    return bool(strays < max(leg_length, is_travelling / 4) and turns < 2 * _STANCE_TURN)


def _left_behind(clip: SampledClip, rooting: Rooting) -> list[str]:
    """Bones outside the body that never move, such as poles and `ik_foot_root`. They ride on the root."""
    skeleton, joints = rooting.skeleton, rooting.joints.skeleton
    body = {joints.names[joint] for joint in joints.subtree(rooting.anatomy.hips)}
    heads = {bone: (move @ skeleton.rests[bone][:, 3])[:, :3] for bone, move in clip.moves.items()}
    still = [bone for bone, head in heads.items() if np.ptp(head, axis=0).max() < _STILL * skeleton.size]
    planted = [heads[bone][0] for bone in still if bone in body]
    return [
        bone
        for bone in still
        if body.isdisjoint(skeleton.lineage(bone))
        and all(np.linalg.norm(heads[bone][0] - head) > _ROOT_LENGTH / 4 * skeleton.size for head in planted)
    ]
