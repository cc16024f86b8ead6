"""Evaluated poses of a rig over a clip. Plain keys are read in bulk; anything else is left to Blender."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import Channels, Rig, Take, check_size, similarity, split_world, world_matrices
from ...core.rig.skeleton import Motion
from ...core.steps import Steps, finish
from . import actions
from .armatures import gather, gather_matrices, parent_matrix, pose_order, read_rig, world_matrix
from .bake_record import record_of
from .channels import (
    COLUMNS,
    REST_ROW,
    Keys,
    Property,
    object_row,
    read_rows,
    rotation_modes,
    row_matrices,
    write_property,
)
from .remembering import summaries_of
from .stand_in import stand_in

Chunks = Iterator[Array]  # (frames, bones, 3 or 4, 4): the bones' matrices in the world
_CHUNK = 100_000  # bone-frames posed at a time, to bound the temporaries
_FRAMES_A_STEP = 25  # evaluated by Blender between two looks at Esc


def _strips(rig: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    data = rig.animation_data
    if data is None or not data.use_nla:
        return []
    solo = [track for track in data.nla_tracks if track.is_solo]
    tracks = solo or [track for track in data.nla_tracks if not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def playing_action(rig: bpy.types.Object) -> bpy.types.Action | None:
    """The rig's own action, even while a preview has set it aside."""
    active = rig.animation_data.action if rig.animation_data else None
    return rig.m2m.held_action or (None if active and actions.is_corrections(active) else active)


def _actions_in(strips: Iterable[bpy.types.NlaStrip]) -> list[bpy.types.Action]:
    """Meta strips hold further strips."""
    found = ([strip.action, *_actions_in(strip.strips)] for strip in strips if not strip.mute)
    return [action for group in found for action in group if action is not None]


def played_layers(rig: bpy.types.Object) -> list[bpy.types.Action]:
    """The actions that the rig mixes, lowest first. Empty if it plays its active action as it is, or nothing."""
    data = rig.animation_data
    if data is None:
        return []
    below, active = _actions_in(_strips(rig)), data.action
    if active is None or (data.use_nla and any(track.is_solo for track in data.nla_tracks)):
        return below

    def channels(action: bpy.types.Action) -> set[tuple[str, int]]:
        return {(curve.data_path, curve.array_index) for curve in actions.curves_of(action, rig) if not curve.mute}

    is_whole = data.action_influence == 1 and data.action_blend_type == "REPLACE" and not data.use_tweak_mode
    hides_strips = all(data.action_extrapolation == "HOLD" and channels(action) <= channels(active) for action in below)
    return [] if is_whole and hides_strips else [*below, active]


def moves_by_itself(item: bpy.types.Object | None) -> bool:
    if item is None:
        return False
    data = item.animation_data
    animated = data is not None and bool(data.action or data.drivers or _strips(item))
    return animated or bool(item.constraints) or item.parent_type != "OBJECT" or moves_by_itself(item.parent)


def has_mechanism(rig: bpy.types.Object) -> bool:
    """Whether constraints or drivers stand between the bones' channels and their pose."""
    drivers = rig.animation_data.drivers if rig.animation_data else ()
    return bool(drivers) or any(bone.constraints for bone in rig.pose.bones)


def needs_blender(rig: bpy.types.Object, action: bpy.types.Action | None, keys: Keys) -> bool:
    """Whether the keys and plain parenting fall short of describing the pose."""
    data = rig.animation_data
    mixed = data is not None and (data.action_influence != 1 or data.action_blend_type != "REPLACE")
    has_delta = any(rig.delta_location) or any(rig.delta_rotation_euler) or tuple(rig.delta_scale) != (1, 1, 1)
    has_delta = has_delta or tuple(rig.delta_rotation_quaternion) != (1, 0, 0, 0)
    return bool(
        has_mechanism(rig)
        or (action is None and (mixed or _strips(rig)))
        or (keys.object and has_delta)
        or any(path.startswith("delta_") or path.endswith("rotation_mode") for path, _ in keys.others)
        or rig.constraints
        or rig.parent_type != "OBJECT"
        or moves_by_itself(rig.parent)
        or any(bone.inherit_scale != "FULL" for bone in rig.data.bones)
        or not gather(rig.data.bones, "use_inherit_rotation", kind=bool).all()
        or not gather(rig.data.bones, "use_local_location", kind=bool).all()
    )


def frame_range(rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene) -> tuple[float, float]:
    """The first and last frame of an action or, with none given, of whatever the rig plays."""
    strips = [] if action else _strips(rig)
    spans = [(strip.frame_start, strip.frame_end) for strip in strips]
    tweaking = rig.animation_data is not None and rig.animation_data.use_tweak_mode
    if action := action or (None if tweaking and strips else playing_action(rig)):
        keyed, is_empty = summaries_of(action).keep("spans", (rig.session_uid,), lambda: _keyed_spans(rig, action))
        spans += [tuple(action.frame_range)] if action.use_frame_range and not is_empty else keyed
        if not spans and is_empty:
            raise UserError(f'The action "{action.name}" is empty.')
    if not spans:
        if not (action or has_mechanism(rig) or rig.constraints or moves_by_itself(rig.parent)):
            raise UserError(f'"{rig.name}" has no animation. Give it an action, or choose one.')
        return float(scene.frame_start), float(scene.frame_end)
    first, last = min(start for start, _ in spans), max(end for _, end in spans)
    if not np.isfinite([first, last]).all():
        raise UserError(f'"{(action or rig).name}" has a key on a frame that is not a number.')
    return float(first), float(last)


def _keyed_spans(rig: bpy.types.Object, action: bpy.types.Action) -> tuple[list[tuple[float, float]], bool]:
    """The first and last frames that its curves have, and whether it has nothing to play, not even a modifier."""
    curves = actions.curves_of(action, rig)
    spans = dict.fromkeys(curve.range()[:] for curve in curves if curve.keyframe_points)
    return list(spans), all(curve.is_empty for curve in curves)


def frame_count(name: str, first: float, last: float, steps: float, bones: int) -> int:
    """How many frames to sample from `first` to `last`, in about this many `steps`."""
    if last - first < 0.5:
        raise UserError(f'"{name}" has only one frame, and a motion needs at least two.')
    check_size(name, round(steps) + 1, bones)
    return max(1, round(steps)) + 1


def unkeyed_rows(rig: bpy.types.Object, keys: Keys) -> Array:
    """(bones, 17): a pose set by hand is kept, but one left behind by another action is put back to rest."""
    rows = read_rows(rig)[pose_order(rig)]
    is_posed = rows != REST_ROW
    is_posed[tuple(keys.cells.T)] = False
    if is_posed.any():
        paths = actions.paths_keyed_by_any(action for action in bpy.data.actions if not actions.is_corrections(action))
        names = rig.data.bones.keys()
        for bone in np.flatnonzero(is_posed.any(axis=1)).tolist():
            for channel, columns in COLUMNS.items():
                if actions.bone_path(names[bone], channel) in paths:
                    rows[bone, columns] = REST_ROW[columns]
    if not np.isfinite(rows).all():
        bone = rig.data.bones[int(np.argmin(np.isfinite(rows).all(axis=1)))]
        raise UserError(f'The pose of "{bone.name}" in "{rig.name}" is not a number.')
    return rows


def standing_matrix(rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene) -> Array:
    """Where the rig stands before this action or its own moves its object, so that the playhead cannot matter."""
    if rig.constraints or not (_object_curves(rig, action) or object_curves(rig)):
        return world_matrix(rig)
    now, standing = row_matrices(np.stack([object_row(rig), _standing_row(rig, action, scene)]), rig.rotation_mode)
    if abs(np.linalg.det(now)) < 1e-24:
        return parent_matrix(rig) @ standing
    return world_matrix(rig) @ np.linalg.inv(now) @ standing


def _standing_row(rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene) -> Array:
    """A bake's first key is already turned the source's way, so a bake remembers where the object stood."""
    row = object_row(rig)
    for mover in dict.fromkeys((playing_action(rig), action)):
        if mover is None or not _object_curves(rig, mover):
            continue
        keys, first = Keys.of(rig, mover), np.array(frame_range(rig, mover, scene)[:1])
        remembered = record_of(mover).standing
        for column, curve in keys.object.items():
            row[column] = keys.values(curve, first)[0] if remembered is None else remembered[column]
    return row


def _object_curves(rig: bpy.types.Object, action: bpy.types.Action | None) -> list[bpy.types.FCurve]:
    curves = actions.curves_of(action, rig) if action else []
    return [curve for curve in curves if curve.data_path in COLUMNS and not (curve.mute or curve.is_empty)]


def object_curves(rig: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Those of the rig's own action that move its object."""
    return _object_curves(rig, playing_action(rig))


def stand_at_start(rig: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Put the object at its `standing_matrix`. Without its action, it would stay wherever the playhead had it."""
    if curves := object_curves(rig):
        row = _standing_row(rig, playing_action(rig), scene)
        for curve in curves:
            value = float(row[COLUMNS[curve.data_path]][curve.array_index])
            write_property(rig, curve.data_path, curve.array_index, value)


def take_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    action: bpy.types.Action | None,
    scene: bpy.types.Scene,
    frames: Array,
    fps: float,
    properties: Sequence[Property] = (),
    from_placement: bool = False,
) -> Steps[Take]:
    """The rig playing `action`, or whatever it plays. With `from_placement` its object starts where `arrays` stands."""
    keys = Keys.of(rig, action or playing_action(rig))
    check_size(keys.name, len(frames), len(arrays.bones))
    rows = unkeyed_rows(rig, keys)
    channels = keys.channels(rows, rotation_modes(rig), frames, properties)
    positions, turns, stretch = map(np.empty_like, (channels.locations, channels.rotations, channels.scales))
    place = _Placer(arrays, keys.name, from_placement)
    if needs_blender(rig, action, keys):
        chunks = _evaluated(rig, action, scene, frames, rows, properties, place)
    else:
        chunks = _posed(rig, arrays, keys, channels, frames, scene, place)
    start = 0
    for world in chunks:
        part = slice(start, start + len(world))
        positions[part], turns[part], stretch[part] = split_world(arrays, place.checked(world))
        start = part.stop
        yield start / len(frames)
    return Take(keys.name, channels, Motion(positions, turns, fps), stretch)


class _Placer:
    """Turns the object's world matrices, chunk after chunk, into those that its bones are measured under."""

    def __init__(self, arrays: Rig, clip: str, from_placement: bool) -> None:
        self._arrays, self._clip = arrays, clip
        self._shift: Array | None = None if from_placement else np.eye(4)

    def checked(self, matrices: Array) -> Array:
        if not np.isfinite(matrices).all():
            raise UserError(f'"{self._clip}" puts "{self._arrays.name}" in a pose that is not a number.')
        return matrices

    def __call__(self, objects: Array) -> Array:
        """(frames, 4, 4), or (1, 4, 4) for an object that stands still."""
        objects = similarity(objects[:1] if (self.checked(objects) == objects[0]).all() else objects)
        if self._shift is None:
            self._shift = self._arrays.placement @ np.linalg.pinv(objects[0])
        return (self._shift @ objects).astype(np.float32)


def _posed(
    rig: bpy.types.Object,
    arrays: Rig,
    keys: Keys,
    channels: Channels,
    frames: Array,
    scene: bpy.types.Scene,
    place: _Placer,
) -> Chunks:
    rest, parents = gather_matrices(rig.data.bones, "matrix_local").astype(np.float64), arrays.bones.parents
    links = np.where((parents >= 0)[:, None, None], np.linalg.inv(rest[parents]) @ rest, rest).astype(np.float32)
    connected = gather(rig.data.bones, "use_connect", kind=bool)[:, 0] & (parents >= 0)
    if keys.object:
        objects = parent_matrix(rig) @ keys.object_matrices(rig, frames)
    else:
        objects = standing_matrix(rig, None, scene)[None]
    chunk = max(1, _CHUNK // len(parents))
    for start in range(0, len(frames), chunk):
        part = slice(start, start + chunk)
        yield world_matrices(
            channels.cut(part), links, parents, connected, place(objects[part] if keys.object else objects)
        )


def _evaluated(
    rig: bpy.types.Object,
    action: bpy.types.Action | None,
    scene: bpy.types.Scene,
    frames: Array,
    rows: Array,
    properties: Sequence[Property],
    place: _Placer,
) -> Chunks:
    with stand_in(rig, scene) as copy:
        copy.set_pose(rows)
        for item in properties:
            write_property(copy.rig, item.data_path, item.index, item.default)
        if action or rig.m2m.held_action:
            stand_at_start(copy.rig, scene)
            copy.play(action or rig.m2m.held_action)
        for start in range(0, len(frames), _FRAMES_A_STEP):
            objects, poses = zip(*map(copy.pose_at, frames[start : start + _FRAMES_A_STEP].tolist()), strict=True)
            yield rot.compose(place(np.array(objects))[:, None], np.array(poses))


def sample_motion(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, frames: Array | None = None
) -> Motion:
    """The joints of `skeleton_of(rig)` on each frame of the action, or on the ascending `frames` given."""
    if frames is None:
        first, last = frame_range(rig, action, scene)
        check_size((action or rig).name, round(last - first) + 1, len(rig.data.bones))
        frames = np.minimum(first + np.arange(round(last - first) + 1), last)
    arrays = read_rig(rig)
    frames = np.asarray(frames, np.float64)
    return finish(take_steps(rig, arrays, action, scene, frames, actions.scene_fps(scene))).joints(arrays)
