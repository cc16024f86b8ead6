"""Small rigs and clips built in the open scene, and ways to read what Blender makes of them.

Every rig faces -Y with Z up. Clips are posed about the armature's axes, so that one clip is the same motion whatever
the bones' rolls and rotation modes.
"""

import math

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from motion2motion.scene.animation import actions
from motion2motion.scene.animation.key_data import key_points

CYCLE = 24  # frames in one stride of `walk`
LEGS = [f"{part}.{side}" for side in "LR" for part in ("thigh", "shin", "foot")]
ARMS = [f"{part}.{side}" for side in "LR" for part in ("upper_arm", "forearm", "hand")]
_STANCE = 0.6  # the share of a stride that a foot is down


def armature(name, bones, roll=0.0):
    """`bones` are (name, parent, head, tail), parents first. Bone number n is rolled by n times `roll`."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    add_bones(rig, bones, roll)
    return rig


def add_bones(rig, bones, roll=0.0):
    set_mode(rig, "EDIT")
    for number, (name, parent, head, tail) in enumerate(bones):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.roll = head, tail, number * roll
        bone.parent = rig.data.edit_bones[parent] if parent else None
    set_mode(rig, "OBJECT")


def add_skin(rig):
    """A small triangle on each bone."""
    mesh, bones = bpy.data.meshes.new("Skin"), rig.data.bones
    points = [np.add(bone.head_local, offset) for bone in bones for offset in 0.02 * np.eye(3)]
    mesh.from_pydata(points, [], np.arange(len(points)).reshape(-1, 3).tolist())
    item = bpy.data.objects.new("Skin", mesh)
    bpy.context.scene.collection.objects.link(item)
    for number, bone in enumerate(bones):
        item.vertex_groups.new(name=bone.name).add(list(range(3 * number, 3 * number + 3)), 1, "REPLACE")
    item.modifiers.new("Armature", "ARMATURE").object = rig
    return item


def set_mode(rig, mode):
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode=mode)


def chain(names, parent, points):
    return list(zip(names, [parent, *names], points, points[1:], strict=False))


def _both_sides(parts, parent, points):
    left = chain([f"{part}.L" for part in parts], parent, points)
    return left + chain([f"{part}.R" for part in parts], parent, [(-x, y, z) for x, y, z in points])


def _sized(name, bones, size, roll, root):
    if root:
        bones = [("root", None, (0, 0, 0), (0, 0.3, 0)), ("hips", "root", *bones[0][2:]), *bones[1:]]
    return armature(name, [(n, p, Vector(head) * size, Vector(tail) * size) for n, p, head, tail in bones], roll)


def biped(name="Person", size=1.0, roll=0.0, root=False, arm_drop=0.0):
    """1.8 tall at size 1. `arm_drop` is in degrees: 0 is a T-pose and 45 an A-pose."""
    out, down = math.cos(math.radians(arm_drop)), math.sin(math.radians(arm_drop))
    arm = [(0.18 + out * along, 0, 1.45 - down * along) for along in (0, 0.28, 0.53, 0.64)]
    leg = [(0.1, 0, 0.95), (0.1, -0.03, 0.52), (0.1, 0, 0.08), (0.1, -0.16, 0.0)]
    trunk = [(0, 0, z) for z in (1.0, 1.12, 1.3, 1.55, 1.8)]
    bones = chain(["hips", "spine", "chest", "head"], None, trunk)
    bones += _both_sides(["thigh", "shin", "foot"], "hips", leg)
    bones += _both_sides(["upper_arm", "forearm", "hand"], "chest", arm)
    return _sized(name, bones, size, roll, root)


def quadruped(name="Beast", size=1.0, roll=0.0, root=False):
    """Its hind legs have the biped's names, and it has a tail."""
    trunk = [(0, 0.35, 0.62), (0, 0.1, 0.64), (0, -0.15, 0.64), (0, -0.42, 0.7), (0, -0.65, 0.78)]
    hind = [(0.1, 0.35, 0.58), (0.1, 0.28, 0.32), (0.1, 0.35, 0.05), (0.1, 0.26, 0.0)]
    front = [(0.1, -0.3, 0.58), (0.1, -0.23, 0.32), (0.1, -0.3, 0.05), (0.1, -0.39, 0.0)]
    bones = chain(["hips", "spine", "chest", "head"], None, trunk)
    bones += _both_sides(["thigh", "shin", "foot"], "hips", hind)
    bones += _both_sides(["front_thigh", "front_shin", "front_foot"], "chest", front)
    bones += chain(["tail.1", "tail.2", "tail.3"], "hips", [(0, 0.42 + 0.15 * n, 0.64) for n in range(4)])
    return _sized(name, bones, size, roll, root)


def clip(rig, name, frames, pose_at, extra=None, play=True):
    """An action with a linear key on each frame.

    `pose_at(frame)` gives `{bone: turn}` or `{bone: (turn, shift)}`: a matrix or XYZ angles, and a vector, both on
    the armature's axes at rest. `extra(frame)` gives `{(data_path, index): value}`.
    """
    keys, previous = {}, {}
    for frame in frames:
        values = dict(extra(frame)) if extra else {}
        for bone, pose in pose_at(frame).items():
            turn, shift = pose if len(pose) == 2 else (pose, None)
            turn = turn if isinstance(turn, Matrix) else Euler(turn).to_matrix()
            rest = rig.data.bones[bone].matrix_local.to_3x3()
            channels = _rotation(rig.pose.bones[bone], rest.transposed() @ turn @ rest, previous)
            if shift is not None:
                channels["location"] = rest.transposed() @ Vector(shift)
            for channel, numbers in channels.items():
                values |= {(actions.bone_path(bone, channel), index): value for index, value in enumerate(numbers)}
        for address, value in values.items():
            keys.setdefault(address, []).append(value)
    curves = [
        actions.Curve(path, index, actions.split_path(path)[0] or "Object", np.array(frames), np.array(values))
        for (path, index), values in keys.items()
    ]
    action = actions.new_action(name, rig, curves)
    if play:
        actions.assign(rig, action)
    return action


def _rotation(bone, matrix, previous):
    mode = bone.rotation_mode
    if mode == "AXIS_ANGLE":
        axis, angle = matrix.to_quaternion().to_axis_angle()
        return {"rotation_axis_angle": (angle, *axis)}
    if mode == "QUATERNION":
        return {"rotation_quaternion": matrix.to_quaternion()}
    previous[bone.name] = matrix.to_euler(mode, previous.get(bone.name, Euler((0, 0, 0), mode)))
    return {"rotation_euler": previous[bone.name]}


def _leg_length(rig):
    return rig.data.bones["thigh.L"].length + rig.data.bones["shin.L"].length


def stride(rig):
    """How far `walk` travels in one cycle."""
    return 1.1 * _leg_length(rig)


def _leg(rig, names, phase, drop):
    """Two-bone IK in the side view: the foot slides back at an even speed while down, and swings forward lifted."""
    hip, knee, ankle = (complex(*rig.data.bones[name].head_local.yz) for name in names)
    reach, swing = stride(rig) * _STANCE, (phase - _STANCE) / (1 - _STANCE)
    along = phase / _STANCE - 0.5 if swing < 0 else 0.5 * math.cos(math.pi * swing)
    lift = 0 if swing < 0 else 0.12 * _leg_length(rig) * math.sin(math.pi * swing)
    goal = ankle + complex(reach * along, lift + drop) - hip
    upper, lower = knee - hip, ankle - knee
    opening = math.acos(min(1, (abs(upper) ** 2 + abs(goal) ** 2 - abs(lower) ** 2) / (2 * abs(upper) * abs(goal))))
    bent = goal / abs(goal) * abs(upper) * np.exp(1j * math.copysign(opening, np.angle(upper / (ankle - hip))))
    thigh, shin = np.angle(bent / upper), np.angle((goal - bent) / lower)
    return dict(zip(names, [(thigh, 0, 0), (shin - thigh, 0, 0), (-shin, 0, 0)], strict=True))


def _arm_towards(rig, side, direction):
    bone = rig.data.bones[f"upper_arm.{side}"]
    return (bone.tail_local - bone.head_local).rotation_difference(Vector(direction)).to_matrix()


def walk_pose(rig, frame, travel=False):
    """A walk with planted feet, for `biped` or `quadruped`. Frame 1 starts a cycle."""
    cycles = (frame - 1) / CYCLE
    swing = math.cos(2 * math.pi * cycles)
    drop = _leg_length(rig) * (0.07 + 0.015 * math.cos(4 * math.pi * cycles))
    pose = {"hips": ((0, 0, 0), (0, -stride(rig) * cycles * travel, -drop)), "head": (0.05 * swing, 0, 0)}
    for side, sign, offset in (("L", 1, 0.0), ("R", -1, 0.5)):
        names = [f"{part}.{side}" for part in ("thigh", "shin", "foot")]
        pose |= _leg(rig, names, (cycles + offset) % 1, drop)
        if f"front_thigh.{side}" in rig.data.bones:
            pose |= _leg(rig, [f"front_{name}" for name in names], (cycles + offset + 0.5) % 1, drop)
        else:
            pose[f"upper_arm.{side}"] = _arm_towards(rig, side, (0.25 * sign, 0.4 * sign * swing, -1))
    tail = [name for name in ("tail.1", "tail.2", "tail.3") if name in rig.data.bones]
    return pose | {name: (0, 0, 0.3 * math.sin(2 * math.pi * cycles - n)) for n, name in enumerate(tail)}


def walk(rig, name="Walk", cycles=1, travel=False, step=1, extra=None, play=True):
    frames = range(1, round(cycles * CYCLE) + 2, step)
    return clip(rig, name, frames, lambda frame: walk_pose(rig, frame, travel), extra, play)


def attack(rig, name="Attack", play=True):
    """A biped stands, raises its right arm overhead by frame 21, and brings it down by frame 41."""

    def pose_at(frame):
        raised = 2.6 * math.sin(math.pi * (frame - 1) / 40) ** 2
        right = Euler((-raised, 0, 0)).to_matrix() @ _arm_towards(rig, "R", (-0.25, 0, -1))
        return {"upper_arm.R": right, "upper_arm.L": _arm_towards(rig, "L", (0.25, 0, -1))}

    return clip(rig, name, range(1, 42), pose_at, play=play)


def set_up(target, source, examples=(), pairs=LEGS, **settings):
    """Makes `target` the scene's. A pair is (source bone, target bone), or one name that both rigs have."""
    bpy.context.scene.m2m.target = target
    setup = target.m2m
    setup.source = source
    for action in examples:
        setup.examples.add().action = action
    for pair in pairs:
        row = setup.pairs.add()
        row.source_bone, row.target_bone = (pair, pair) if isinstance(pair, str) else pair
    for name, value in settings.items():
        setattr(setup, name, value)
    return setup


def person_and_beast(cycles=2, **settings):
    """(source, target): a travelling walk, and a quadruped that plays its own walk on the spot, paired at the legs."""
    source, target = biped(), quadruped(root=True)
    target.location.x = 2
    walk(source, "Stroll", cycles, travel=True)
    set_up(target, source, [walk(target, "Trot")], **settings)
    return source, target


def pose(rig, bones=None):
    """(bones, 4, 4): the world matrices that Blender evaluates now."""
    evaluated = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    names = bones or rig.data.bones.keys()
    return np.array([evaluated.matrix_world @ evaluated.pose.bones[name].matrix for name in names])


def play(rig, frames, bones=None):
    """(frames, bones, 4, 4): `pose` on each frame."""
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        poses.append(pose(rig, bones))
    return np.array(poses)


def places(poses):
    return poses[..., :3, 3]


def directions(poses):
    """The way each bone points, which its roll does not change."""
    return poses[..., :3, 1] / np.linalg.norm(poses[..., :3, 1], axis=-1, keepdims=True)


def degrees_apart(ours, theirs):
    """The angle between the orientations of two arrays of matrices, or between two arrays of `directions`."""
    if ours.shape[-1] == 3:
        chord = np.linalg.norm(ours - theirs, axis=-1)
    else:
        a, b = (m[..., :3, :3] / np.linalg.norm(m[..., :3, :3], axis=-2, keepdims=True) for m in (ours, theirs))
        chord = np.linalg.norm(a - b, axis=(-2, -1)) / math.sqrt(2)
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1)))


def assert_same_poses(ours, theirs, degrees=0.1, distance=1e-3):
    turned, moved = degrees_apart(ours, theirs), np.linalg.norm(places(ours) - places(theirs), axis=-1)
    assert turned.max() < degrees, f"{turned.max():.3f} degrees at {np.unravel_index(turned.argmax(), turned.shape)}"
    assert moved.max() < distance, f"{moved.max():.4f} apart at {np.unravel_index(moved.argmax(), moved.shape)}"


def bake(target=None):
    """Presses Bake, without the review, and returns the new action."""
    target = bpy.context.scene.m2m.target = target or bpy.context.scene.m2m.target
    target.m2m.delivery.review_after_bake = False
    assert bpy.ops.m2m.bake() == {"FINISHED"}
    return target.animation_data.action


def keys_of(action):
    return {(c.data_path, c.array_index): key_points(c).tobytes() for c in actions.curves_of(action)}


def user_data():
    """All that a failed or cancelled job must leave as it was."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    layer.update()
    kinds = ("objects", "scenes", "armatures", "meshes", "collections")
    return {
        "blocks": {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds},
        "actions": {action.name: (action.use_fake_user, keys_of(action)) for action in bpy.data.actions},
        "rigs": {rig.name: rig_data(rig) for rig in bpy.data.objects if rig.type == "ARMATURE"},
        "time": (scene.frame_current, scene.frame_start, scene.frame_end, scene.render.fps),
        "render": scene.render.use_lock_interface,
        "active": layer.objects.active and (layer.objects.active.name, layer.objects.active.mode),
        "selected": sorted(item.name for item in layer.objects if item.select_get()),
    }


def rig_data(rig):
    channels = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")

    def transform(item):
        return [item.rotation_mode, len(item.constraints), *(tuple(getattr(item, name)) for name in channels)]

    data = rig.animation_data
    return {
        "object": transform(rig),
        "rest": {bone.name: np.array(bone.matrix_local).tobytes() for bone in rig.data.bones},
        "pose": {bone.name: transform(bone) for bone in rig.pose.bones},
        "action": data and (data.action and data.action.name, actions.slot_name(rig), data.action_influence),
        "nla": data and (data.use_nla, data.use_tweak_mode, [(t.name, t.mute, len(t.strips)) for t in data.nla_tracks]),
    }
