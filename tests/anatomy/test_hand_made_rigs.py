"""Control rigs as people make them: what is keyed, what the animator can choose, and what is said of a dead pair."""

import math
import warnings

import bpy
import numpy as np
import pytest
import rigs
from hand_made_rigs import ik_person, with_walking_source
from mathutils import Vector
from motion_figures import frames_of, heads
from rigify_safely import rigify

from motion2motion.scene.animation import actions
from motion2motion.scene.animation.armatures import skeleton_of
from motion2motion.scene.animation.key_data import key_points
from motion2motion.scene.caveats import Caveat
from motion2motion.scene.files import import_file
from motion2motion.scene.review.review import review_action
from motion2motion.scene.setup import controls, directing, pair_warnings
from motion2motion.scene.transfer.bake import bake

KNEES_AND_FEET = ["shin.L", "foot.L", "foot.L:tail", "shin.R", "foot.R", "foot.R:tail"]


def walked(target):
    """The bake of a person's walk, and where it has the knees and feet."""
    if target.m2m.source is None:
        with_walking_source(target, [*rigs.LEGS, "hips", "chest", "head"])
    action = rigs.bake(target)
    return action, heads(target, KNEES_AND_FEET, frames_of(action))


def moving(action):
    """The bones whose keys vary."""
    varying = (curve for curve in actions.curves_of(action) if np.ptp(key_points(curve)[:, 1]) > 1e-3)
    return {actions.split_path(curve.data_path)[0] for curve in varying}


@pytest.mark.parametrize(
    ("target_on", "pole_on", "deforms"),
    [
        ("root", "root", False),
        (None, None, False),
        ("root", "target", False),
        ("hips", "hips", False),
        ("root", "hips", True),
        (None, "target", True),
        ("hips", "target", True),
    ],
)
def test_an_ik_target_that_only_places_walks_as_the_plain_rig_does(target_on, pole_on, deforms):
    _, plain = walked(rigs.biped("Plain", root=True))
    rig = ik_person(target_on, pole_on, deforms)
    action, points = walked(rig)
    assert "target.L" not in skeleton_of(rig).names
    assert {"target.L", "target.R"} <= moving(action)
    assert np.abs(points - plain).max() < 0.01


@pytest.mark.every_blender
def test_a_limb_with_no_switch_is_put_on_fk_by_its_constraint():
    rig = ik_person()
    _, on_ik = walked(rig)
    bpy.ops.m2m.set_limb_mode(bone="foot.L", mode="FK")
    action, points = walked(rig)
    assert [rig.pose.bones[f"shin.{side}"].constraints[0].influence for side in "LR"] == [0, 1]
    assert {"thigh.L", "shin.L", "target.R"} <= moving(action) and "target.L" not in moving(action)
    assert np.abs(points - on_ik).max() < 0.01
    bpy.ops.m2m.set_limb_mode(bone="foot.L", mode="AUTO")
    assert "target.L" in moving(walked(rig)[0])
    with pytest.raises(RuntimeError, match="no limb that can be switched"):
        bpy.ops.m2m.set_limb_mode(bone="hand.L", mode="IK")


def test_bones_with_no_shape_are_keyed_where_no_shaped_control_serves():
    rig = ik_person()
    rest = rig.data.bones
    names = {"spine": "hips", "chest": "drive_spine", "head": "drive_chest"}
    rigs.add_bones(
        rig,
        [(f"drive_{n}", parent, rest[n].head_local.copy(), rest[n].tail_local.copy()) for n, parent in names.items()],
    )
    for name in names:
        rig.data.bones[f"drive_{name}"].use_deform = False
        copy = rig.pose.bones[name].constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = rig, f"drive_{name}"
    for name in ("root", "hips", "target.L", "target.R", "pole.L", "pole.R"):
        rig.pose.bones[name].custom_shape = bpy.data.objects.new("Shape", None)
    source = rigs.biped("Source")
    rigs.clip(source, "Bow", range(1, 12), lambda frame: {})
    for frame, angle in ((1, 0), (11, 0.5)):
        for name in names:
            source.pose.bones[name].rotation_quaternion = (1, angle / 4, 0, 0)
            source.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)
    for curve in actions.curves_of(source.animation_data.action):
        for key in list(curve.keyframe_points)[-2:0:-1]:
            curve.keyframe_points.remove(key)
    rigs.set_up(rig, source, pairs=[*rigs.LEGS, "hips", *names])
    assert moving(rigs.bake(rig)) >= {f"drive_{name}" for name in names}
    ways = [rigs.directions(rigs.play(each, [11], list(names))) for each in (rig, source)]
    assert rigs.degrees_apart(*ways).max() < 2


@pytest.mark.every_blender
def test_a_pair_that_nothing_drives_is_a_warning_and_a_finding(scene):
    rig = ik_person()
    walked(rig)
    assert not any("No control" in sentence for sentence in pair_warnings.warnings(rig).values())
    copy = rig.pose.bones["head"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget = rig, "chest"
    with pytest.warns(Caveat, match='No control turns "head"'):
        action = bake(rig, scene)
    assert 'No control turns "head"' in pair_warnings.warnings(rig)[len(rig.m2m.pairs) - 1]
    review = review_action(rig, action, scene)
    assert review.verdict != "PASS"
    assert [finding.bones for finding in review.findings if finding.check == "pair_not_driven"] == [("head",)]


@pytest.fixture(scope="module")
def human_file(tmp_path_factory, shared):
    bpy.ops.wm.read_homefile(use_empty=True)
    human, path = rigify("human"), tmp_path_factory.mktemp("rigify") / "human.blend"
    source = import_file(shared / "yardstick" / "clips" / "cmu" / "walk_02.bvh", bpy.context.scene).rig
    rigs.set_up(human, source, pairs=(), preview=False)
    bpy.ops.m2m.auto_pair()
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


@pytest.fixture
def human(human_file):
    """Rigify's, paired with a captured walk."""
    bpy.ops.wm.open_mainfile(filepath=str(human_file))
    return bpy.data.objects["human"]


def framework(human):
    """Its bake, and where that has its trunk and the ends of its limbs."""
    with warnings.catch_warnings(action="error", category=Caveat):
        action = bake(human, bpy.context.scene)
    bones = ["spine", "spine.003", "spine.006", "hand.L", "foot.L", "toe.L", "foot.R", "toe.R"]
    return action, heads(human, [f"DEF-{name}" for name in bones], frames_of(action)[::4])


@pytest.mark.slow
@pytest.mark.every_blender
def test_rigify_is_keyed_as_an_animator_would_and_every_choice_gives_the_same_pose(human):
    action, automatic = framework(human)
    keyed = moving(action)
    assert {"torso", "hips", "chest", "neck", "head", "foot_ik.L", "foot_heel_ik.L", "foot_heel_ik.R"} <= keyed
    assert not [name for name in keyed if "tweak" in name]
    eulers = [key_points(c)[:, 1] for c in actions.curves_of(action) if c.data_path.endswith("euler")]
    assert max(np.abs(np.diff(values)).max() for values in eulers) < math.radians(30)
    drivers = controls.found(human, bpy.context.scene)
    assert drivers.controls_of("DEF-spine.003") == ["chest", "spine_fk.003"]
    assert drivers.controls_of("DEF-shin.L") == ["foot_ik.L"]

    bpy.ops.m2m.set_control(bone="DEF-spine.003", control="spine_fk.003")
    bpy.ops.m2m.set_limb_mode(bone="DEF-shin.L", mode="FK")
    action, chosen = framework(human)
    keyed = moving(action)
    assert {"spine_fk.003", "thigh_fk.L", "foot_ik.R"} <= keyed and not {"chest", "foot_ik.L", "thigh_fk.R"} & keyed
    assert np.abs(chosen - automatic).max() < 0.005

    bpy.ops.m2m.set_control(bone="DEF-spine.003", control="chest")
    action, chosen = framework(human)
    assert "chest" in moving(action) and not {"spine_fk.002", "spine_fk.003"} & moving(action)
    assert np.abs(chosen - automatic).max() < 0.03  # the bend is shared out evenly now
    with pytest.raises(RuntimeError, match='"head" does not drive "DEF-spine.003". Choose from'):
        bpy.ops.m2m.set_control(bone="DEF-spine.003", control="head")


@pytest.mark.slow
def test_an_example_on_fk_counts_when_the_limb_is_keyed_on_ik(human):
    human.m2m.pairs.clear()
    rigs.set_up(human, human.m2m.source, pairs=[(f"{s}UpLeg", f"DEF-thigh.{s[0]}") for s in ("Left", "Right")])
    human.pose.bones["upper_arm_parent.L"]["IK_FK"] = 1.0
    for frame in (1, 20):
        human.pose.bones["forearm_fk.L"].rotation_quaternion = (0.8, 0.6, 0, 0)
        human.pose.bones["forearm_fk.L"].keyframe_insert("rotation_quaternion", frame=frame)
    human.m2m.examples.add().action = human.animation_data.action
    _, on_fk = framework(human)
    bpy.ops.m2m.set_limb_mode(bone="DEF-hand.L", mode="IK")
    for _ in range(2):  # the first bake leaves the switch on IK
        action, on_ik = framework(human)
        assert "hand_ik.L" in moving(action) and human.pose.bones["upper_arm_parent.L"]["IK_FK"] == 0
        assert np.abs(on_ik - on_fk).max() < 0.005


@pytest.mark.slow
def test_pins_on_controls_land_within_a_millimetre(human):
    scene, markers = bpy.context.scene, {}
    framework(human)
    for frame, bone, rise in ((12, "hand_ik.L", 0.08), (36, "foot_ik.R", 0.04), (60, "torso", -0.03)):
        scene.frame_set(frame)
        markers[frame, bone] = directing.add_pin(
            human, bone, (frame, frame), False, bpy.context.evaluated_depsgraph_get()
        )
        markers[frame, bone].location += Vector((0.02, 0, rise))
    bpy.context.view_layer.update()
    framework(human)
    for (frame, bone), marker in markers.items():
        assert np.linalg.norm(heads(human, [bone], [frame])[0, 0] - marker.location) < 0.001, bone
