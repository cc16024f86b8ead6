"""The performer's skeleton and poses, against the rig whose motion was sent."""

import numpy as np
import pytest
import rigs
import vmc_stream
from vmc_stream import BIPED, UNMOVED, bundle, messages

from motion2motion.core.live.build import Build
from motion2motion.core.live.performer import Performer
from motion2motion.core.live.receiver import Receiver
from motion2motion.core.live.smoothing import Smoother
from motion2motion.core.maths import rotation as rot
from motion2motion.core.rig.skeleton import Motion


def received(poses, lost=(), **options):
    receiver, samples = Receiver(30), []
    for number, pose in enumerate(poses):
        sent = bundle(*messages(pose, number / 30, number not in lost, **options))
        receiver.receive([sent], lambda number=number: number / 30)
        samples += [receiver.take() for _ in range(receiver.due)]
    return samples


def joints(samples, performer=None):
    """Each joint's places by name, and the performances."""
    performer = performer or Performer(Build.of(samples[0]), 30)
    found = [performer.pose(sample) for sample in samples]
    heads = np.array([performance.heads for performance in found]).swapaxes(0, 1)
    return dict(zip(performer.build.skeleton.names, heads, strict=True)), found


def turned_nodes():
    turns = rot.from_vector(np.random.default_rng(1).normal(0, 1.5, (len(BIPED), 3)))
    return dict(zip(BIPED, turns, strict=True))


@pytest.mark.parametrize("nodes", [None, turned_nodes()], ids=["nodes at rest", "turned nodes"])
def test_the_skeleton_stands_in_a_t_pose_and_goes_where_the_performer_goes(nodes):
    poses, places = vmc_stream.walk(30, nodes=nodes)
    samples = received(poses)
    skeleton = Build.of(samples[0]).skeleton
    heads = dict(zip(skeleton.names, skeleton.heads, strict=True))
    assert heads["LeftHand"] - heads["LeftUpperArm"] == pytest.approx((0.53, 0, 0), abs=0.005)
    assert heads["RightFoot"] - heads["RightUpperLeg"] == pytest.approx((0, 0, -0.872), abs=0.005)
    assert heads["Head"] - heads["Hips"] == pytest.approx((0, 0, 0.55), abs=0.01)
    assert "Neck" not in heads and 0 < skeleton.heads[:, 2].min() < 0.03
    ours, _ = joints(samples)
    assert max(np.abs(ours[name] - theirs).max() for name, theirs in places.items()) < 1e-3


def test_a_sender_with_no_positions_gets_stock_proportions_on_the_floor():
    poses, places = vmc_stream.walk(30)
    ours, found = joints(received([{name: (0.0, 0.0, 0.0, *row[3:]) for name, row in pose.items()} for pose in poses]))
    assert [performance.heads[:, 2].min() for performance in found] == pytest.approx([0.02] * 30, abs=1e-4)
    swings = [(body["LeftFoot"] - body["Hips"])[:, 1] for body in (ours, places)]
    assert np.abs(swings[0] - swings[1]).max() < 0.04 < 0.4 < np.ptp(swings[0])


def test_an_upper_body_acts_over_legs_that_stand_still():
    poses, places = vmc_stream.walk(30)
    upper = [{name: row for name, row in pose.items() if not name.endswith(("Leg", "Foot"))} for pose in poses]
    ours, _ = joints(received(upper))
    assert np.ptp([ours[name] for name in ("Hips", "LeftFoot", "RightToes")], axis=1).max() < 1e-5
    assert np.abs((ours["LeftHand"] - ours["Hips"]) - (places["LeftHand"] - places["Hips"])).max() < 0.01


def test_arms_that_are_not_sent_hang():
    poses, _ = vmc_stream.walk(3)
    ours, _ = joints(
        received([{n: row for n, row in pose.items() if not n.endswith(("Arm", "Hand"))} for pose in poses])
    )
    assert rot.unit(ours["RightHand"] - ours["RightUpperArm"])[:, 2].max() < -0.9


def test_a_lost_performer_eases_to_standing_and_back_with_no_jump():
    poses, places = vmc_stream.walk(120)
    ours, found = joints(received(poses, lost=range(30, 75)))
    presence, heads = np.array([performance.presence for performance in found]), np.stack(list(ours.values()), axis=1)
    assert presence[[29, 60, 74, 100]].tolist() == [1, 0, 0, 1] and np.abs(np.diff(presence)).max() < 0.1
    assert np.ptp(heads[55:75], axis=0).max() < 1e-5 and heads[60, :, 2].min() == pytest.approx(
        Build.of(received(poses)[0]).sole, abs=1e-5
    )
    jolts = rot.length(np.diff(heads, 2, axis=0))
    assert jolts[28:95].max() <= 1.2 * jolts[:27].max()
    assert np.abs((ours["LeftFoot"] - ours["Hips"]) - (places["LeftFoot"] - places["Hips"]))[100:].max() < 1e-3


def test_calibrating_takes_out_a_trackers_bias_and_keeps_the_moves():
    def biased(rig):
        def pose_at(frame):
            bow = 0.5 * (frame > 1)
            legs = {f"{bone}.{side}": (bend, 0, 0) for side in "LR" for bone, bend in (("thigh", -0.4), ("shin", 0.5))}
            return legs | {"hips": ((0.2, 0, 1.0), (1, 2, 0.15)), "spine": (bow, 0, 0), "head": (0.3, 0.1, 0)}

        return rigs.clip(rig, "Biased", [1, 2], pose_at)

    standing, bowing = received(vmc_stream.performed(biased, [1, 2])[0])
    performer = Performer(Build.of(standing), 30)
    performer.calibrate(standing)
    ours, (upright, bowed) = joints([standing, bowing], performer)
    skeleton = performer.build.skeleton
    for name in ("Hips", "Head", "LeftLowerLeg", "RightToes"):
        assert ours[name][0] == pytest.approx(skeleton.heads[skeleton.index(name)], abs=0.01)
    turns = rot.to_vector(np.array([one.turns[skeleton.index("Head")] for one in (upright, bowed)]))
    assert turns == pytest.approx(np.array([(0, 0, 0), (0.5, 0, 0)]), abs=0.02)


def test_recentring_makes_this_place_and_heading_the_front():
    samples = received(vmc_stream.walk(48)[0], root=(4.0, 0.0, 1.0, 0.0, 0.6, 0.0, 0.8))
    performer = Performer(Build.of(samples[0]), 30)
    assert abs(joints(samples[:24], performer)[0]["Hips"][-1, 0]) > 0.5
    performer.recentre(samples[24])
    hips = joints(samples[24:], performer)[0]["Hips"]
    assert np.abs(hips[0, :2]).max() < 1e-4 and np.abs(hips[:, 0]).max() < 1e-3 and hips[-1, 1] < -0.8


def test_fingers_arrive():
    pose = vmc_stream.walk(2)[0][0]
    straight = {f"LeftIndex{part}": (-0.04, 0.0, 0.0, *UNMOVED[3:]) for part in ("Proximal", "Intermediate", "Distal")}
    curled = straight | {"LeftIndexIntermediate": (-0.04, 0.0, 0.0, 0.0, 0.0, 0.6, 0.8)}
    ours, _ = joints(received([pose | straight, pose | curled]))
    bones = rot.unit(np.diff([ours[name] for name in straight], axis=0))
    assert np.arccos(rot.dot(*bones).clip(-1, 1)) == pytest.approx([0, 2 * np.arcsin(0.6)], abs=2e-3)


def test_smoothing_calms_jitter_and_keeps_a_quick_move():
    clean = np.concatenate([np.zeros(60), np.linspace(0, 0.6, 6), np.full(10, 0.6)])  # a punch
    noisy = clean + np.random.default_rng(0).normal(0, 0.005, len(clean))
    frames = [Motion(np.float32([[[x, 0, 0]]]), rot.about_z(x)[None, None], 30) for x in noisy]
    smoother = Smoother(frames[0], 0.85)
    smooth = [smoother.smooth(frame, 0.5) for frame in frames]
    places = np.array([frame.positions[0, 0, 0] for frame in smooth])
    angles = np.array([frame.rotations[0, 0, 1, 0] for frame in smooth])
    assert max(np.diff(places[:60]).std(), np.diff(angles[:60]).std()) < np.diff(noisy[:60]).std() / 4
    assert places[66] > 0.55
