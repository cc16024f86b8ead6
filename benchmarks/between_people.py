"""Touches, held lines and captures from video on real meshes, as Markdown for `docs/people.md`.

Each touch is measured as it is carried, and again with the hands' contacts turned off, which leaves only rotations.
"""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from quality import table
from scenes import SHARED
from timing import exit_with

import motion2motion
from motion2motion.cli import silence_blender
from motion2motion.scene.animation import actions
from motion2motion.scene.files import import_file

# Each file, with its left and right wrist and shoulder.
RIGS = {
    "acrobat": ("mesh2motion/human-addon-animations.glb", "hand_{l}", "upperarm_{l}"),
    "person": ("mesh2motion/human-base-animations.glb", "DEF-hand.{L}", "DEF-upper_arm.{L}"),
    "Mannequiny": ("gdquest/mannequiny.glb", "hand.{l}", "upperarm.{l}"),
    "Human": ("quaternius/Animated_Human.fbx", "{Left}Hand", "{Left}Arm"),
    "Alien": ("quaternius/Alien.fbx", "Palm.{L}", "UpperArm.{L}"),
    "Knight": ("kaykit/Knight.glb", "wrist.{l}", "upperarm.{l}"),
}
TARGETS = ("Mannequiny", "Human", "Alien")
# The source, its action, the frame at 30 a second, the hand, and whether that meets the other hand.
TOUCHES = {
    "Fist in palm": ("acrobat", "Bow", 50, "Left", True),
    "Clap": ("acrobat", "Reject", 67, "Left", True),
    "Hand on the hip": ("acrobat", "Greeting", 70, "Left", False),
    "Hand at the mouth": ("acrobat", "Consume Item", 45, "Left", False),
    "Hand on the knee": ("acrobat", "Kneeling Tired", 12, "Right", False),
    "Hand on the thigh": ("person", "Sitting_Idle_Loop", 25, "Right", False),
}
HOLDS = {"Crossbow": ("Knight", "2H_Ranged_Shooting"), "Steering wheel": ("person", "Driving_Loop")}
CAPTURES = {
    "Walk": "02_01.bvh",
    "Run": "09_11_cmu.fbx",
    "Salsa": "60_03_scaled.bvh",
    "Forward jumps": "01_01.bvh",
    "Kick": "10_03.bvh",
    "Ballet": "05_06.bvh",
}
ADULT_CENTIMETRES = 175
OTHER = {"Left": "Right", "Right": "Left"}


def bone(name, side, which=1):
    return RIGS[name][which].format(Left=side, L=side[0], l=side[0].lower())


def bake(source, action, target, let_go=()):
    scene = bpy.context.scene
    scene.m2m.target, target.m2m.source, target.m2m.source_action = target, source, action
    target.m2m.contacts.clear()
    for hand in let_go:
        contact = target.m2m.contacts.add()
        contact.bone, contact.is_down, contact.frame_start, contact.frame_end = hand, False, 0, 1000
    bpy.ops.m2m.auto_pair()
    target.m2m.delivery.review_after_bake = False
    bpy.ops.m2m.bake()
    first, last = (round(end) for end in target.animation_data.action.frame_range)
    return range(first, last + 1)


def places(rig, bones, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append([rig.matrix_world @ rig.pose.bones[name].head for name in bones])
    return np.array(found)


def skin(rig):
    """The evaluated vertices, the triangles, and each vertex's heaviest bone."""
    points, triangles, owners = [], [], []
    for item in (child for child in rig.children_recursive if child.type == "MESH" and child.vertex_groups):
        mesh = item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        triangles += [np.add(triangle.vertices, len(points)) for triangle in mesh.loop_triangles]
        points += [item.matrix_world @ vertex.co for vertex in mesh.vertices]
        heaviest = (max(vertex.groups, key=lambda entry: entry.weight).group for vertex in mesh.vertices)
        owners += [item.vertex_groups[group].name for group in heaviest]
    return np.array(points), np.array(triangles), np.array(owners)


def gap(rig, name, side, to_hand):
    """In centimetres on an adult. Negative if a tenth of the hand's skin is more than half a centimetre inside."""
    rig.data.pose_position = "REST"
    scale = ADULT_CENTIMETRES / np.ptp(skin(rig)[0][:, 2])
    rig.data.pose_position = "POSE"
    points, triangles, owners = skin(rig)

    def below(top):
        return np.isin(owners, [top, *(child.name for child in rig.data.bones[top].children_recursive)])

    other_hand = below(bone(name, OTHER[side]))
    touched = other_hand if to_hand else ~below(bone(name, side, 2)) & ~other_hand
    tree = BVHTree.FromPolygons(points.tolist(), triangles[touched[triangles].all(axis=1)].tolist())
    hand, gaps = below(bone(name, side)), []
    for point in np.vstack([points[hand], points[triangles[hand[triangles].all(axis=1)]].mean(axis=1)]):
        nearest, normal, _, distance = tree.find_nearest(point)
        gaps.append(scale * distance * (-1 if np.dot(normal, point - nearest) < -0.9 * distance else 1))
    return depth if (depth := np.percentile(gaps, 10)) < -0.5 else np.abs(gaps).min()


def compare(rigs, source, action, measure):
    """A row's cells: the source's figure, then each target's with rotations alone and as it is carried."""
    rig, clip = rigs[source][0], rigs[source][1][action]
    actions.assign(rig, clip)
    cells = []
    for name in TARGETS:
        hands = [bone(name, side) for side in OTHER]
        figures = [measure(name, bake(rig, clip, rigs[name][0], let_go)) for let_go in (hands, ())]
        cells.append("{:.1f} → {:.1f}".format(*figures))
    return cells


def touches(rigs):
    for title, (source, action, frame, side, to_hand) in TOUCHES.items():

        def measure(name, frames, at=(frame, side, to_hand)):
            bpy.context.scene.frame_set(frames[at[0]])
            return gap(rigs[name][0], name, *at[1:])

        cells = compare(rigs, source, action, measure)
        yield [title, f"{gap(rigs[source][0], source, side, to_hand):.1f}", *cells]


def holds(rigs):
    for title, (source, action) in HOLDS.items():

        def measure(name, frames, source=source):
            wrists = (places(rigs[each][0], [bone(each, side) for side in OTHER], frames) for each in (source, name))
            wanted, got = (points[:, 0] - points[:, 1] for points in wrists)
            return np.degrees(np.arctan2(np.linalg.norm(np.cross(wanted, got), axis=1), (wanted * got).sum(1))).max()

        yield [title, *compare(rigs, source, action, measure)]


def captures(target):
    for title, name in CAPTURES.items():
        source = import_file(SHARED / "data/cmu" / name, bpy.context.scene).rig
        wanted = places(target, ["pelvis"], frames := bake(source, None, target)[2:])[:, 0]
        action = source.animation_data.action
        moves = [curve for curve in actions.curves_of(action) if curve.data_path.endswith("location")]
        actions.remove_curves(action, source, moves)
        bake(source, None, target)
        got = places(target, ["pelvis"], frames)[:, 0]
        length = np.linalg.norm(np.diff(wanted[::3, :2], axis=0), axis=1).sum()
        strays = np.linalg.norm((got - got[0] - wanted + wanted[0])[:, :2], axis=1).max()
        yield [title, f"{length:.1f} m", f"{strays:.2f} m", f"{100 * np.abs(got - wanted)[:, 2].mean():.1f} cm"]


def main():
    silence_blender()
    motion2motion.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, rigs = bpy.context.scene, {}
    scene.render.fps = 30
    for name, (path, *_) in RIGS.items():
        before = set(bpy.data.actions)
        rig = import_file(SHARED / "data" / path, scene).rig
        rigs[name] = rig, {actions.clip_name(action): action for action in set(bpy.data.actions) - before}
    print(f"Blender {bpy.app.version_string}.")
    print("", table(["Gap in cm", "Source", *TARGETS], touches(rigs)), sep="\n")
    print("", table(["Degrees off the line", *TARGETS], holds(rigs)), sep="\n")
    print(
        "", table(["Capture", "Path", "Strays by", "Hips' height is off by"], captures(rigs["Mannequiny"][0])), sep="\n"
    )


if __name__ == "__main__":
    exit_with(main)
