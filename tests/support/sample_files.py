"""Motion files written without the add-on, with the joint positions that each one means."""

import bpy
import numpy as np
from mathutils import Matrix, Vector

from motion2motion.scene.animation import actions

# Name, parent and offset, depth first, with Y up.
JOINTS = [
    ("Hips", None, (0, 0, 0)),
    ("LeftLeg", 0, (9, -4, 0)),
    ("LeftShin", 1, (0, -42, 2)),
    ("RightLeg", 0, (-9, -4, 0)),
    ("RightShin", 3, (0, -42, 2)),
    ("Spine", 0, (0, 12, -1)),
    ("Head", 5, (0, 40, 1)),
]
NAMES = [name for name, _, _ in JOINTS]


def bvh(names=NAMES, orders=("ZXY",), six_channels=None, frames=9, frame_time="0.0333333"):
    """The text, and (frames, joints, 3) in Blender's axes. `six_channels` is "offsets", "zeros" or "sliding"."""
    random = np.random.default_rng(1)
    angles = random.uniform(-170, 170, (frames, len(JOINTS), 3)).round(3)
    places = np.tile(np.array([offset for _, _, offset in JOINTS], float), (frames, 1, 1))
    places[:, 0] = np.outer(np.arange(frames), (1, 0, 3)) + (0, 90, 0)
    if six_channels == "sliding":
        places[:, 2, 1] -= np.arange(frames)
    lines, columns, open_joints = ["HIERARCHY"], [], []
    world = np.zeros((frames, len(JOINTS), 4, 4))
    for joint, (_, parent, offset) in enumerate(JOINTS):
        while open_joints and open_joints[-1] != parent:
            lines.append("}")
            open_joints.pop()
        open_joints.append(joint)
        order = orders[joint % len(orders)]
        channels = [f"{axis}rotation" for axis in order]
        if parent is None or six_channels:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            columns.append(places[:, joint] * (parent is None or six_channels != "zeros"))
        columns.append(angles[:, joint])
        lines += [f"{'ROOT' if parent is None else 'JOINT'} {names[joint]}", "{", "OFFSET {} {} {}".format(*offset)]
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        if all(other != joint for _, other, _ in JOINTS):
            lines += ["End Site", "{", f"OFFSET 0 {offset[1] / 2} 0", "}"]
        for frame in range(frames):
            local = Matrix.Translation(Vector(places[frame, joint]))
            for axis, angle in zip(order, angles[frame, joint], strict=True):
                local @= Matrix.Rotation(np.radians(angle), 4, axis)
            world[frame, joint] = (np.eye(4) if parent is None else world[frame, parent]) @ np.array(local)
    lines += ["}"] * len(open_joints) + ["MOTION", f"Frames: {frames}", f"Frame Time: {frame_time}"]
    lines += [" ".join(f"{value:.3f}" for value in row) for row in np.hstack(columns)]
    x, y, z = np.moveaxis(world[..., :3, 3], -1, 0)
    return "\n".join(lines) + "\n", np.stack([x, -z, y], axis=-1)


def write(path, text):
    path.write_bytes(text.encode())
    return path


def new_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def save_with_blender(path):
    """The open scene, through Blender's own exporter at its defaults."""
    if path.suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    elif path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, bake_anim_simplify_factor=0)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path))
    return path


def keep(rig, action):
    """Stash the action on the rig, so that it is saved and exported."""
    track = rig.animation_data_create().nla_tracks.new()
    track.name, track.mute = action.name, True
    track.strips.new(action.name, 1, action)
    return action


def play_clip(file, name):
    actions.assign(file.rig, file.action(name))
    return file.rig
