"""Pins, ranges, contacts, the ground and Mirror, on the poses that Blender evaluates."""

import bpy
import numpy as np
import pytest
import rigs

from motion2motion.scene import preview
from motion2motion.scene.setup.directing import move_contact
from motion2motion.scene.viewport import timeline

FEET = ["foot.L", "foot.R", "front_foot.L", "front_foot.R"]
FRAMES = range(1, 98)


@pytest.fixture
def target():
    return rigs.person_and_beast(cycles=4, preview=True)[1]


def heads(target, frames, bones):
    return rigs.places(rigs.play(target, frames, bones))


def empty(at):
    item = bpy.data.objects.new("Goal", None)
    bpy.context.scene.collection.objects.link(item)
    item.location = at
    return item


def row(rows, first, last, **values):
    made = rows.add()
    made.frame_start, made.frame_end = first, last
    for name, value in values.items():
        setattr(made, name, value)
    return made


def assert_bakes_as_previewed(target):
    assert target.m2m.preview and not preview.note(target)
    previewed = rigs.play(target, FRAMES)
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, FRAMES), previewed)


def test_a_bone_follows_an_animated_pin_on_its_frames_alone(target):
    before = heads(target, FRAMES, ["front_foot.L", "hips"])
    goal = empty((0, 0, 0))
    for frame in (20, 80):
        goal.location = before[frame - 1, 1] + (0.15, -0.95, -0.15)
        goal.keyframe_insert("location", frame=frame)
    row(target.m2m.pins, 40, 60, bone="front_foot.L", object=goal)
    after, wanted = [], []
    for frame in FRAMES:
        after.append(heads(target, [frame], ["front_foot.L", "hips"])[0])
        wanted.append(goal.matrix_world.translation[:])
    after = np.array(after)
    assert np.linalg.norm(after[39:60, 0] - wanted[39:60], axis=-1).max() < 0.01
    assert np.abs(after - before)[[*range(15), *range(85, 97)]].max() < 0.005
    jolts = [np.linalg.norm(np.diff(points[:, 0], 2, axis=0), axis=-1).max() for points in (before, after)]
    assert jolts[1] < 2 * jolts[0]
    assert_bakes_as_previewed(target)


def test_the_whole_body_reaches_as_a_pin_is_dragged_and_lets_go_when_it_is_deleted(target, scene):
    before = heads(target, [50], ["front_foot.L", "hips"])[0]
    goal = empty(before[0])
    row(target.m2m.pins, 48, 52, bone="front_foot.L", object=goal)
    bpy.context.view_layer.update()
    goal.location = before[1] + (0.6, -1.0, 0.2)
    bpy.context.view_layer.update()
    foot, hips = rigs.places(rigs.pose(target, ["front_foot.L", "hips"]))
    assert np.linalg.norm(foot - goal.location) < 0.02 and np.linalg.norm(hips - before[1]) > 0.02
    goal.select_set(True)
    bpy.ops.object.delete()
    assert heads(target, [50], ["front_foot.L", "hips"])[0] == pytest.approx(before, abs=1e-3)


def test_a_pin_follows_its_objects_parent_and_edited_keys(target):
    start = heads(target, [50], ["front_foot.L"])[0, 0] + (0, 0, 0.2)
    carrier, goal = empty(start), empty((0, 0, 0))
    goal.parent = carrier
    row(target.m2m.pins, 48, 52, bone="front_foot.L", object=goal)
    for lift in (0.0, 0.1):
        carrier.location.z = start[2] + lift
        carrier.keyframe_insert("location", frame=50)
        bpy.context.view_layer.update()
        assert np.linalg.norm(rigs.places(rigs.pose(target, ["front_foot.L"]))[0] - start - (0, 0, lift)) < 0.01


def select(target, bone):
    bpy.context.view_layer.objects.active = target
    bpy.ops.object.mode_set(mode="POSE")
    for item in target.pose.bones:
        (item if hasattr(item, "select") else item.bone).select = item.name == bone


@pytest.mark.every_blender
def test_a_head_looks_at_its_pin(target, scene):
    before = rigs.play(target, [50], ["head"])[0, 0]
    select(target, "head")
    bpy.ops.m2m.add_pin(look_at=True)
    assert rigs.degrees_apart(rigs.play(target, [50], ["head"])[0, 0], before) < 2
    goal = bpy.context.active_object
    ahead = np.array(goal.location) - before[:3, 3]
    goal.location = before[:3, 3] + (2, -2, 0.5)
    after = rigs.play(target, [50], ["head"])[0, 0]
    gaze, wanted = after[:3, :3] @ before[:3, :3].T @ ahead, np.array(goal.location) - after[:3, 3]
    assert rigs.degrees_apart(gaze / np.linalg.norm(gaze), wanted / np.linalg.norm(wanted)) < 5
    bpy.ops.m2m.remove_direction(kind="pin")
    assert rigs.degrees_apart(rigs.play(target, [50], ["head"])[0, 0], before) < 0.1
    assert sorted(bpy.data.objects.keys()) == ["Beast", "Person"]


def test_a_range_has_its_own_follow_source(target):
    def poses(frames):
        return rigs.play(target, frames)

    source, pair = target.m2m.source, target.m2m.pairs.add()
    pair.source_bone = pair.target_bone = "head"
    rigs.clip(source, "Glance", FRAMES, lambda f: rigs.walk_pose(source, f, True) | {"head": (0, 0, np.cos(f / 8) / 2)})
    outside, inside = poses([10, 90]), poses([50])
    target.m2m.follow = 0
    wanted = poses([50])
    assert rigs.degrees_apart(wanted, inside).max() > 10
    target.m2m.follow = 0.85
    row(target.m2m.ranges, 30, 70, follow=0)
    rigs.assert_same_poses(poses([50]), wanted, degrees=0.5, distance=0.005)
    rigs.assert_same_poses(poses([10, 90]), outside, degrees=0.5, distance=0.005)
    assert_bakes_as_previewed(target)


@pytest.mark.every_blender
def test_a_range_plays_its_example_and_the_bands_say_so(target, scene):
    def proud_pose(frame):
        return rigs.walk_pose(target, frame) | {"tail.1": (1.2, 0, 0)}

    proud = rigs.clip(target, "Proud", range(1, rigs.CYCLE + 2), proud_pose, play=False)
    target.m2m.examples.add().action = proud
    row(target.m2m.ranges, 1, 97, example=bpy.data.actions["Trot"])
    row(target.m2m.ranges, 40, 60, example=proud)
    tail = heads(target, FRAMES, ["tail.2"])[:, 0, 2]
    assert tail[44:56].min() > max(tail[:25].max(), tail[75:].max()) + 0.1
    for _ in ("preview", "bake"):
        rows = {band.name: band.blocks for band in timeline.rows_of(scene)}
        ((first, last),) = [block.span for block in rows["Example"] if block.text == "Proud"]
        assert abs(first - 40) < 6 and abs(last - 60) < 6 and set(FEET) < set(rows)
        rigs.bake()


def contacts(target, foot):
    rigs.play(target, FRAMES)
    return preview.bands(target).contacts[foot]


def slide(target, foot, span):
    return np.ptp(heads(target, range(span[0], span[1] + 1), [foot])[:, 0], axis=0).max()


@pytest.mark.parametrize("foot", ["foot.L", "front_foot.L"], ids=["paired", "unpaired"])
def test_a_contact_is_moved_and_removed(target, foot):
    first, last = contacts(target, foot)[2]
    later = first + 3, last + 3
    assert slide(target, foot, (first + 1, last - 1)) < 0.02 and slide(target, foot, later) > 0.05
    move_contact(target, foot, (first, last), later)
    assert later in contacts(target, foot) and slide(target, foot, (later[0] + 1, later[1] - 1)) < 0.02
    move_contact(target, foot, later, None)
    assert not [span for span in contacts(target, foot) if span[0] <= later[1] and first <= span[1]]
    assert_bakes_as_previewed(target)


def ground(profile):
    """A strip along the walk, through these (y, z)."""
    mesh = bpy.data.meshes.new("Ground")
    faces = [(2 * n, 2 * n + 2, 2 * n + 3, 2 * n + 1) for n in range(len(profile) - 1)]
    mesh.from_pydata([(x, y, z) for y, z in profile for x in (-5, 5)], [], faces)
    item = bpy.data.objects.new("Ground", mesh)
    bpy.context.scene.collection.objects.link(item)
    return item


STAIRS = [(3, 0), *((-1 - 0.5 * n - 1e-3 * up, 0.1 * (n + up)) for n in range(8) for up in (0, 1)), (-9, 0.8)]


@pytest.mark.parametrize(
    "profile", [[(3, -0.75), (-9, 2.25)], [(3, 0.75), (-9, -2.25)], STAIRS], ids=["up", "down", "stairs"]
)
def test_feet_stand_on_the_ground_and_the_trunk_tilts_with_it(target, profile):
    level = heads(target, FRAMES, [*FEET, "hips", "chest"])
    stands = np.median([level[span[0] : span[1] - 1, 0, 2].mean() for span in contacts(target, "foot.L")[1:-1]])
    target.m2m.ground = ground(profile)
    over = heads(target, FRAMES, [*FEET, "hips", "chest"])
    ys, zs = np.array(profile)[::-1].T
    heights = over[:, :4, 2] - np.interp(over[:, :4, 1], ys, zs)
    assert heights.min() > 0
    for column, foot in enumerate(FEET):
        for first, last in contacts(target, foot)[1:-1]:
            assert slide(target, foot, (first + 1, last - 1)) < 0.03
            if profile is not STAIRS:
                assert np.abs(heights[first : last - 1, column] - stands).max() < 0.03
    rise, run = ((over - level)[40:, 5] - (over - level)[40:, 4])[:, 2], (level[40:, 4] - level[40:, 5])[:, 1]
    assert np.mean(rise / run) == pytest.approx(0.2 if profile is STAIRS else 0.25 * np.sign(zs[0]), abs=0.08)
    assert_bakes_as_previewed(target)


def test_moving_or_editing_the_ground_shows_at_once(target):
    before = heads(target, [50], ["hips"])[0, 0, 2]
    floor = target.m2m.ground = ground([(3, 0), (-9, 0)])

    def rise():
        bpy.context.view_layer.update()
        return rigs.places(rigs.pose(target, ["hips"]))[0, 2] - before

    assert rise() == pytest.approx(0, abs=0.01)
    floor.location.z = 0.5
    assert rise() == pytest.approx(0.5, abs=0.01)
    for vertex in floor.data.vertices:
        vertex.co.z = 0.25
    assert rise() == pytest.approx(0.75, abs=0.01)
    solid = floor.modifiers.new("Thick", "SOLIDIFY")
    solid.offset, solid.thickness = 0, 0.5
    assert rise() == pytest.approx(1, abs=0.01)


def test_mirror_exchanges_left_and_right():
    source, target = rigs.biped(), rigs.biped("Twin")
    rigs.attack(source)
    rigs.set_up(target, source, pairs=source.data.bones.keys(), preview=True)
    before = heads(target, range(1, 42, 5), ["forearm.R", "forearm.L"])
    target.m2m.mirror = True
    assert heads(target, range(1, 42, 5), ["forearm.L", "forearm.R"]) == pytest.approx(before * (-1, 1, 1), abs=0.01)


@pytest.mark.every_blender
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda setup: row(setup.pins, 1, 9, bone="wing", object=empty((0, 0, 0))), 'no bone named "wing"'),
        (lambda setup: row(setup.pins, 9, 1, bone="head", object=empty((0, 0, 0))), "before it starts"),
        (lambda setup: row(setup.pins, 1, 9, bone="head", object=setup.id_data), "the target itself"),
        (lambda setup: row(setup.ranges, 1, 9, example=bpy.data.actions["Stroll"]), "not one of the examples"),
        (lambda setup: row(setup.contacts, 1, 9, bone="head"), "no leg or arm"),
        (lambda setup: setattr(setup, "ground", empty((0, 0, 0))), "not a mesh"),
        (lambda setup: setattr(setup, "ground", ground([(0, 0)])), "no faces"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_baked(fault, message):
    _, target = rigs.person_and_beast()
    fault(target.m2m)
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.m2m.bake()
    assert rigs.user_data() == before


def test_direction_is_saved_with_the_set_up(target, tmp_path):
    row(target.m2m.pins, 48, 52, bone="head", object=empty(heads(target, [50], ["head"])[0, 0] + (0.2, 0, 0)))
    row(target.m2m.ranges, 10, 30, follow=0.1)
    row(target.m2m.contacts, 70, 80, bone="foot.R")
    target.m2m.ground = ground(STAIRS)
    previewed = rigs.play(target, FRAMES)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "directed.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "directed.blend"))
    rigs.bake(bpy.data.objects["Beast"])
    rigs.assert_same_poses(rigs.play(bpy.data.objects["Beast"], FRAMES), previewed)


@pytest.mark.parametrize(("first", "last"), [(40, 60), (30, 80), (1, 50)])
def test_an_example_that_matches_badly_plays_on_its_frames_and_few_others(target, first, last):
    idle = rigs.clip(target, "Idle", range(1, 40), lambda frame: {"head": (0.2 * np.sin(frame / 6), 0, 0)}, play=False)
    target.m2m.examples.add().action = idle
    target.m2m.loop = "OFF"  # in a cycle, the last frames lead into the first
    row(target.m2m.ranges, first, last, example=idle)
    rigs.play(target, FRAMES)
    ((start, end),) = preview.bands(target).examples["Idle"]
    assert -6 <= start - first <= 2 and -2 <= end - last <= 6


def test_pinned_hips_leave_the_feet_planted(target):
    before = heads(target, [50], ["hips", *FEET])[0]
    down = [n + 1 for n, foot in enumerate(FEET) if any(a < 50 < b for a, b in contacts(target, foot))]
    row(target.m2m.pins, 49, 51, bone="hips", object=empty(before[0] - (0, 0, 0.1)))
    moves = heads(target, [50], ["hips", *FEET])[0] - before
    assert moves[0] == pytest.approx((0, 0, -0.1), abs=0.005) and np.abs(moves[down]).max() < 0.02
