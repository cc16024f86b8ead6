"""Bodies that go slack or sit, and chains that follow through."""

import numpy as np
import pytest
import rigs
from acting_scenes import FPS, creature, fall, played, runner
from motion_scenes import FEET, TAIL, baked, bends, ease, gesture_onto_beast, idle


def beast_for(source, pairs=rigs.LEGS, **settings):
    target = rigs.quadruped(root=True)
    still = rigs.clip(target, "Stand", [1, 9], lambda frame: {"hips": ((0, 0, 0), (0, 0, 0))}, play=False)
    rigs.set_up(target, source, [rigs.walk(target), still], pairs, **settings)
    return target


def test_a_dead_beast_lies_on_its_side_with_its_head_down_and_its_tail_still():
    target = rigs.quadruped(root=True)
    rigs.set_up(target, fall(), [rigs.walk(target), idle(target)])
    points = baked(target, ["head:tail", "tail.3:tail", "thigh.L", "thigh.R"])
    assert points[-1, :2, 2].max() < 0.15 and points[..., 2].min() > -0.03
    assert abs(points[-1, 2, 2] - points[-1, 3, 2]) > 0.14  # the hips are 0.2 wide
    assert np.ptp(points[-20:], axis=0).max() < 0.005 and np.ptp(points[:8, 1, 0]) > 0.02


def test_a_spider_sinks_on_its_belly(shared):
    spider = creature(shared, fall(), ["spider/idle", "spider/walk"])
    left, right = played(spider, ["leg_b_1_l", "leg_b_1_r"])[-1]
    assert abs(left[2] - right[2]) < 0.3 * np.linalg.norm(left - right)


def test_four_legs_sit_on_their_haunches():
    def sit(frame):
        down = ease(frame, 5, 25)
        legs = {"thigh": -1.5 * down, "shin": 1.5 * down}
        pose = {f"{bone}.{side}": (angle, 0, 0) for bone, angle in legs.items() for side in "LR"}
        return pose | {"hips": ((0, 0, 0), (0, 0.43 * np.sin(1.5 * down), -0.43 * (1 - np.cos(1.5 * down))))}

    _, target = gesture_onto_beast(sit, 60, follow=0.85)
    hind, front = (baked(target, [f"{end}{part}.L" for part in ("thigh", "shin", "foot")]) for end in ("", "front_"))
    assert hind[-1, 0, 2] < 0.8 * hind[0, 0, 2] and front[-1, 0, 2] > 0.9 * front[0, 0, 2]
    assert np.abs(bends(hind)).max() < 130


def hop(frames=61):
    source = rigs.biped()

    def pose_at(frame):
        return {"hips": ((0, 0, 0), (0, 0, 0.5 * max(1 - ((frame - 18) / 7) ** 2, 0)))}

    rigs.clip(source, "Jump", range(1, frames + 1), pose_at)
    return source


def test_a_tail_answers_a_jump_as_far_as_follow_through_says_and_keeps_out_of_the_floor():
    target, swings = beast_for(hop()), []
    for target.m2m.follow_through in (0, 0.5, 1, 2):
        base, tip = baked(target, [TAIL[0], "tail.3:tail"]).swapaxes(0, 1)
        swings.append(np.ptp((tip - base)[:, 2]))
        assert tip[:, 2].min() > 0
    assert swings[0] < 0.05 and (np.diff(swings) > 0.04).all()
    assert np.abs((tip - base)[-1] - (tip - base)[0]).max() < 0.02


def test_a_spring_that_still_rings_at_the_end_of_a_loop_rings_on_at_its_start():
    tip = baked(beast_for(hop(30), loop="ON"), ["tail.3:tail"])[:, 0]
    steps = np.diff(tip, axis=0)
    assert np.abs(tip[0] - tip[-1]).max() < 1e-3 and np.linalg.norm(steps[0]) > 0.005
    assert np.linalg.norm(steps[0] - steps[-1]) < np.linalg.norm(np.diff(steps, axis=0), axis=1).max()


@pytest.mark.parametrize("event", ["turn", "stop"])
def test_a_tail_answers(event):
    frames = np.arange(4 * FPS)
    speeds = np.interp(frames, [60, 70], [3, 3 * (event == "turn")])
    target = beast_for(runner(speeds, np.interp(frames, [55, 75], [0, 1.5 * (event == "turn")])))
    sprung = baked(target, ["tail.3:tail", *FEET])
    target.m2m.follow_through = 0
    tail, *feet = np.linalg.norm(sprung - baked(target, ["tail.3:tail", *FEET]), axis=2).T
    assert tail[55:90].max() > max(0.03, 2 * tail[20:45].max()) and np.max(feet) < 0.02


def test_between_people_hair_is_left_alone_unless_it_is_asked_for():
    target = rigs.biped("Other", size=0.8)
    names = ["hair.1", "hair.2", "hair.3", "hair.4"]
    rigs.add_bones(target, rigs.chain(names, "head", [(0, 0.08 + 0.08 * n, 1.38) for n in range(5)]))
    rigs.set_up(target, hop(), [], ["hips", "head", *rigs.LEGS])
    swings = []
    for target.m2m.follow_through in (1, 2):
        base, tip = baked(target, ["hair.1", "hair.4:tail"]).swapaxes(0, 1)
        swings.append(np.ptp(tip - base, axis=0).max())
    assert swings[0] < 0.005 and swings[1] > 0.05
