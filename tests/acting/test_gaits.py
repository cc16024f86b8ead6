"""The target takes the gait that it has for the speed."""

import bpy
import numpy as np
import pytest
import rigs
from acting_scenes import FOX_FEET, FPS, KNIGHT_FEET, beats, creature, in_step, played, runner
from motion_figures import jolts, skate

WALKS = ["fox/walk", "fox/idle"]


@pytest.mark.parametrize("examples", [WALKS, [*WALKS, "fox/run"]], ids=["made", "shown"])
def test_a_sprint_is_a_gallop_that_closes_and_the_sources_steps_are_a_choice(shared, examples):
    fox = creature(shared, "mannequin/sprint", examples)
    feet = played(fox, FOX_FEET)
    assert in_step(feet)[1] > 0.3 and in_step(feet)[2:].max() < 0
    assert np.abs(feet[0] - feet[-1]).max() < 1e-3 * np.ptp(feet)
    fox.m2m.gait = "SOURCE"
    assert in_step(played(fox, FOX_FEET))[1] < -0.8


def test_a_jog_is_a_trot_though_no_example_trots(shared):
    points = played(creature(shared, "cmu/run_09", WALKS), ["Hips", *FOX_FEET])
    _, other_hind, same_side, diagonal = in_step(points[:, 1:], points[:, 0])
    assert diagonal > 0.8 and max(other_hind, same_side) < -0.7
    assert skate(points[:, 1:], points[:, 0]) < 0.08


@pytest.mark.parametrize(("tempo", "gallops"), [(0.5, True), (1, False)], ids=["long strides", "short strides"])
def test_at_a_jogs_speed_the_length_of_the_stride_decides(shared, tempo, gallops):
    points = played(creature(shared, runner(np.full(4 * FPS, 4.0), tempo=tempo), WALKS), ["Hips", *FOX_FEET])
    assert (in_step(points[:, 1:], points[:, 0])[1] > 0) == gallops


def test_a_gallop_is_a_run_on_two_legs(shared):
    knight = creature(shared, "fox/run", ["knight/walk", "knight/idle"])
    assert in_step(played(knight, KNIGHT_FEET))[1] < -0.7
    knight.m2m.gait = "SOURCE"
    assert in_step(played(knight, KNIGHT_FEET))[1] > 0


def test_eight_legs_keep_the_order_of_their_example(shared):
    feet = [f"leg_{rank}_tip_{side}" for rank in "abcd" for side in "lr"]
    spider = creature(shared, "fox/run", ["spider/walk", "spider/idle"])
    rigs.actions.assign(spider, walk := spider.m2m.examples[0].action)
    shown = in_step(rigs.places(rigs.play(spider, range(1, int(walk.frame_range[1])), feet)))
    clear = np.abs(shown) > 0.5
    assert clear.sum() > 3 and (np.sign(in_step(played(spider, feet))) == np.sign(shown))[clear].all()


def test_a_take_that_speeds_up_turns_and_stops_changes_gait_with_no_pop_or_slide(shared):
    seconds = np.arange(9 * FPS) / FPS
    speeds = np.interp(seconds, [0.5, 1, 2.2, 3.5, 6, 7.2, 8, 8.3], [0, 1.1, 1.1, 6, 6, 1.1, 1.1, 0])
    fox = creature(shared, runner(speeds, np.interp(seconds, [4.8, 6], [0, 1.2])), WALKS)
    points = played(fox, ["Hips", *FOX_FEET])
    hips, feet = points[:, 0], points[:, 1:]
    walk, sprint, again = (
        slice(round(start * FPS), round(stop * FPS)) for start, stop in ((1, 2.2), (3.6, 4.8), (7.3, 8))
    )
    assert in_step(feet[sprint], hips[sprint])[1] > 0.3
    assert max(in_step(feet[part], hips[part])[1] for part in (walk, again)) < -0.5
    sharpness = jolts(feet - hips[:, None])
    assert sharpness.max() < 1.5 * sharpness[sprint].max()
    assert np.ptp(feet[-8:], axis=0).max() < 0.01 * hips[0, 2]
    for change in (slice(2 * FPS, 4 * FPS), slice(6 * FPS, 8 * FPS)):
        stillest = np.sort(np.linalg.norm(np.diff(feet[change], axis=0), axis=-1), axis=0)[:6].mean()
        assert stillest < 0.05 * np.linalg.norm(np.diff(hips[change], axis=0), axis=-1).mean()


@pytest.mark.parametrize("by", ["example", "gait"])
def test_a_range_gallops_and_the_frames_around_it_do_not(shared, by):
    fox = creature(shared, runner(np.full(5 * FPS, 1.3 if by == "example" else 5.5)), [*WALKS, "fox/run"])
    row = fox.m2m.ranges.add()
    row.frame_start, row.frame_end = 2 * FPS, 5 * FPS
    if by == "example":
        row.example = fox.m2m.examples[2].action
    else:
        fox.m2m.gait, row.gait = "SOURCE", "OWN"
    points = played(fox, ["Hips", *FOX_FEET])
    before, within = (in_step(points[part, 1:], points[part, 0])[1] for part in (slice(45), slice(80, 140)))
    assert before < -0.7 and within > 0.3


@pytest.mark.parametrize(
    ("examples", "bones"),
    [
        (["snake/side_winding"], ["tail07", "head"]),
        (["snake/idle"], ["tail07", "head"]),
        (["bird/flap", "bird/glide"], ["wing_4_L", "wing_1_L"]),
    ],
    ids=["a snake", "a snake with no such example", "a bird"],
)
def test_a_body_with_no_steps_beats_faster_as_it_goes_faster(shared, examples, bones):
    speeds = np.interp(np.arange(8 * FPS), [4 * FPS - 5, 4 * FPS], [1.2, 3.6])
    points = played(creature(shared, runner(speeds), examples, [("head", "head")] if "head" in bones else None), bones)
    spans = points[:, 0] - points[:, 1]
    slow, quick = spans[: 4 * FPS - 10], spans[4 * FPS + 10 :]
    assert 1.4 < beats(quick) / beats(slow) < 3
    assert np.ptp(slow, axis=0).max() > 0.15 * np.linalg.norm(slow, axis=1).mean()


def test_the_preview_of_a_gait_and_its_springs_is_the_bake(shared):
    fox = creature(shared, runner(np.interp(np.arange(150), [10, 70], [0, 6])), WALKS)
    frames = [140, 95, 96, 97, 30]
    fox.m2m.preview = True
    previewed = rigs.play(fox, frames)
    rigs.bake()
    bpy.context.view_layer.update()
    rigs.assert_same_poses(rigs.play(fox, frames), previewed, distance=1e-3 * np.ptp(rigs.places(previewed)[0]))


@pytest.mark.parametrize("fins", [False, True])
def test_a_fish_with_no_example_swims_by_a_wave_that_runs_to_its_tail(fins):
    spine = [f"spine.{n}" for n in range(5)] + ["tail"]
    bones = rigs.chain(spine, None, [(0, -0.3 + 0.2 * n, 0.5) for n in range(7)])
    bones += rigs.chain(["head"], "spine.0", [(0, -0.3, 0.5), (0, -0.55, 0.5)])
    for side, x in (("L", 1), ("R", -1)) * fins:
        points = [(0.08 * x * n, -0.3 + 0.04 * n, 0.45) for n in (1, 2, 3)]
        bones += rigs.chain([f"fin.{side}", f"fin_tip.{side}"], "spine.0", points)
    fish = rigs.armature("Fish", bones)
    rigs.set_up(fish, runner(np.full(4 * FPS, 2.0)), [], [("head", "head")])
    middle, tail = played(fish, ["spine.3", "tail:tail"])[FPS:, :, 0].T
    middle, tail = middle - middle.mean(), tail - tail.mean()
    assert np.ptp(tail) > 0.15 and np.gradient(tail) @ middle > 0  # the middle leads
