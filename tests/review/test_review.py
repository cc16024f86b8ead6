"""The review in a scene: its operators, what it stores, and what it compares a bake with."""

import bpy
import pytest
import rigs
from mathutils import Euler

from motion2motion.scene.animation.actions import curves_of
from motion2motion.scene.review import verdicts
from motion2motion.scene.review.review import review_action, review_steps


def reviewed(action):
    assert bpy.ops.m2m.review(action=action.name) == {"FINISHED"}
    return action.m2m_review


def checks(review, notes=False):
    return {finding.check for finding in review.findings if notes or finding.severity != "NOTE"}


def popped_walk(rig, angle=0.9):
    """Frames 101 to 149, with the head thrown forward on frame 120."""

    def pose_at(frame):
        return rigs.walk_pose(rig, frame, True) | ({"head": (angle, 0, 0)} if frame == 120 else {})

    return rigs.clip(rig, "Popped", range(101, 150), pose_at)


def skinned(rig, loose=0):
    mesh = bpy.data.meshes.new("Body")
    mesh.from_pydata([bone.head_local for bone in rig.data.bones] + [(0, 0, 1)] * loose, [], [])
    body = bpy.data.objects.new("Body", mesh)
    bpy.context.scene.collection.objects.link(body)
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for index, bone in enumerate(rig.data.bones):
        body.vertex_groups.new(name=bone.name).add([index], 1, "REPLACE")


@pytest.fixture
def person(scene):
    scene.m2m.target = rigs.biped()
    return scene.m2m.target


@pytest.mark.every_blender
def test_a_click_on_a_finding_goes_to_its_frame_and_bones(scene, person):
    review = reviewed(popped_walk(person))
    assert (review.verdict, checks(review)) == ("REVIEW", {"pop"})
    bpy.ops.m2m.show_finding(index=0)
    assert scene.frame_current in (120, 121)
    rigs.set_mode(person, "POSE")
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["head"]


def test_a_review_changes_nothing_else(person):
    action = popped_walk(person)
    rigs.walk(person)
    before = rigs.user_data()
    reviewed(action)
    assert rigs.user_data() == before


def test_a_review_that_is_stopped_stores_nothing(scene, person):
    action = popped_walk(person)
    work = review_steps(person, action, scene)
    next(work)
    work.close()
    assert action.m2m_review.verdict == "NONE"


def test_a_confirmation_lasts_until_the_keys_change(person):
    action = popped_walk(person)
    review = reviewed(action)
    assert "not confirmed" in verdicts.held_back(action)
    review.confirmed = True
    reviewed(action)
    assert verdicts.held_back(action) is None
    curves_of(action)[0].keyframe_points[3].co.y += 0.001
    reviewed(action)
    assert "not confirmed" in verdicts.held_back(action)


def test_confirming_does_not_let_a_failure_through(person):
    action = rigs.clip(person, "Sunk", range(1, 20), lambda frame: {"hips": ((0, 0, 0), (0, 0, -0.3))})
    review = reviewed(action)
    review.confirmed = True
    assert "failed" in verdicts.held_back(action)
    review.forced = True
    assert verdicts.held_back(action) is None


def test_the_rig_is_checked(person):
    walk = rigs.walk(person)
    assert checks(reviewed(walk), notes=True) == {"no_mesh"}
    skinned(person)
    assert checks(reviewed(walk), notes=True) == set()
    skinned(person, loose=3)
    (finding,) = reviewed(walk).findings
    assert (finding.severity, finding.check) == ("REVIEW", "unweighted_vertices")
    assert '"Body.001", 3 vertices' in finding.message


def test_the_verdict_does_not_depend_on_where_the_rig_stands(person):
    action = popped_walk(person)
    before = [(finding.message, finding.frame_worst) for finding in reviewed(action).findings]
    person.location, person.rotation_euler.z, person.scale = (5, -2, 3), 2.0, (0.01,) * 3
    assert [(finding.message, finding.frame_worst) for finding in reviewed(action).findings] == before


@pytest.mark.every_blender
def test_bad_input_gets_a_sentence(person):
    with pytest.raises(RuntimeError, match="has no action to review"):
        bpy.ops.m2m.review()
    with pytest.raises(RuntimeError, match='no action named "Nope"'):
        bpy.ops.m2m.review(action="Nope")
    with pytest.raises(RuntimeError, match='"Empty" is empty'):
        bpy.ops.m2m.review(action=bpy.data.actions.new("Empty").name)
    beast = rigs.quadruped()
    rigs.clip(beast, "Wag", range(1, 9), lambda frame: {"tail.1": (0, 0, frame)})
    with pytest.raises(RuntimeError, match='does not move the bones of "Person"'):
        bpy.ops.m2m.review(action="Wag")


@pytest.mark.parametrize(
    "settings",
    [{}, {"root_motion": "IN_PLACE"}, {"root_carrier": "OBJECT"}, {"root_carrier": "HIPS"}, {"source_fps": 40}],
    ids=str,
)
def test_a_bake_is_reviewed_against_its_source(scene, settings):
    _, target = rigs.person_and_beast(**settings)
    bpy.ops.m2m.bake()
    action = target.animation_data.action
    assert action.m2m_review.verdict == "PASS", verdicts.findings_of(action)
    scene.frame_set(20)
    again = review_action(target, action, scene)
    assert (again.verdict, len(again.source)) == ("PASS", len(again.result))


def test_a_part_of_a_cycle_has_no_seam(scene):
    _, target = rigs.person_and_beast()
    delivery = target.m2m.delivery
    delivery.use_range, delivery.frame_start, delivery.frame_end, delivery.step = True, 8, 40, 2
    review = review_action(target, rigs.bake(), scene)
    assert (review.verdict, review.first, len(review.source)) == ("PASS", 8, 33)


def test_a_bake_that_was_spoilt_no_longer_follows():
    _, target = rigs.person_and_beast()
    action = rigs.bake()
    for curve in curves_of(action):
        curve.mute = any(f'"{bone}"' in curve.data_path for bone in ("thigh.L", "shin.L"))
    assert "not_following" in checks(reviewed(action))


def test_a_bake_is_judged_by_what_was_asked_of_it():
    _, target = rigs.person_and_beast(root_motion="IN_PLACE")
    action = rigs.bake()
    assert reviewed(action).verdict == "PASS"
    target.m2m.root_motion = "SOURCE"
    assert reviewed(action).verdict == "PASS"


@pytest.mark.every_blender
def test_a_bake_whose_source_is_gone_says_so():
    source, _ = rigs.person_and_beast()
    action = rigs.bake()
    bpy.data.objects.remove(source)
    assert "no_source" in checks(reviewed(action), notes=True)


def test_a_live_take_is_judged_by_itself(person):
    take = popped_walk(person)
    take["m2m_bake"] = {"live": True}
    assert checks(reviewed(take), notes=True) == {"pop", "no_mesh"}


def test_a_running_preview_does_not_show_in_the_review(scene):
    _, target = rigs.person_and_beast()
    action = rigs.bake()
    alone = review_action(target, action, scene).result.motion.positions
    target.m2m.stride_scale, target.m2m.preview = 2, True
    scene.frame_set(15)
    assert review_action(target, action, scene).result.motion.positions == pytest.approx(alone, abs=1e-5)
    assert target.m2m.preview


def test_a_mirrored_bake_is_judged_against_the_mirrored_source():
    _, target = rigs.person_and_beast(mirror=True)
    action = rigs.bake()
    target.m2m.mirror = False
    assert reviewed(action).verdict == "PASS", verdicts.findings_of(action)


def test_a_bake_that_was_turned_with_its_rig_does_not_face_wrongly():
    _, target = rigs.person_and_beast()
    action = rigs.bake()
    assert reviewed(action).verdict == "PASS"
    target.rotation_euler.z += 2.0
    assert reviewed(action).verdict == "PASS", verdicts.findings_of(action)


def test_a_bake_is_judged_on_its_ground(scene):
    _, target = rigs.person_and_beast()
    mesh = bpy.data.meshes.new("Slope")
    mesh.from_pydata([(x, y, 0.5 - 0.15 * y) for x in (-20, 20) for y in (-20, 20)], [], [(0, 2, 3, 1)])
    target.m2m.ground = ground = bpy.data.objects.new("Slope", mesh)
    scene.collection.objects.link(ground)
    action = rigs.bake()
    assert reviewed(action).verdict == "PASS", verdicts.findings_of(action)
    ground.location.z = 0.3
    assert "ground_penetration" in checks(reviewed(action))
    ground.location.z = 0
    reviewed(action)
    bpy.data.objects.remove(ground)
    assert reviewed(action).verdict == "PASS"


def test_a_pinned_foot_need_not_follow(scene):
    _, target = rigs.person_and_beast()
    scene.frame_set(1)
    pin, foot = target.m2m.pins.add(), target.pose.bones["shin.L"]
    pin.object = bpy.data.objects.new("Pin", None)
    scene.collection.objects.link(pin.object)
    pin.bone, pin.frame_start, pin.frame_end = foot.name, 1, 20
    pin.object.location = target.matrix_world @ foot.head
    action = rigs.bake()
    astray = {"not_following", "foot_sliding", "lost_posture", "direction"}
    assert not astray & checks(reviewed(action))
    del action["m2m_bake"]["directed"]
    assert astray & checks(reviewed(action))


def test_a_foot_that_leaves_its_leg_between_two_keys(person):
    """It hangs from the root, so it goes straight while the leg swings round."""
    hip, ankle = (person.data.bones[name].head_local.copy() for name in ("thigh.L", "foot.L"))
    rigs.set_mode(person, "EDIT")
    for foot in (person.data.edit_bones[name] for name in ("foot.L", "foot.R")):
        foot.use_connect, foot.parent = False, None
    rigs.set_mode(person, "OBJECT")

    def kick(lifted):
        turns = {frame: (-lifted * (frame > 5), 0, 0) for frame in range(1, 11)}
        moves = {frame: hip + Euler(turn).to_matrix() @ (ankle - hip) - ankle for frame, turn in turns.items()}
        action = rigs.clip(
            person, "Kick", range(1, 11), lambda f: {"thigh.L": turns[f], "foot.L": (turns[f], moves[f][:])}
        )
        return [finding.message for finding in reviewed(action).findings if "torn" in finding.message]

    assert kick(0.1) == []
    assert "between two frames" in kick(1.5)[0]
