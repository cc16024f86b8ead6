"""Robots' files written without the add-on, and measures of an imported robot that use only what Blender evaluates."""

import itertools

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

SPEED = 9.0
SIDES = {"left": 1, "right": -1}


def link(name, *boxes, mass=1.0):
    """Each box is its centre and its full size."""
    shapes = "".join(
        f'<collision><origin xyz="{text(at)}"/><geometry><box size="{text(size)}"/></geometry></collision>'
        for at, size in boxes
    )
    centre = text(boxes[0][0] if boxes else (0, 0, 0))
    inertia = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin xyz="{centre}"/><mass value="{mass}"/>{inertia}</inertial>'
    return f'<link name="{name}">{inertial}{shapes}</link>'


def joint(name, parent, child, at, axis, bounds=(-1, 1), kind="revolute", speed=SPEED, more="", rpy=(0, 0, 0)):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{text(at)}" rpy="{text(rpy)}"/><axis xyz="{text(axis)}"/>'
        f'<limit lower="{bounds[0]}" upper="{bounds[1]}" velocity="{speed}" effort="1"/>{more}</joint>'
    )


def text(values):
    return " ".join(map(str, values))


def urdf(*parts):
    return f'<robot name="Bot">{"".join(parts)}</robot>'


X, Y, Z = np.eye(3).tolist()


def humanoid(speed=SPEED, bare=()):
    """It faces +X, and has no neck. A pad on each shoulder mimics the arm. `bare` links have no shapes."""
    parts = [link("pelvis", ((0, 0, 0), (0.14, 0.2, 0.1)), mass=6)]

    def hang(parent, name, at, axis, bounds, *boxes, more="", mass=1.0):
        parts.append(link(name, *(() if name.split("_", 1)[-1] in bare else boxes), mass=mass))
        parts.append(joint(f"{name}_joint", parent, name, at, axis, bounds, speed=speed, more=more))
        return name

    hang(
        "pelvis",
        "torso",
        (0, 0, 0.08),
        Z,
        (-1, 1),
        ((0, 0, 0.2), (0.14, 0.24, 0.32)),
        ((0, 0, 0.46), (0.12,) * 3),
        mass=8,
    )
    for side, sign in SIDES.items():
        above = hang("pelvis", f"{side}_hip_a", (0, 0.09 * sign, -0.1), Y, (-2, 1))
        above = hang(above, f"{side}_hip_b", (0, 0, 0), X, (-0.6, 0.6))
        above = hang(above, f"{side}_thigh", (0, 0, 0), Z, (-1, 1), ((0, 0, -0.18), (0.08, 0.08, 0.2)))
        above = hang(above, f"{side}_shin", (0, 0, -0.35), Y, (0, 2.4), ((0, 0, -0.15), (0.06, 0.06, 0.2)))
        above = hang(above, f"{side}_ankle", (0, 0, -0.35), Y, (-0.9, 0.6))
        hang(above, f"{side}_foot", (0, 0, 0), X, (-0.4, 0.4), ((0.04, 0, -0.035), (0.2, 0.07, 0.03)))
        above = hang("torso", f"{side}_shoulder_a", (0, 0.19 * sign, 0.32), Y, (-3, 1.5))
        above = hang(above, f"{side}_shoulder_b", (0, 0, 0), X, sorted((-0.8 * sign, 2.5 * sign)))
        above = hang(above, f"{side}_arm", (0, 0, 0), Z, (-2, 2), ((0, 0, -0.12), (0.05, 0.05, 0.16)))
        hang(above, f"{side}_forearm", (0, 0, -0.24), Y, (-2.4, 0), ((0, 0, -0.14), (0.04, 0.04, 0.22)))
        mimic = f'<mimic joint="{side}_shoulder_a_joint" multiplier="-0.5" offset="0.1"/>'
        hang("torso", f"{side}_pad", (0, 0.1 * sign, 0.38), Y, (-0.5, 0.9), more=mimic, mass=0.1)
    return urdf(*parts)


def walker(pairs=2, keyframe=False):
    """MJCF, with its legs straight down at zero, and their knees' range on one side of that."""
    legs = "".join(
        f'<body name="hip{row}{side}" pos="{0.5 * (0.5 - row / (pairs - 1)) * (pairs / 2)} {0.12 * sign} 0">'
        f'<joint name="roll{row}{side}" axis="1 0 0" range="-40 40"/>'
        '<inertial pos="0 0 0" mass=".3" diaginertia="1 1 1"/>'
        f'<body name="thigh{row}{side}" pos="0 {0.05 * sign} 0"><joint name="pitch{row}{side}" range="-90 150"/>'
        f'<geom fromto="0 0 -.04 0 0 -.2"/><body name="shin{row}{side}" pos="0 0 -.22">'
        f'<joint name="knee{row}{side}" range="-155 -25"/><geom fromto="0 0 0 0 0 -.22"/></body></body></body>'
        for row in range(pairs)
        for side, sign in SIDES.items()
    )
    key = f'<keyframe><key name="home" qpos="0 0 .3 1 0 0 0{" 0 .7 -1.4" * 2 * pairs}"/></keyframe>' * keyframe
    return (
        '<mujoco model="Walker"><default><joint axis="0 1 0"/><geom type="capsule" size=".015"/></default><worldbody>'
        f'<body name="trunk"><freejoint/><geom type="box" size="{0.15 * pairs} .08 .04"/>{legs}</body>'
        f"</worldbody>{key}</mujoco>"
    )


def imported(folder, content, name=None):
    """The robot, as the scene's target."""
    path = folder / (name or ("bot.urdf" if "<robot" in content else "bot.xml"))
    path.write_text(content, encoding="utf-8")
    assert bpy.ops.m2m.import_robot(filepath=str(path)) == {"FINISHED"}
    return bpy.context.scene.m2m.target


def shapes(rig):
    """By bone: the world points and the faces of each mesh on it, as they are now."""
    graph, found = bpy.context.evaluated_depsgraph_get(), {}
    for item in rig.children:
        world = np.array(item.evaluated_get(graph).matrix_world)
        points = np.array([vertex.co for vertex in item.data.vertices]) @ world[:3, :3].T + world[:3, 3]
        found.setdefault(item.parent_bone, []).append((points, [face.vertices[:] for face in item.data.polygons]))
    return found


def played_points(rig, frames):
    """By bone, (frames, points, 3)."""
    found = {}
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        for bone, meshes in shapes(rig).items():
            found.setdefault(bone, []).append(np.vstack([points for points, _ in meshes]))
    return {bone: np.array(points) for bone, points in found.items()}


def crossing(rig, frames):
    """The pairs of bones whose meshes cut each other on any of these frames, but for a bone and its parent."""
    found, bones = set(), rig.data.bones
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        trees = [
            (bone, BVHTree.FromPolygons(points.tolist(), faces))
            for bone, meshes in shapes(rig).items()
            for points, faces in meshes
        ]
        for (first, tree), (second, other) in itertools.combinations(trees, 2):
            is_joined = first == second or bones[first].parent == bones[second] or bones[second].parent == bones[first]
            if not is_joined and tree.overlap(other):
                found.add((first, second))
    return found


def exported(folder, name="motion.npz", **options):
    """The target's active action, as the arrays of a .npz file or the rows of a CSV."""
    path = folder / name
    assert bpy.ops.m2m.export(filepath=str(path), **{"clips": "ACTIVE", "force": True} | options) == {"FINISHED"}
    return dict(np.load(path)) if path.suffix == ".npz" else np.loadtxt(path, delimiter=",", ndmin=2)


def column(motion, joint_name):
    return motion["joint_pos"][:, motion["joint_names"].tolist().index(joint_name)]
