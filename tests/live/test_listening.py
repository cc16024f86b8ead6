"""Listen, from the first datagram to the target's evaluated pose."""

import bpy
import numpy as np
import pytest
import rigs
import vmc_stream
from live_faces import weights, with_face

from motion2motion.panels.live import status_of
from motion2motion.scene.live import listening
from motion2motion.scene.transfer.live import LiveTransfer

FEET = ["foot.L", "foot.R", "front_foot.L", "front_foot.R"]


def status(target):
    return status_of(listening.listener_of(target))[0]


def follows(ours, theirs):
    """The correlation at the best delay of up to two frames."""
    return max(np.corrcoef(ours[delay:], theirs[: len(theirs) - delay])[0, 1] for delay in range(3))


def test_one_click_builds_the_source_proposes_the_rest_and_drives_the_target(tracker, beast):
    poses, places = vmc_stream.walk(72)
    number = tracker.listen(beast)
    tracker.tick()
    assert status(beast) == f"Waiting on port {number}" and beast.m2m.source is None
    shown = tracker.play(beast, poses, ["hips", "foot.L"])
    assert status(beast) == "Receiving 30 fps"
    pairs = {(pair.source_bone, pair.target_bone) for pair in beast.m2m.pairs}
    assert {("LeftUpperLeg", "thigh.L"), ("Head", "head"), ("RightUpperArm", "front_thigh.R")} <= pairs
    assert [example.action.name for example in beast.m2m.examples] == ["Trot"]
    assert follows(np.diff(shown, axis=1)[12:, 0, 1], (places["LeftFoot"] - places["Hips"])[12:, 1]) > 0.9
    assert shown[-1, 0, 1] < -1
    source = rigs.places(rigs.pose(beast.m2m.source, ["Hips", "LeftFoot", "RightHand"]))
    sent = np.array([places[name][-1] for name in ("Hips", "LeftFoot", "RightHand")])
    assert np.abs((source - source[0]) - (sent - sent[0])).max() < 1e-3


def test_with_no_window_changing_frame_reads_the_port(tracker, beast, scene):
    frames = vmc_stream.datagrams(vmc_stream.walk(30)[0], 30)
    tracker.listen(beast)
    for number, sent in enumerate(frames):
        tracker.send(beast, *sent)
        scene.frame_set(number)
    assert beast.m2m.source.name == "Performer" and rigs.places(rigs.pose(beast, ["hips"]))[0, 1] < -0.2


def test_an_upper_body_alone_leaves_the_legs_standing(tracker):
    poses, places = vmc_stream.performed(rigs.attack, range(1, 42))
    for number, pose in enumerate(poses):  # the tracker also believes that they wander off
        pose["Hips"] = (number / 50, *pose["Hips"][1:])
    target = rigs.biped("Avatar", size=0.8, arm_drop=40)
    tracker.listen(target)
    upper = [{name: row for name, row in pose.items() if not name.endswith(("Leg", "Foot"))} for pose in poses]
    shown = tracker.play(target, upper, ["hand.R", "foot.L", "foot.R"])[6:]
    assert not {pair.target_bone for pair in target.m2m.pairs} & set(rigs.LEGS)
    assert follows(shown[:, 0, 2], places["RightHand"][6:, 2]) > 0.98
    assert np.abs(shown[:, 1:] - [target.data.bones[name].head_local for name in ("foot.L", "foot.R")]).max() < 0.02


def test_mirror_and_on_the_spot(tracker):
    target = rigs.biped("Avatar")
    (poses, places), (walk, _) = vmc_stream.performed(rigs.attack, range(1, 23)), vmc_stream.walk(36)
    target.m2m.mirror = target.m2m_live.on_spot = True
    tracker.listen(target)
    left, right = tracker.play(target, poses, ["hand.L", "hand.R"])[-1]
    assert left == pytest.approx(places["RightHand"][-2] * (-1, 1, 1), abs=0.06) and right[2] < 1.1
    shown = tracker.play(target, walk, ["hips", "foot.L"])
    assert np.abs(shown[:, 0, :2]).max() < 0.2 and np.ptp(shown[:, 1, 1]) > 0.4


def test_smoothing_calms_the_target(tracker):
    target, (standing, *_) = rigs.biped("Avatar"), vmc_stream.performed(rigs.attack, [1])[0]
    shakes = np.random.default_rng(0).normal(0, 0.01, (2, 24)).tolist()
    tracker.listen(target)
    jitter = []
    for target.m2m_live.smoothing, angles in zip((0, 0.5), shakes, strict=True):
        poses = [standing | {"Spine": (*standing["Spine"][:3], angle, 0.0, 0.0, 1.0)} for angle in angles]
        jitter.append(np.diff(tracker.play(target, poses, ["head"])[8:, 0, 1]).std())
    assert jitter[1] < jitter[0] / 3


@pytest.mark.every_blender
def test_calibrate_counts_down_and_recentre_brings_the_target_home(tracker):
    target, (poses, _) = rigs.biped("Avatar"), vmc_stream.walk(30)
    (standing,), _ = vmc_stream.performed(rigs.attack, [1])
    leaning = standing | {"Spine": (*standing["Spine"][:3], 0.2, 0.0, 0.0, 0.98)}
    tracker.listen(target)
    assert not bpy.ops.m2m.calibrate.poll()
    assert tracker.play(target, poses[:-1], ["hips"])[-1, 0, 1] < -0.5
    bpy.ops.m2m.recentre()
    assert np.abs(tracker.play(target, poses[-1:], ["hips"])[0, 0, :2]).max() < 0.05
    bpy.ops.m2m.calibrate(delay=1)
    before = tracker.play(target, [leaning] * 27, ["hips", "head"])[-1]
    assert status(target) == "Stand upright: 1" and (before[1] - before[0])[1] < -0.1
    after = tracker.play(target, [leaning] * 9, ["hips", "head"])[-1]
    assert after == pytest.approx(np.array([(0, 0, 1), (0, 0, 1.55)]), abs=0.02)


def test_a_countdown_waits_for_a_performer_who_is_lost(tracker):
    target, ((standing,), _) = rigs.biped("Avatar"), vmc_stream.performed(rigs.attack, [1])
    arriving = standing | {"Spine": (*standing["Spine"][:3], 0.2, 0.0, 0.0, 0.98)}
    tracker.listen(target)
    tracker.play(target, [standing] * 8 + [None] * 12)
    bpy.ops.m2m.calibrate(delay=0.5)
    tracker.play(target, [None] * 20 + [arriving] * 8)
    assert status(target) == "Stand upright: 1"
    after = tracker.play(target, [standing] * 24, ["hips", "head"])[-1]
    assert listening.listener_of(target).is_calibrated
    assert after == pytest.approx(np.array([(0, 0, 1), (0, 0, 1.55)]), abs=0.02)


def test_two_performers_drive_two_targets(tracker, beast):
    person, (walk, _) = rigs.biped("Avatar"), vmc_stream.walk(22)
    attack, _ = vmc_stream.performed(rigs.attack, range(1, 23))
    assert tracker.listen(beast) != tracker.listen(person)
    for frames in zip(vmc_stream.datagrams(walk, 30), vmc_stream.datagrams(attack, 30), strict=True):
        for target, sent in zip((beast, person), frames, strict=True):
            tracker.send(target, *sent)
        tracker.tick()
    hips, hand = rigs.places(rigs.pose(person, ["hips", "hand.R"]))
    assert beast.m2m.source != person.m2m.source and rigs.places(rigs.pose(beast, ["hips"]))[0, 1] < 0
    assert abs(hips[1]) < 0.05 and hand[2] > 1.7


def test_listening_again_keeps_the_source_and_the_users_pairs_until_the_avatar_changes(tracker, beast):
    poses, _ = vmc_stream.walk(8)
    tracker.listen(beast)
    tracker.play(beast, poses)
    beast.m2m.pairs.remove(len(beast.m2m.pairs) - 1)
    source, count = beast.m2m.source, len(beast.m2m.pairs)
    bpy.ops.m2m.stop_listening()
    tracker.listen(beast)
    tracker.play(beast, poses)
    assert beast.m2m.preview and beast.m2m.source == source and len(beast.m2m.pairs) == count
    tracker.play(beast, [None] * 40 + [{n: (*np.multiply(row[:3], 0.5), *row[3:]) for n, row in poses[0].items()}] * 9)
    assert beast.m2m.preview and beast.m2m.source.data.bones["LeftUpperLeg"].length == pytest.approx(0.215, abs=0.005)
    assert len(bpy.data.objects) == 2


@pytest.mark.parametrize(("records", "most"), [(False, 15), (True, 30)])
def test_a_sender_whose_clock_races_gets_a_bounded_share_of_each_tick(tracker, beast, monkeypatch, records, most):
    poses, _ = vmc_stream.walk(8)
    tracker.listen(beast)
    tracker.play(beast, poses)
    if records:
        bpy.ops.m2m.record()
    pushed, push = [], LiveTransfer.push
    monkeypatch.setattr(LiveTransfer, "push", lambda live, rig, new: (pushed.extend(new), push(live, rig, new)))
    hips = vmc_stream.message("Bone/Pos", "Hips", *poses[-1]["Hips"])
    tracker.send(beast, *(vmc_stream.bundle(hips, vmc_stream.message("T", 1 + 0.4 * step)) for step in range(40)))
    tracker.tick()
    # A take leaves no frame out. Otherwise a backlog is not played late.
    assert 0 < len(pushed) <= most and bool(listening.listener_of(beast).receiver.due) == records


def test_an_avatar_that_never_stops_changing_is_set_up_ever_less_often(tracker, beast):
    (pose,), sources = vmc_stream.performed(rigs.attack, [1])[0], set()
    tracker.listen(beast)
    for step in range(40):  # eight seconds
        grown = {name: (*np.multiply(row[:3], 1.12**step).tolist(), *row[3:]) for name, row in pose.items()}
        tracker.now += 1 / 6
        tracker.play(beast, [grown | {"Hips": pose["Hips"]}])
        sources.add(listening.listener_of(beast).source_uid)
    assert 2 <= len(sources - {None}) <= 4


def test_fingers_reach_the_targets(tracker):
    target, (pose,) = rigs.biped("Avatar"), vmc_stream.performed(rigs.attack, [1])[0]
    for side, letter in vmc_stream.SIDES:
        sign = 1 if letter == "L" else -1
        for finger, name, ahead in (("Index", "f_index", 0.02), ("Middle", "f_middle", 0), ("Ring", "f_ring", -0.02)):
            points = [(sign * (0.8 + 0.03 * joint), -ahead, 1.45) for joint in range(4)]
            rigs.add_bones(target, rigs.chain([f"{name}.0{n}.{letter}" for n in (1, 2, 3)], f"hand.{letter}", points))
            pose[f"{side}{finger}Proximal"] = (-sign * 0.09, 0.0, float(ahead), 0.0, 0.0, 0.0, 1.0)
            for knuckle in ("Intermediate", "Distal"):
                pose[f"{side}{finger}{knuckle}"] = (-sign * 0.03, *vmc_stream.UNMOVED[1:])
    bent = pose | {"LeftIndexProximal": (*pose["LeftIndexProximal"][:3], 0.0, 0.0, 0.5, 0.866)}
    tracker.listen(target)
    tracker.play(target, [pose] * 8 + [bent] * 8)
    hand, index, middle = rigs.directions(rigs.pose(target, ["hand.L", "f_index.01.L", "f_middle.01.L"]))
    assert rigs.degrees_apart(hand, index) == pytest.approx(60, abs=8) and rigs.degrees_apart(hand, middle) < 8


@pytest.mark.every_blender
def test_expressions_reach_the_shape_keys_that_mean_the_same_and_are_mirrored(tracker):
    target, (poses, _) = rigs.biped("Avatar"), vmc_stream.walk(40)
    face = with_face(target, "happy", "eyeBlinkLeft", "eyeBlinkRight")
    tracker.listen(target)
    tracker.play(target, poses[:10], face={"Joy": 0.6, "Blink_L": 1, "Unheard of": 1})
    assert weights(face) == pytest.approx([0.6, 1, 0])
    target.m2m.mirror = True
    tracker.play(target, poses[10:14], face={"Joy": 0.2})
    assert weights(face) == pytest.approx([0.2, 0, 1])
    bpy.ops.m2m.stop_listening()
    assert weights(face) == [0, 0, 0]
