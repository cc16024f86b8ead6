"""Reading a rig's body, with the animator's corrections. The solver, pairing, review and export all come here."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy, Doubt, Overrides, PartKind, PartMark
from ...core.anatomy.reading import read_anatomy
from ...core.anatomy.sameness import is_same_reading
from ...core.anatomy.stance import is_folded
from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.memo import Memo
from ...core.motion.cycles import without_opening_pose
from ...core.pairing.activity import Activity
from ...core.people.stretch import read_stretch
from ...core.rig.armature import Rig, Take, split_world
from ...core.rig.hierarchy import find_hips
from ...core.rig.skeleton import Motion
from ...core.settings import Axis
from ...core.steps import finish
from ..robot.stored import ahead_of_robot, skin_of_robot
from .actions import scene_fps
from .armatures import gather, gather_matrices, nearest_joint, read_rig
from .humanoid import telling_names
from .remembering import readings_of
from .sampling import frame_range, has_mechanism, playing_action, take_steps
from .skin import read_skin

_FRAMES_GLIMPSED = 120
_RIGS_KEPT = 4

Paired = tuple[tuple[int, str, int], ...]  # as in `Overrides`

_at_rest: dict[tuple[Any, ...], tuple[Rig, Anatomy]] = {}
_doubted: set[int] = set()  # the session_uid of each rig whose reading has been in doubt


def corrections_of(rig: bpy.types.Object) -> tuple[Any, ...]:
    """Changes whenever the animator's corrections do, or their choice of controls."""
    body = rig.m2m_body
    chosen = (
        tuple(body.front) if any(body.front) else (),
        tuple((row.bone, row.control) for row in body.controls),
        tuple((row.bone, row.mode) for row in body.limbs),
    )
    return body.up, body.stance, tuple((row.bone, row.part) for row in body.parts), *filter(None, chosen)


def was_doubted(rig: bpy.types.Object) -> bool:
    """Whether its reading is worth a look. Cheap enough to ask while drawing."""
    return rig.session_uid in _doubted


def doubt_sentence(role: str, doubt: Doubt) -> str:
    return f"The {role} {doubt.message}."


def read_body(
    rig: bpy.types.Object,
    arrays: Rig,
    motions: Sequence[Motion] = (),
    facing: str = Axis.AUTO,
    feet: Sequence[str] = (),
    up: str | None = None,
    with_stance: bool = True,
    paired: Paired = (),
    memo: Memo | None = None,
) -> Anatomy:
    """`motions` are of the joints of `arrays`. `facing` and `feet` come from a set-up, and `up` overrules the rig's.

    While `arrays` is the same, a `memo` keeps the skin, and gives the earlier object for a reading that is unchanged.
    """
    body, known = rig.m2m_body, rig.data.bones
    overrides = Overrides(
        Axis(facing),
        Axis(up or body.up),
        tuple(nearest_joint(arrays, bone) for bone in feet if bone),
        {nearest_joint(arrays, row.bone): PartMark(row.part) for row in body.parts if row.bone in known},
        _stored_stance(rig, arrays) if body.stance and with_stance else None,
        rot.unit(arrays.placement[:3, :3] @ body.front) if any(body.front) else ahead_of_robot(rig, arrays),
        paired,
    )
    names, memo = arrays.skeleton.names, memo or Memo()
    skin = memo.keep("skin", (arrays,), lambda: skin_of_robot(rig, arrays) or read_skin(rig, names, arrays.placement))
    told = replace(arrays.skeleton, names=telling_names(rig, names))
    anatomy = read_anatomy(told, motions, skin, arrays.placement[:3, 3], overrides)
    _doubted.update([rig.session_uid] if anatomy.doubt else ())
    anatomy = replace(anatomy, rest=replace(anatomy.rest, names=names), skeleton=replace(anatomy.skeleton, names=names))
    earlier = memo.keep("reading", (arrays,), lambda: anatomy)
    if is_same_reading(earlier, anatomy):
        return earlier
    memo.forget("reading")
    return memo.keep("reading", (arrays,), lambda: anatomy)


def read_target_body(
    target: bpy.types.Object,
    arrays: Rig,
    motions: Sequence[Motion] = (),
    up: str | None = None,
    paired: Paired | None = None,
    memo: Memo | None = None,
) -> Anatomy:
    """The pairs that were made by hand count as evidence, unless others are given."""
    setup, paired = target.m2m, paired_by_hand(target, arrays) if paired is None else paired
    feet = [row.bone for row in setup.feet if row.bone in target.data.bones]
    return read_body(target, arrays, motions, setup.target_facing, feet, up, paired=paired, memo=memo)


def paired_by_hand(target: bpy.types.Object, arrays: Rig) -> Paired:
    """Each target joint that the animator has paired with a limb or with the head, and what that is."""
    setup, source, found = target.m2m, target.m2m.source, set()
    if source is None or source.type != "ARMATURE":
        return ()
    at_rest = cache(partial(read_at_rest, source, setup.source_facing))
    for row in setup.pairs:
        if row.source_bone in source.data.bones and row.target_bone in target.data.bones and not row.is_proposed:
            rig, body = at_rest()
            part = body.part_with(joint := nearest_joint(rig, row.source_bone))
            if part and (part.side or (part.kind == PartKind.HEAD and joint == part.joints[-1])):
                found.add((nearest_joint(arrays, row.target_bone), part.kind, part.side))
    return tuple(sorted(found))


def read_at_rest(rig: bpy.types.Object, facing: str) -> tuple[Rig, Anatomy]:
    """From the rest pose, and kept until the bones change. Cheap enough to ask while drawing."""
    bones = rig.data.bones
    shape = gather(bones, "head_local", 3).tobytes() + gather(bones, "use_deform", kind=bool).tobytes()
    upward = rig.matrix_world.to_3x3()[2].normalized()  # an object that only travels or turns keeps its reading
    key = (rig.session_uid, facing, corrections_of(rig), tuple(bones.keys()), shape, *(round(axis) for axis in upward))
    if key not in _at_rest:
        if len(_at_rest) >= _RIGS_KEPT:
            del _at_rest[next(iter(_at_rest))]
        arrays = read_rig(rig)
        # A rest pose that is no pose says nothing of sides and limbs, so then a clip is looked at.
        folded = is_folded(arrays.skeleton, find_hips(arrays.skeleton)) and not has_mechanism(rig)
        _at_rest[key] = arrays, read_body(rig, arrays, glimpses(rig, [None] * folded, bpy.context.scene), facing)
    return _at_rest[key]


def _glimpsed(
    rig: bpy.types.Object, arrays: Rig, actions: Sequence[bpy.types.Action | None], scene: bpy.types.Scene
) -> Iterator[Take]:
    for action in actions:
        try:
            first, last = frame_range(rig, action, scene)
        except UserError:
            continue  # names and shape are enough to go on
        if len(frames := np.linspace(first, last, min(_FRAMES_GLIMPSED, round(last - first) + 1))) > 1:
            yield finish(take_steps(rig, arrays, action, scene, frames, scene_fps(scene)))


def glimpses(rig: bpy.types.Object, actions: Sequence[bpy.types.Action | None], scene: bpy.types.Scene) -> list[Motion]:
    """Enough frames of each action to see how the rig stands and which limbs move."""
    if not actions:
        return []
    arrays = read_rig(rig)
    return [take.joints(arrays) for take in _glimpsed(rig, arrays, actions, scene)]


def read_activity(
    source: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, facing: str
) -> Activity:
    arrays, played = read_rig(source), action or playing_action(source)

    def read() -> Activity:
        takes = list(_glimpsed(source, arrays, [action], scene))
        clips = [without_opening_pose(arrays.skeleton, take.joints(arrays)) for take in takes]
        body = read_body(source, arrays, clips, facing)
        stretched = {joint for take in takes for joint in read_stretch(arrays, take, body.hips).joints}
        return Activity(body, clips, stretched)

    clip = action is None, played and played.session_uid, scene_fps(scene)
    return readings_of(source).keep("activity", (arrays, clip, facing, corrections_of(source)), read)


def _stored_stance(rig: bpy.types.Object, arrays: Rig) -> Motion:
    """A bone that was added or renamed since rides on its parent."""
    try:
        stored = {name: np.array(rows, float).reshape(4, 4) for name, rows in json.loads(rig.m2m_body.stance).items()}
    except (ValueError, TypeError, AttributeError):
        raise UserError(f'The stance of "{rig.name}" cannot be read, so set it again.') from None
    rests = gather_matrices(rig.data.bones, "matrix_local")
    poses = rests.copy()
    for bone, (name, parent) in enumerate(zip(arrays.bones.names, arrays.bones.parents, strict=True)):
        if name in stored:
            poses[bone] = stored[name]
        elif parent >= 0:
            poses[bone] = poses[parent] @ np.linalg.inv(rests[parent]) @ rests[bone]
    positions, rotations, _ = split_world(arrays, (arrays.placement @ poses).astype(np.float32)[None])
    return Motion(positions[:, arrays.joint_bones], rotations[:, arrays.joint_bones], 1.0)
