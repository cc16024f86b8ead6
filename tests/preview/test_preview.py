"""The preview shows what a bake would key, at once, and gives the target back as it was."""

import random

import bpy
import numpy as np
import pytest
import rigs
from samples import imported

from motion2motion.scene import preview
from motion2motion.scene.animation import actions, channels

FOX_PAIRS = [
    (f"{side}{bone}", f"b_{side}{part}_0{number + 4 * (side == 'Right')}")
    for side in ("Left", "Right")
    for bone, part, number in (("UpLeg", "Leg01", 15), ("Leg", "Leg02", 16), ("Foot", "Foot01", 17))
]
EVERYTHING = {
    **{"follow": 0.6, "variation": 0.7, "seed": 5, "loop": "ON", "keys_only": True, "keep_facing": True},
    **{"root_carrier": "OBJECT", "floor_offset": 0.5, "stride_scale": 1.2, "neutral": "FRAME", "neutral_frame": 9},
    **{"source_facing": "NEG_Y", "target_facing": "NEG_Y", "patch_size": 15, "alpha": 0.7, "rounds": 2},
}


@pytest.mark.parametrize(
    "settings",
    [{}, EVERYTHING, {"root_motion": "EXAMPLES"}, {"method": "PAPER", "copy_back": True, "seed": 3}],
    ids=["defaults", "everything", "travel of examples", "as published"],
)
def test_preview_equals_bake_in_any_order(scene, shared, settings):
    source = imported(shared / "data/cmu/02_01.bvh", scene).rig
    fox = imported(shared / "data/khronos_fox/Fox.glb", scene)
    setup = rigs.set_up(fox.rig, source, [fox.action("Walk"), fox.action("Run")], FOX_PAIRS, **settings)
    if settings is EVERYTHING:
        setup.pairs[0].weight, setup.pairs[1].rotation_offset = 0.5, (0.2, 0, 0)
        setup.excluded.add().bone = "b_Tail03_014"
        for foot in ("b_LeftFoot02_018", "b_RightFoot02_022"):
            setup.feet.add().bone = foot
    keyed = [bone.name for bone in fox.rig.data.bones if bone.name not in [row.bone for row in setup.excluded]]
    frames, previewed = list(range(1, 70)), []
    for order in (frames, frames[::-1], random.Random(1).sample(frames, len(frames))):
        scene.frame_set(order[0])
        setup.preview = True
        previewed.append(rigs.play(fox.rig, order, keyed)[np.argsort(order)])
        assert setup.preview
        setup.preview = False
    setup.preview, after_a_change = True, {}
    for frame in (1, 2, 33, 69):
        for floor in (setup.floor_offset + 1, setup.floor_offset):
            setup.floor_offset = floor
            after_a_change[frame] = rigs.play(fox.rig, [frame], keyed)
    assert tuple(rigs.bake().frame_range) == (1, 69)
    baked = rigs.play(fox.rig, frames, keyed)
    assert rigs.degrees_apart(baked, baked[0]).max() > 20
    for poses in previewed:
        rigs.assert_same_poses(poses, baked, distance=0.02)  # the fox is 150 long
    for frame, pose in after_a_change.items():
        rigs.assert_same_poses(pose, baked[frame - 1 : frame], distance=0.02)


def key_source(source, target):
    thigh = source.pose.bones["thigh.L"]
    for frame in range(10, 22):
        thigh.rotation_quaternion = (0.8, -0.6, 0, 0)
        thigh.keyframe_insert("rotation_quaternion", frame=frame)


def key_example(source, target):
    for curve in actions.curves_of(target.m2m.examples[0].action):
        if "tail.1" in curve.data_path and curve.array_index == 1:
            for key in curve.keyframe_points:
                key.co.y += 0.3


def other_example(source, target):
    def high_tail(frame):
        return rigs.walk_pose(target, frame) | {"tail.1": (1, 0, 0)}

    target.m2m.examples[0].action = rigs.clip(target, "Proud", range(1, 26), high_tail, play=False)


def lengthen_tail(source, target):
    rigs.set_mode(target, "EDIT")
    target.data.edit_bones["tail.3"].head.z += 0.1
    target.data.edit_bones["shin.L"].head.y -= 0.05
    rigs.set_mode(target, "OBJECT")


def constrain_source(source, target):
    source.pose.bones["thigh.L"].constraints.new("LIMIT_ROTATION").use_limit_x = True


def remove_pairs(source, target):
    for _ in range(3):
        target.m2m.pairs.remove(0)
    target.m2m.pairs[0].source_bone = "thigh.L"
    target.m2m.pairs[1].source_bone = "shin.L"
    target.m2m.pairs[2].source_bone = "foot.L"


CHANGES = {
    "setting": lambda source, target: setattr(target.m2m, "stride_scale", 1.5),
    "pair offset": lambda source, target: setattr(target.m2m.pairs[0], "rotation_offset", (0.5, 0, 0)),
    "pairs": remove_pairs,
    "example": other_example,
    "example key": key_example,
    "excluded bone": lambda source, target: setattr(target.m2m.excluded.add(), "bone", "thigh.L"),
    "source key": key_source,
    "source plays another action": lambda source, target: rigs.attack(source),
    "source action": lambda source, target: setattr(target.m2m, "source_action", rigs.attack(source, play=False)),
    "source constraint": constrain_source,
    "source rate": lambda source, target: setattr(target.m2m, "source_fps", 12),
    "source turned": lambda source, target: setattr(source, "rotation_euler", (0, 0, 1)),
    "target moved": lambda source, target: setattr(target, "location", (5, 1, 0)),
    "target scaled": lambda source, target: setattr(target, "scale", (2, 2, 2)),
    "target rest pose": lengthen_tail,
}


@pytest.mark.slow
@pytest.mark.every_blender
@pytest.mark.parametrize("then", ["update", "frame change"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_at_once(scene, change, then):
    scene.frame_set(15)
    source, target = rigs.person_and_beast(cycles=1.5, source_fps=19, preview=True)
    before = rigs.play(target, [15])
    CHANGES[change](source, target)
    shown = rigs.pose(target)[None] if then == "update" else rigs.play(target, [15])
    assert np.abs(shown - before).max() > 0.01
    target.m2m.preview = False
    target.m2m.preview = True
    rigs.assert_same_poses(shown, rigs.play(target, [15]))


def test_moving_what_a_source_is_constrained_to_shows(scene):
    source, target = rigs.person_and_beast(cycles=1)
    scene.collection.objects.link(handle := bpy.data.objects.new("Handle", None))
    handle.location = (0.1, -1, 0.5)
    source.pose.bones["thigh.L"].constraints.new("DAMPED_TRACK").target = handle
    target.m2m.preview = True
    before = rigs.play(target, [5])
    handle.location.y = 1
    assert rigs.degrees_apart(rigs.pose(target), before).max() > 5


def test_moving_a_strip_of_the_source_shows(scene):
    source, target = rigs.person_and_beast(cycles=1)
    data = source.animation_data
    strip, data.action = data.nla_tracks.new().strips.new("Stroll", 1, data.action), None
    target.m2m.preview = True
    before = rigs.play(target, [5, 15])
    strip.frame_start_ui += 10
    rigs.assert_same_poses(rigs.pose(target), before[0])


@pytest.fixture
def samplings(monkeypatch):
    """The names of the clips that are read."""
    read, original = [], channels.Keys.channels

    def counted(keys, *arguments):
        read.append(keys.name)
        return original(keys, *arguments)

    monkeypatch.setattr(channels.Keys, "channels", counted)
    return read


def test_only_an_edit_is_sampled_again(scene, samplings):
    source, target = rigs.person_and_beast()
    limit = source.pose.bones["head"].constraints.new("LIMIT_ROTATION")
    limit.driver_add("influence").driver.expression = "frame / 50"
    target.m2m.preview = True
    assert sorted(samplings) == ["Stroll", "Trot"]
    samplings.clear()
    for frame, (name, value) in enumerate([("follow", 0.3), ("alpha", 0.5), ("variation", 1), ("stride_scale", 2)]):
        scene.frame_set(5 * frame + 3)
        setattr(target.m2m, name, value)
        target.m2m.pairs[0].weight = 0.1 * frame
        source.select_set(frame % 2 == 0)
        source.data.bones.active = source.data.bones[frame]
        source.update_tag()
        rigs.pose(target)
    target.name = "Renamed"
    with preview.paused():
        rigs.pose(target)
    rigs.play(target, [3, 4])
    assert samplings == []
    key_source(source, target)
    rigs.pose(target)
    assert samplings == ["Stroll"]


@pytest.mark.parametrize("carrier", ["ROOT", "OBJECT"])
def test_turning_it_off_restores_everything(scene, carrier):
    source, target = rigs.person_and_beast(root_carrier=carrier)
    target["mood"] = 0.25
    target.m2m.examples[0].action = rigs.walk(target, "Moody", extra=lambda f: {('["mood"]', 0): f / 30}, play=False)
    target.animation_data.nla_tracks.new().strips.new("Old", 1, rigs.walk(target, "Old", play=False))
    target.pose.bones["chest"].rotation_mode = "ZXY"
    scene.frame_set(7)
    target.pose.bones["chest"].rotation_euler = (0.1, 0.2, 7.0)
    target.pose.bones["head"].rotation_quaternion = (2, 0.5, 0, 0)  # on a keyed channel, and not keyed yet
    before, own = rigs.user_data(), rigs.pose(target)
    target.m2m.preview = True
    assert np.abs(rigs.play(target, [20, 40, 7]) - own).max() > 0.5
    assert target["mood"] != 0.25
    target.m2m.follow = 0.4
    rigs.pose(target)
    target.m2m.preview = False
    assert rigs.user_data() == before
    assert target["mood"] == 0.25


def test_a_target_that_the_preview_moves_can_be_moved(scene):
    _, target = rigs.person_and_beast(root_carrier="OBJECT", preview=True)
    before = rigs.play(target, [40, 30])
    target.location.x += 3
    rigs.pose(target)
    assert rigs.places(rigs.play(target, [40, 30]) - before) == pytest.approx(
        np.full_like(rigs.places(before), (3, 0, 0)), abs=1e-3
    )
    target.m2m.preview = False
    assert tuple(target.location) == pytest.approx((5, 0, 0), abs=1e-5)


def test_a_broken_set_up_waits_with_the_targets_own_action(scene):
    _, target = rigs.person_and_beast(preview=True)
    shown = rigs.play(target, [9])
    target.m2m.pairs[0].target_bone = "wing"
    rigs.play(target, [8, 9])
    assert target.animation_data.action.name == "Trot"
    assert "wing" in preview.note(target)
    target.m2m.pairs[0].target_bone = "thigh.L"
    rigs.assert_same_poses(rigs.pose(target)[None], shown)
    assert not preview.note(target)


def test_paused_gives_the_target_its_own_motion(scene):
    _, target = rigs.person_and_beast()
    own = rigs.play(target, [9])
    target.m2m.preview = True
    shown = rigs.play(target, [9])
    with preview.paused():
        with preview.paused():
            pass
        rigs.assert_same_poses(rigs.play(target, [9]), own)
    rigs.assert_same_poses(rigs.pose(target)[None], shown)


@pytest.mark.every_blender
def test_a_previewed_rig_gives_another_its_own_keys(scene):
    _, first = rigs.person_and_beast()
    data = first.animation_data
    data.nla_tracks.new().strips.new("Trot", 1, data.action)
    data.action = None
    rigs.set_up(second := rigs.biped("Second"), first, preview=True)
    alone = rigs.play(second, [4, 9])
    second.m2m.preview = False
    first.m2m.preview = True
    own = rigs.play(first, [9])
    second.m2m.preview = True
    rigs.assert_same_poses(rigs.pose(first)[None], own)
    rigs.assert_same_poses(rigs.play(second, [4, 9]), alone)
