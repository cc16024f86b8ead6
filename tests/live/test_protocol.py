"""From datagrams to samples: every sender's way of framing, its clock, and streams that are broken."""

import math
import random
import struct

import numpy as np
import pytest
from vmc_stream import UNMOVED, bundle, datagrams, message, messages, text

from motion2motion.core.live import osc
from motion2motion.core.live.build import Build
from motion2motion.core.live.humanoid import HEAD, HIPS, INDEX
from motion2motion.core.live.performer import Performer
from motion2motion.core.live.receiver import Receiver, Signal
from motion2motion.core.live.vmc import MOST_EXPRESSIONS, Decoder
from motion2motion.core.maths import rotation as rot


def moving(seconds):
    """The hips go to the avatar's right at 1 m/s, and the head turns to its right at 0.5 rad/s."""
    head = (0.0, 0.5, 0.0, 0.0, math.sin(seconds / 4), 0.0, math.cos(seconds / 4))
    return {"Hips": (seconds, 1.0, 0.0, *UNMOVED[3:]), "Spine": (0.0, 0.1, 0.0, *UNMOVED[3:]), "Head": head}


def samples_of(frames, arrivals, receiver=None):
    receiver, found = receiver or Receiver(30), []
    for sent, now in zip(frames, arrivals, strict=True):
        receiver.receive(sent, lambda now=now: now)
        found += [receiver.take() for _ in range(receiver.due)]
    return found


def clocks(samples):
    """The time that each sample's hips show, and that its head shows."""
    hips = [-sample.offsets[HIPS, 0] for sample in samples]
    heads = [-2 * rot.to_vector(rot.from_quaternion(sample.quaternions))[HEAD, 2] for sample in samples]
    return np.array([hips, heads])


def assert_in_time(samples, seconds, within=1e-3):
    assert len(samples) == pytest.approx(30 * seconds, abs=2)
    shown = clocks(samples)
    assert np.abs(shown - shown[0, 0] - np.arange(len(samples)) / 30).max() < within


SENDERS = {
    "one bundle": lambda whole: [bundle(*whole)],
    "the clock first": lambda whole: [bundle(*whole[::-1])],
    "the root last, nested": lambda whole: [
        bundle(bundle(*whole[1:3])),
        bundle(whole[3], bundle(whole[0]), *whole[4:]),
    ],
    "no bundles": lambda whole: whole,
    "no clock": lambda whole: [whole[0], bundle(*whole[1:4]), whole[4], message("OK", 1)],
    "bones alone": lambda whole: whole[1:4],
}


@pytest.mark.parametrize("rate", [24, 60, 250])
@pytest.mark.parametrize("sender", SENDERS)
def test_every_sender_gives_the_same_samples(sender, rate):
    times = np.arange(rate) / rate
    frames = [SENDERS[sender](messages(moving(seconds), 100 + seconds)) for seconds in times.tolist()]
    assert_in_time(samples_of(frames, times), 1, within=0.003)


def test_a_marked_frame_is_ready_without_waiting_for_the_next():
    decoder = Decoder()
    for seconds in (0.0, 0.1, 0.2):
        found = [len(decoder.read(datagram)) for datagram in messages(moving(seconds), seconds)]
    assert found == [0] * 6 + [1]


def test_the_root_carries_the_hips():
    quarter = (0.0, math.sqrt(0.5), 0.0, math.sqrt(0.5))  # to the avatar's right, which is Blender's -X
    (sample,) = samples_of([messages({"Hips": (0.0, 1.0, 2.0, *UNMOVED[3:])}, 0, root=(1.0, 0.0, 5.0, *quarter))], [0])
    assert sample.offsets[HIPS] == pytest.approx((-3, -5, 1), abs=1e-5)
    assert rot.from_quaternion(sample.quaternions)[HIPS] @ (0, -1, 0) == pytest.approx((-1, 0, 0), abs=1e-5)


@pytest.mark.parametrize("split", [0, 1, 3])
def test_lost_datagrams_leave_no_mark_on_a_steady_move(split):
    times = np.arange(240) / 60
    frames = datagrams(map(moving, times.tolist()), 60, split, drop=0.05, seed=3)
    late = np.abs(clocks(samples_of(frames, times)[:118]) - np.arange(118) / 30)
    assert np.percentile(late, 95) < 0.003 and late.max() < 2.1 / 60


def test_the_senders_clock_times_the_samples_however_they_arrive():
    times = np.arange(120) / 60
    frames = datagrams(map(moving, times.tolist()), 60)
    frames[50], frames[51] = frames[51], frames[50]
    assert_in_time(samples_of(frames, np.sort(np.random.default_rng(0).uniform(0, 0.3, 120))), 2)


@pytest.mark.parametrize("clock", [lambda seconds: None, lambda seconds: 7, lambda seconds: 1000 * seconds + 1])
def test_without_a_usable_clock_arrival_times_are_steadied(clock):
    times = np.arange(180) / 60
    frames = [[bundle(*messages(moving(seconds), clock(seconds)))] for seconds in times.tolist()]
    samples = samples_of(frames, times + np.random.default_rng(0).uniform(0, 0.012, 180))
    assert len(samples) == pytest.approx(90, abs=2)
    assert np.abs(np.diff(clocks(samples)[0, 15:]) * 30 - 1).max() < 0.1


def test_a_clock_that_starts_again_does_not_stop_the_samples():
    times = np.arange(120) / 60
    frames = [[bundle(*messages(moving(seconds), seconds % 1))] for seconds in times.tolist()]
    assert_in_time(samples_of(frames, times), 2)


def test_the_signal_and_the_rate_are_told():
    receiver = Receiver(30)
    samples_of([[b"junk"]], [0], receiver)
    assert receiver.signal is Signal.WAITING
    times = np.arange(120) / 60
    frames = [[bundle(*messages(moving(seconds), seconds, seconds < 1))] for seconds in times.tolist()]
    samples_of(frames[:60], times[:60], receiver)
    assert receiver.signal is Signal.GOOD and receiver.rate == pytest.approx(60)
    assert samples_of(frames[60:], times[60:], receiver) == [None] * 30 and receiver.signal is Signal.UNTRACKED
    assert samples_of([[]], [3], receiver) == [None] * 31 and receiver.signal is Signal.SILENT


@pytest.mark.parametrize("height", [0.0, -999.0, math.nan, math.inf])
@pytest.mark.parametrize("count", [1, 5])
def test_bad_hips_are_bridged(height, count):
    times = np.arange(120) / 60
    poses = list(map(moving, times.tolist()))
    for pose in poses[60 : 60 + count]:
        pose["Hips"] = (0.0, height, 0.0, *UNMOVED[3:])
    samples = samples_of(datagrams(poses, 60), times)
    assert_in_time(samples, 2, within=0.003 if math.isfinite(height) else count / 60)
    assert [sample.offsets[HIPS, 2] for sample in samples] == pytest.approx([1] * len(samples))


def test_a_performer_who_is_put_elsewhere_carries_on_from_the_same_place():
    times = np.arange(120) / 60
    frames = [messages(moving(t), t, root=(0.0, 3.0 * (t >= 1), 9.0 * (t >= 1), *UNMOVED[3:])) for t in times.tolist()]
    hips = np.array([sample.offsets[HIPS] for sample in samples_of(frames, times) if sample])
    assert 45 < len(hips) < 55 and np.abs(np.diff(hips, axis=0)).max() < 0.04


def test_either_name_for_a_thumb_moves_the_same_bones():
    turned = (0.0, 0.0, 0.0, 0.6, 0.0, 0.0, 0.8)
    for names in (("Proximal", "Intermediate"), ("Metacarpal", "Proximal")):
        pose = {f"LeftThumb{names[0]}": UNMOVED, f"LeftThumb{names[1]}": turned}
        (frame,) = Decoder().read(bundle(*messages(pose, 0)))
        assert frame.rows[INDEX["LeftThumbIntermediate"]] == pytest.approx(turned) and len(frame.sent) == 2


ROW = (1.0, 2.0, 3.0, 0.0, 0.0, 0.0, 1.0)
SKIPPED = {
    "empty": b"",
    "no tags": text("/VMC/Ext/Bone/Pos"),
    "too few": message("Bone/Pos", "Neck", *ROW[:6]),
    "cut short": message("Bone/Pos", "Neck", *ROW)[:-3],
    "whole numbers": message("Bone/Pos", "Neck", *map(int, ROW)),
    "text for a number": message("Blend/Val", "Joy", "much"),
    "no number": message("Bone/Pos", "Neck", math.nan, *ROW[1:]),
    "no weight": message("Blend/Val", "Joy", math.inf),
    "no rotation": message("Bone/Pos", "Neck", *ROW[:6], 0.0),
    "unknown bone": message("Bone/Pos", "Tail", *ROW),
    "unknown address": message("Tra/Pos", "Neck", *ROW),
    "not UTF-8": message("Blend/Val", b"\xff\xfe", 1.0),
    "long name": message("Blend/Val", "x" * 1000, 1.0),
    "negative size": bundle() + struct.pack(">i", -4),
    "bundle cut short": bundle(message("Bone/Pos", "Neck", *ROW))[:-1],
}


@pytest.mark.parametrize("bad", SKIPPED)
def test_a_bad_message_is_skipped_and_its_neighbours_are_not(bad):
    whole, (clean,) = messages(moving(0.5), 0.5), Decoder().read(bundle(*messages(moving(0.5), 0.5)))
    decoder = Decoder()
    decoder.read(bundle(*whole))
    (frame,) = (frame for datagram in [*whole[:2], SKIPPED[bad], *whole[2:]] for frame in decoder.read(datagram))
    assert vars(frame) == vars(clean)


def test_surplus_arguments_are_left_and_nesting_is_capped():
    nested = message("Bone/Pos", "Neck", *ROW, 5, "more")
    for depth in range(1, 3000):
        nested = bundle(nested)
        if depth == 500:
            assert Decoder().read(bundle(nested, message("T", 0.0)))[0].rows[INDEX["Neck"]] == ROW
    assert not list(osc.messages(nested))
    assert len(list(osc.messages(bundle(*[b"/"] * 10_000)))) == osc.MOST_ELEMENTS


def test_endless_new_names_do_not_crowd_out_those_in_use():
    decoder = Decoder()
    for number in range(50):
        face = {f"junk {number} {other}": 1 for other in range(100)} | {"Joy": number / 50}
        (frame,) = decoder.read(bundle(*messages(moving(0.0), number / 60, face=face)))
    assert len(frame.face) == MOST_EXPRESSIONS and frame.face["Joy"] == pytest.approx(0.98)


def damaged(datagram, chance):
    data = bytearray(datagram)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        extreme = struct.pack(">f", chance.choice([math.nan, math.inf, 3e38, -1e4, 1e-40, 0]))
        kind = chance.randrange(5)
        if kind == 0:
            del data[at : at + chance.choice([1, 4, 10_000])]
        elif kind == 1:
            data[at:at] = chance.choice([chance.randbytes(4), bundle(), datagram])
        else:
            data[at // 4 * 4 : at // 4 * 4 + 4] = extreme if kind > 2 else chance.randbytes(4)
    return bytes(data)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("error")
def test_fuzzed_datagrams_give_only_sound_poses(seed):
    chance, times = random.Random(seed), np.arange(300) / 60
    legs = {
        side + part: (0.1, -0.4, 0.0, *UNMOVED[3:]) for side in ("Left", "Right") for part in ("UpperLeg", "LowerLeg")
    }
    frames = datagrams([moving(seconds) | legs for seconds in times.tolist()], 60, split=seed % 4)
    samples = samples_of(
        [[damaged(one, chance) if chance.random() < 0.5 else one for one in sent] for sent in frames], times
    )
    tracked = [sample for sample in samples if sample]
    assert len(tracked) > 20
    performer = Performer(Build.of(chance.choice(tracked)), 30)
    for performance in map(performer.pose, samples):
        assert np.isfinite(performance.heads).all() and 0 <= performance.presence <= 1
        assert np.abs(performance.turns @ performance.turns.swapaxes(1, 2) - np.eye(3)).max() < 1e-3
